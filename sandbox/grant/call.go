package grant

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"agy-auto/internal/state"
)

// BrokeredPrograms are those that a shim stands in for in the jail.
var BrokeredPrograms = []string{
	"git", "gh", "docker", "docker-compose", "podman", "podman-compose", "nerdctl", "ssh", "scp", "sftp", "rsync",
}

// Brokered reports whether the broker serves a program. Its calls need no network, keys or socket in the jail itself.
func Brokered(program string) bool { return slices.Contains(BrokeredPrograms, program) }

// RunsContainers reports whether a brokered program is a client of a container daemon.
func RunsContainers(program string) bool {
	return program == "nerdctl" || Brokered(program) && (strings.HasPrefix(program, "docker") || strings.HasPrefix(program, "podman"))
}

// Call is a call of a brokered program that the hook saw in the command line.
type Call struct {
	// Dir is the resolved directory that it starts in, or empty if the hook could not tell.
	Dir string
	// Env are the variables that the line exports to it.
	Env []Variable
	// Argv starts with the program's base name.
	Argv []Word
}

// Variable is one of a Call's.
type Variable struct {
	Name  string
	Value Word
}

// Finding is one objection to a call, as a value that the hook and the broker can compare.
type Finding struct {
	// Rule is the rule's id and Effect the kind of effect that it took.
	Rule, Effect string
	// Target is the host or the resolved path. It is empty if there is none, or the hook could not tell.
	Target string
}

// Covers reports whether approving f approved other too.
func (f Finding) Covers(other Finding) bool {
	anyHost := f.Target == "" && !strings.HasPrefix(other.Target, "/")
	return f.Rule == other.Rule && f.Effect == other.Effect && (f.Target == other.Target || anyHost)
}

// Discards reports whether the finding is about dropping work that git has not saved.
func (f Finding) Discards() bool { return f.Effect == "discard-work" }

// Sends reports whether f objects to sending something.
func (f Finding) Sends() bool { return f.Effect == "send" }

// Word is what the hook knew of an argument, in a spelling without spaces: the escaped
// text, then a mark if that is only its start. A long text is kept as a digest.
type Word string

const (
	oneMark    = "?"
	manyMark   = "*"
	digestMark = "#"
	// longestText keeps a commit message or the body of a pull request from standing in the rewritten line twice.
	longestText = 80
)

// Literal is an argument that is known.
func Literal(text string) Word {
	if len(text) > longestText {
		return Word(digestMark + state.Key(text))
	}
	return Word(escape(text))
}

// One is one argument of which only the start is known.
func One(start string) Word { return Word(escape(start[:min(len(start), longestText)]) + oneMark) }

// Many is any number of such arguments, as a glob or an unquoted variable gives.
func Many(start string) Word { return Word(escape(start[:min(len(start), longestText)]) + manyMark) }

// escape leaves no space, mark or semicolon, and keeps a path readable.
func escape(text string) string { return strings.ReplaceAll(url.PathEscape(text), "%2F", "/") }

// Matches reports whether one argument can be, or be one of, what w stands for.
func (w Word) Matches(arg string) bool {
	start, open := strings.CutSuffix(string(w), oneMark)
	if !open {
		start, open = strings.CutSuffix(start, manyMark)
	}
	return w == Literal(arg) || open && strings.HasPrefix(escape(arg), start)
}

// Literal returns the call's arguments, if the hook knew them all.
func (c Call) Literal() (argv []string, ok bool) {
	for _, w := range c.Argv {
		arg, err := url.PathUnescape(string(w))
		if err != nil || Literal(arg) != w {
			return nil, false
		}
		argv = append(argv, arg)
	}
	return argv, true
}

// Matches reports whether argv, started in dir, is this call.
func (c Call) Matches(dir string, argv []string) bool {
	if c.Dir != "" && c.Dir != dir {
		return false
	}
	// reached[n] says that the words so far can stand for the first n arguments.
	reached := make([]bool, len(argv)+1)
	reached[0] = true
	for _, w := range c.Argv {
		many, next := strings.HasSuffix(string(w), manyMark), make([]bool, len(reached))
		for n := range next {
			takesLast := n > 0 && (reached[n-1] || many && next[n-1]) && w.Matches(argv[n-1])
			next[n] = takesLast || many && reached[n]
		}
		reached = next
	}
	return reached[len(argv)]
}

// String is the call's form in exec's arguments: the directory, each variable as NAME=WORD, and the arguments.
func (c Call) String() string {
	fields := []string{escape(c.Dir)}
	for _, v := range c.Env {
		fields = append(fields, escape(v.Name)+"="+string(v.Value))
	}
	for _, w := range c.Argv {
		fields = append(fields, string(w))
	}
	return strings.Join(fields, " ")
}

func parseCall(text string) (c Call, err error) {
	fields := strings.Split(text, " ")
	for _, field := range fields[1:] {
		if name, value, ok := strings.Cut(field, "="); ok && len(c.Argv) == 0 {
			c.Env = append(c.Env, Variable{name, Word(value)})
		} else {
			c.Argv = append(c.Argv, Word(field))
		}
	}
	if len(c.Argv) == 0 {
		return c, errors.New("want a directory and a program")
	}
	c.Dir, err = url.PathUnescape(fields[0])
	return c, err
}

// String is the finding's form in exec's arguments.
func (f Finding) String() string { return f.Rule + " " + f.Effect + " " + f.Target }

func parseFinding(text string) (Finding, error) {
	fields := strings.SplitN(text, " ", 3)
	if len(fields) < 3 {
		return Finding{}, errors.New("want a rule, a kind of effect and a target")
	}
	return Finding{Rule: fields[0], Effect: fields[1], Target: fields[2]}, nil
}
