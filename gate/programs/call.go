package programs

import (
	"path"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/grant"
)

// call is one run of a program.
type call struct {
	sh Shell
	// program is argv[0], and name is that with its subcommands.
	program, name string
	// words are the arguments after the subcommand, as they were given.
	words []Word
	arguments
	// dir is where a flag has moved the program to.
	dir *Word
	// git is the repository that a git subcommand works on.
	git *repository
	// ran says that a Run has been reported.
	ran bool
	// altersNodes says that the program has that role.
	altersNodes bool
}

// does reports the effects of r that need no path; cause is the argument to blame.
func (c *call) does(r role, cause string) {
	for _, k := range kinds {
		if !r.has(k.role) || k.kind.OnPath() || k.role == runs && c.ran || k.role == changesRepository && c.git.changed {
			continue
		}
		e := effect.Effect{Kind: k.kind, Detail: strings.TrimSpace(c.name + " " + cause)}
		if k.role == sends && cause == "" && c.git == nil {
			e.Detail = c.summary()
		}
		if k.role == changesRepository {
			e.Path, c.git.changed = c.git.Dir, true
		}
		if k.role == installs {
			e.Packages = c.packages(r, cause)
		}
		c.ran = c.ran || k.role == runs
		c.sh.Emit(e)
	}
}

// summary is the call's name and its first operand, which for most clients is a verb.
func (c *call) summary() string { return strings.TrimSpace(c.name + " " + c.operand(0).start()) }

// run reports that the call executes code, or does something, that cannot be told.
func (c *call) run(cause string) { c.does(runs, cause) }

// runsUnlisted reports an option that may do anything. The broker serves
// some calls in spite of one, so it must not stand in for another Run of theirs.
func (c *call) runsUnlisted(option string) {
	if c.git == nil && !grant.Brokered(c.program) {
		c.run(option)
	} else if !c.ran {
		c.sh.Emit(effect.Effect{Kind: effect.Run, Unlisted: true, Detail: c.name + " " + option})
	}
}

// givesUp reports a call that is past a limit. Like shell text that cannot be resolved, it needs a person.
func (c *call) givesUp(tooMany string) {
	c.run("")
	c.sh.Emit(effect.Effect{Kind: effect.Eval, Detail: c.name + " with too many " + tooMany})
}

// runFile reports that the call executes a script.
func (c *call) runFile(script Word) {
	c.touch(script, reads)
	resolved, _ := c.resolve(script)
	c.ran = true
	c.sh.Emit(effect.Effect{Kind: effect.Run, Path: resolved, Detail: c.name + " " + script.Text})
}

// touch reports what r does to a path.
func (c *call) touch(word Word, r role) {
	if !r.has(onPath) || !word.Unknown && word.Text == "" || word.is("-") && !r.has(writes|itself) {
		return
	}
	word = c.at(word)
	if word.Scratch {
		c.run("")
		return
	}
	if r.has(loadsDotenv) {
		if file, ok := c.sh.Resolve(word, true); ok && strings.HasPrefix(path.Base(file), ".env") {
			c.sh.Emit(effect.Effect{Kind: effect.Read, Path: file, Scripted: true, Loaded: true})
			return
		}
	}
	if c.altersNodes && r.has(writes) {
		if node, _ := c.sh.Resolve(word, !r.has(itself)); path.Dir(node) == "/dev" {
			c.does(changesSystem, node)
		}
	}
	for _, k := range kinds {
		if !r.has(k.role & onPath) {
			continue
		}
		c.sh.Touch(word, r.access(k.kind))
		if word.Every && (k.role == deletes && c.program != "rmdir" || c.program == "truncate") {
			c.sh.Touch(literal(word.Beneath), tree.access(effect.Delete))
		}
	}
}

// touchAll reports what r does to each path.
func (c *call) touchAll(words []Word, r role) {
	for _, word := range words {
		c.touch(word, r)
	}
}

// moveTo changes the directory that relative paths start from.
func (c *call) moveTo(dir Word) {
	dir = c.at(dir)
	c.dir = &dir
}

// at spells a path so that the shell, which has not moved, finds it.
func (c *call) at(word Word) Word {
	if c.dir == nil {
		return word
	}
	return under(*c.dir, word)
}

func (c *call) resolve(word Word) (string, bool) { return c.sh.Resolve(c.at(word), true) }

func (c *call) exists(word Word) bool {
	if word.Unknown || word.Text == "" {
		return false
	}
	exists, _ := c.sh.Stat(c.at(word))
	return exists
}

func (c *call) isDir(word Word) bool {
	if word.Unknown {
		return false
	}
	_, isDir := c.sh.Stat(c.at(word))
	return isDir
}

// fileText is a small file's text; ok is false if it is missing or cannot be told.
func (c *call) fileText(name string) (text string, ok bool) {
	contents := c.sh.Contents(c.at(literal(name)))
	if contents.Unknown {
		return "", false
	}
	return contents.Text, true
}

// findUp returns the nearest directory, from the program's own upwards, that holds name.
func (c *call) findUp(name string) (string, bool) {
	dir, ok := c.resolve(literal("."))
	for ok && !c.exists(literal(path.Join(dir, name))) {
		dir, ok = path.Dir(dir), dir != "/"
	}
	return dir, ok
}

// home is a path under the user's home directory.
func (c *call) home(name string) Word {
	home, set := c.sh.Getenv("HOME")
	if !set {
		home = unknown("~")
	}
	return under(home, literal(name))
}

// exec analyses a command that the program starts.
func (c *call) exec(argv []Word, stdin Stream) Stream {
	if len(argv) == 0 {
		return nil
	}
	return c.sh.Exec(Command{Argv: argv, Dir: c.dir, Stdin: stdin})
}

// script analyses shell text that was found inside other code, from the program's directory.
func (c *call) script(text Word) { c.sh.Script(text, c.dir) }

// pathsUnder is the word for paths found under the roots; every says that none is left out.
func (c *call) pathsUnder(roots []Word, every bool) Word {
	found := unknown("the output of " + c.name)
	var dirs []string
	for _, root := range roots {
		dir, ok := c.resolve(root)
		if !ok {
			return unknown(found.Text)
		}
		if found.Beneath == "" {
			found.Beneath = dir
		}
		for !within(dir, found.Beneath) {
			found.Beneath = path.Dir(found.Beneath)
		}
		dirs = append(dirs, dir)
	}
	found.Every = every && slices.Contains(dirs, found.Beneath)
	return found
}
