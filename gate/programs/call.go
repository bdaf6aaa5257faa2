package programs

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
	"agy-auto/sandbox/grant"
)

// call is one run of a program.
type call struct {
	workdir
	// program is argv[0], and name is that with its subcommands.
	program, name string
	// words are the arguments after the subcommand, as they were given.
	words []Word
	arguments
	// git is the repository that a git subcommand works on.
	git *repository
	// reported holds the roles whose effects have been reported.
	reported role
	// altersNodes says that the program has that role.
	altersNodes bool
}

func newCall(sh Shell, program, name string) *call {
	return &call{workdir: workdir{sh: sh}, program: program, name: name}
}

// does reports the effects of r that need no path; cause is the argument to blame.
func (c *call) does(r role, cause string) {
	for _, k := range kinds {
		if !r.has(k.role&^onPath) || c.reported.has(k.role&(runs|changesRepository)) {
			continue
		}
		e := effect.Effect{Kind: k.kind, Detail: strings.TrimSpace(c.name + " " + cause)}
		if k.role == sends && cause == "" && c.git == nil {
			e.Detail = c.summary()
		}
		if k.role == changesRepository {
			e.Path = c.git.Dir
		}
		if k.role == installs {
			e.Packages = installedPackages(c, r, cause)
		}
		c.reported |= k.role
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
	} else if !c.reported.has(runs) {
		c.sh.Emit(effect.Effect{Kind: effect.Run, Unlisted: true, Detail: c.name + " " + option})
	}
}

// givesUp reports a call that is past a limit. Like shell text that cannot be resolved, it needs a person.
func (c *call) givesUp(tooMany string) {
	c.run("")
	c.sh.Emit(effect.Effect{Kind: effect.Eval, Detail: c.name + " with too many " + tooMany})
}

// touch reports what r does to a path.
func (c *call) touch(word Word, r role) {
	isStdin := word.is("-") && !r.has(writes|itself)
	if !r.has(onPath) || word == (Word{}) || isStdin {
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
		if destroys := k.role == deletes && c.program != "rmdir" || c.program == "truncate"; destroys && word.Every {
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

// exec analyses a command that the program starts.
func (c *call) exec(argv []Word, stdin Stream) Stream {
	if len(argv) == 0 {
		return nil
	}
	return c.sh.Exec(Command{Argv: argv, Dir: c.dir, Stdin: stdin})
}

// turns is how often to analyse a command that may start any number of times. The second turn meets the files
// that the first has changed, and a command that depends on those is unknown code.
const turns = 2

// script analyses shell text that was found inside other code, from the program's directory.
func (c *call) script(text Word) { c.sh.Script(text, c.dir) }

// execLine analyses a shell's line that takes further arguments.
func (c *call) execLine(line string, args []Word) {
	c.exec(append(literals("sh", "-c", line+` "$@"`, c.program), args...), c.sh.Stdin())
}

// scriptFor is script for code that is given items: all of them at {}, the first at {1} and so on, or with no braces at its end.
func (c *call) scriptFor(code string, items ...Word) {
	if !strings.Contains(code, "{") {
		code += " {}"
	}
	all := spelled(items...)
	if strings.Count(code, "{")*len(all) > maxPasted {
		c.script(literal(code))
		return
	}
	places := []string{"{}", all}
	if len(items) == 1 && !items[0].Unknown { // The parts of a path.
		stem := func(name string) string { return spelled(literal(strings.TrimSuffix(name, path.Ext(name)))) }
		dir, base := path.Dir(items[0].Text), path.Base(items[0].Text)
		places = append(places, "{.}", stem(items[0].Text), "{/}", spelled(literal(base)), "{//}", spelled(literal(dir)), "{/.}", stem(base))
	}
	for i, item := range items {
		places = append(places, "{"+strconv.Itoa(i+1)+"}", spelled(item))
	}
	c.script(literal(strings.NewReplacer(places...).Replace(code)))
}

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
		for !fspath.Within(dir, found.Beneath) {
			found.Beneath = path.Dir(found.Beneath)
		}
		dirs = append(dirs, dir)
	}
	found.Every = every && slices.Contains(dirs, found.Beneath)
	return found
}
