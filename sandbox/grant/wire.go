package grant

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"agy-auto/internal/text"
)

// Flags declares exec's flags, which fill g.
func (g *Grant) Flags(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&g.Where.Home), "home", "", "the user's home `directory` (default $HOME, when no --project is given)")
	flags.StringVar(&g.Where.Managed, "managed", "", "a further managed policy `file`, which the machine's binds")
	flags.StringVar(&g.Where.Extra, "policy", "", "a policy `file` to lay over the user's")
	flags.StringArrayVar(&g.Where.Projects, "project", nil, "a writable project `directory` (default: the current one)")
	flags.StringVar(&g.Where.Artifacts, "artifacts", "", "the conversation's artifact `directory`")
	flags.StringArrayVar(&g.Tools, "tools", nil, "a readable toolchain `directory`")
	flags.StringVar(&g.ToolSettings, "tool-settings", "", "the `name` of the hook's snapshot of the package tools' settings")
	flags.BoolVar(&g.Installs, "installs", false, "let npx fetch a program that is not installed")
	flags.StringArrayVar(&g.Caches, "cache", nil, "a build cache of the user's in an unusual place, as `NAME=PATH`")
	flags.StringArrayVar(&g.Read, "read", nil, "a further readable `path`")
	flags.StringArrayVar(&g.Write, "write", nil, "a further writable `path`")
	flags.StringArrayVar(&g.Directories, "directory", nil, "a `path` of --write to create as a directory, if it is missing")
	flags.StringArrayVar(&g.Changes, "change", nil, "a `path` whose change was approved; if it is guarded, no other command runs meanwhile")
	flags.Func("call", "a `call` that the broker may serve with the user's keys, as the hook writes it", appending(&g.Calls, parseCall))
	flags.Func("approved", "a `finding` that was approved for those calls, as the hook writes it", appending(&g.Approved, parseFinding))
	flags.BoolVar(&g.Lasting, "lasting", false, "share the projects' lasting jail, and let background processes live on")
	flags.BoolVar(&g.ManagesPackages, "manages-packages", false, "let an install replace a workspace's lock file")
	flags.BoolVar(&g.InstallsHooks, "installs-hooks", false, "keep the git hooks that the command installs, for the jail only")
	flags.BoolVar(&g.Network, "network", false, "open the network")
	flags.BoolVar(&g.KnownPrograms, "known-programs", false, "the gate found no unknown code in the command")
	flags.BoolVar(&g.ReadOnly, "read-only", false, "make the projects read-only")
	flags.StringArrayVar(&g.Masked, "masked", nil, "a secret `variable` to keep, with another value")
	flags.BoolVar(&g.NamesTemp, "names-temp", false, "keep the lasting $TMPDIR, whatever else is opened")
	flags.StringVar(&g.Conversation, "conversation", "", "the `id` under which undo and review list the command")
	flags.BoolVar(&g.WithoutCheckpoint, "without-checkpoint", false, "run the command even if no checkpoint can be made")
	flags.BoolVar(&g.OnlyReads, "only-reads", false, "make the projects, and what the policy opens, read-only")
	flags.BoolVar(&g.Quiet, "quiet", false, "take a failure for the command's own")
	flags.StringArrayVar(&g.Measures, "measures", nil, "a `path` at which to tell of masked files")
	flags.StringArrayVar(&g.Copies, "copies", nil, "a `path` beneath which credentials fail to open")
	flags.BoolVar(&g.Searches, "searches", false, "show other credentials as empty files, rather than have them fail to open")
	flags.StringArrayVar(&g.Names, "names", nil, "a path, variable or `host` that the command's scripts use, to tell of")
	flags.BoolVar(&g.SeeksServers, "seeks-servers", false, "list the lasting jail's servers when the command ends")
	flags.StringArrayVar(&g.Notes, "note", nil, "a `sentence` to print when the command ends")
	flags.StringArrayVar(&g.Hints, "hint", nil, "a `sentence` to print if the command fails")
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
	words := []string{text.Quote(self), "exec", "--lasting"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+flag+"="+text.Quote(value))
			}
		}
	}
	add("home", string(g.Where.Home))
	add("managed", g.Where.Managed)
	add("policy", g.Where.Extra)
	add("project", g.Where.Projects...)
	add("artifacts", g.Where.Artifacts)
	add("conversation", g.Conversation)
	add("tools", g.Tools...)
	add("tool-settings", g.ToolSettings)
	add("cache", g.Caches...)
	add("read", g.Read...)
	add("write", g.Write...)
	add("directory", g.Directories...)
	add("change", g.Changes...)
	for _, call := range g.Calls {
		add("call", call.String())
	}
	for _, finding := range g.Approved {
		add("approved", finding.String())
	}
	add("masked", g.Masked...)
	add("note", g.Notes...)
	add("hint", g.Hints...)
	add("names", g.Names...)
	add("measures", g.Measures...)
	add("copies", g.Copies...)
	set := func(flag string, on bool) {
		if on {
			words = append(words, "--"+flag)
		}
	}
	set("seeks-servers", g.SeeksServers)
	set("searches", g.Searches)
	set("names-temp", g.NamesTemp)
	set("quiet", g.Quiet)
	set("installs", g.Installs)
	set("manages-packages", g.ManagesPackages)
	set("installs-hooks", g.InstallsHooks)
	set("network", g.Network)
	set("known-programs", g.KnownPrograms)
	set("without-checkpoint", g.WithoutCheckpoint)
	set("only-reads", g.OnlyReads)
	set("read-only", g.ReadOnly)
	return strings.Join(append(words, "--", text.Quote(command)), " ")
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

// unquote splits words that quote wrote.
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
