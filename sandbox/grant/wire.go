package grant

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"agy-auto/internal/text"
)

// option is one of exec's flags. field points into a Grant.
type option struct {
	name  string
	field any
	usage string
}

// narrowing is the field of a flag that narrows an Access to one value.
type narrowing struct {
	access *Access
	to     Access
}

func (n narrowing) set(value string) error {
	on, err := strconv.ParseBool(value)
	if on {
		*n.access = max(*n.access, n.to)
	}
	return err
}

// options lists them in the order in which Rewrite writes them, to which tokens are bound.
func (g *Grant) options() []option {
	return []option{
		{"lasting", &g.Lasting, "share the projects' lasting jail, and let background processes live on"},
		{"home", (*string)(&g.Where.Home), "the user's home `directory` (default $HOME, when no --project is given)"},
		{"managed", &g.Where.Managed, "a further managed policy `file`, which the machine's binds"},
		{"policy", &g.Where.Extra, "a policy `file` to lay over the user's"},
		{"project", &g.Where.Projects, "a writable project `directory` (default: the current one)"},
		{"artifacts", &g.Where.Artifacts, "the conversation's artifact `directory`"},
		{"conversation", &g.Conversation, "the `id` under which undo and review list the command"},
		{"tools", &g.Tools, "a readable toolchain `directory`"},
		{"tool-settings", &g.ToolSettings, "the `name` of the hook's snapshot of the package tools' settings"},
		{"cache", &g.Caches, "a build cache of the user's in an unusual place, as `NAME=PATH`"},
		{"read", &g.Read, "a further readable `path`"},
		{"write", &g.Write, "a further writable `path`"},
		{"directory", &g.Directories, "a `path` of --write to create as a directory, if it is missing"},
		{"change", &g.Changes, "a `path` whose change was approved; if it is guarded, no other command runs meanwhile"},
		{"call", &g.Calls, "a `call` that the broker may serve with the user's keys, as the hook writes it"},
		{"approved", &g.Approved, "a `finding` that was approved for those calls, as the hook writes it"},
		{"masked", &g.Masked, "a secret `variable` to keep, with another value"},
		{"note", &g.Notes, "a `sentence` to print when the command ends"},
		{"hint", &g.Hints, "a `sentence` to print if the command fails"},
		{"names", &g.Names, "a path, variable or `host` that the command's scripts use, to tell of"},
		{"credential", &g.Credentials, "a `path` of --names that is a credential"},
		{"measures", &g.Measures, "a `path` at which to tell of masked files"},
		{"copies", &g.Copies, "a `path` beneath which credentials fail to open"},
		{"seeks-servers", &g.SeeksServers, "list the lasting jail's servers when the command ends"},
		{"searches", &g.Searches, "show other credentials as empty files, rather than have them fail to open"},
		{"names-temp", &g.NamesTemp, "keep the lasting $TMPDIR, whatever else is opened"},
		{"quiet", &g.Quiet, "take a failure for the command's own"},
		{"installs", &g.Installs, "let npx fetch a program that is not installed"},
		{"manages-packages", &g.ManagesPackages, "let an install replace a workspace's lock file"},
		{"installs-hooks", &g.InstallsHooks, "keep the git hooks that the command installs, for the jail only"},
		{"network", &g.Network, "open the network"},
		{"known-programs", &g.KnownPrograms, "the gate found no unknown code in the command"},
		{"starts-only-git", &g.StartsOnlyGit, "leave out the broker, if the calls of git only read"},
		{"without-checkpoint", &g.WithoutCheckpoint, "run the command even if no checkpoint can be made"},
		{"only-reads", narrowing{&g.Access, OnlyReads}, "make the projects, and what the policy opens, read-only"},
		{"read-only", narrowing{&g.Access, PlanOnly}, "make the projects read-only"},
	}
}

// Flags declares exec's flags, which fill g.
func (g *Grant) Flags(flags *pflag.FlagSet) {
	for _, o := range g.options() {
		switch field := o.field.(type) {
		case *bool:
			flags.BoolVar(field, o.name, false, o.usage)
		case narrowing:
			flags.BoolFunc(o.name, o.usage, field.set)
		case *string:
			flags.StringVar(field, o.name, "", o.usage)
		case *[]string:
			flags.StringArrayVar(field, o.name, nil, o.usage)
		case *[]Call:
			flags.Func(o.name, o.usage, appending(field, parseCall))
		case *[]Finding:
			flags.Func(o.name, o.usage, appending(field, parseFinding))
		}
	}
}

func appending[T any](list *[]T, parse func(string) (T, error)) func(string) error {
	return func(value string) error {
		item, err := parse(value)
		*list = append(*list, item)
		return err
	}
}

// Rewrite returns the line that runs command in the jail. self is the gate's binary.
func Rewrite(self string, g Grant, command string) string {
	g.Lasting = true
	words := []string{text.Quote(self), "exec"}
	for _, o := range g.options() {
		var values []string
		switch field := o.field.(type) {
		case *bool:
			if *field {
				words = append(words, "--"+o.name)
			}
		case narrowing:
			if *field.access == field.to {
				words = append(words, "--"+o.name)
			}
		case *string:
			values = []string{*field}
		case *[]string:
			values = *field
		case *[]Call:
			values = asStrings(*field)
		case *[]Finding:
			values = asStrings(*field)
		}
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+o.name+"="+text.Quote(value))
			}
		}
	}
	return strings.Join(append(words, "--", text.Quote(command)), " ")
}

func asStrings[T fmt.Stringer](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

// Unwrap returns the command of a line that Rewrite could have written, with
// any Grant. The caller must still compare the line with its own rewrite.
func Unwrap(self, line string) (command string, ok bool) {
	if !strings.HasPrefix(line, text.Quote(self)+" exec ") {
		return "", false
	}
	g, command, err := parse(line)
	if err != nil || Rewrite(self, g, command) != line {
		return "", false
	}
	return command, true
}

func parse(line string) (g Grant, command string, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	g.Flags(flags)
	words := unquote(line)
	if err = flags.Parse(words[min(2, len(words)):]); err == nil && flags.NArg() != 1 {
		err = errors.New("want one command")
	}
	return g, flags.Arg(0), err
}

// unquote splits words that text.Quote wrote.
func unquote(line string) (words []string) {
	var word []byte
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\'':
			quoted = !quoted
		case c == ' ' && !quoted:
			words, word = append(words, string(word)), word[:0]
		case c == '\\' && !quoted && i+1 < len(line):
			i++
			word = append(word, line[i])
		default:
			word = append(word, c)
		}
	}
	return append(words, string(word))
}
