// Package confine runs code that the gate cannot see into in a jail.
//
// The hook asks Usable whether a jail holds, and answers with Rewrite's line.
// That line starts `agy-auto exec`, which calls Run: it plans the jail from the
// Grant and the policy, and supervises the command from outside.
package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agy-auto/gate/policy"
	"agy-auto/gate/vfs"
	"agy-auto/internal/agy"
	"agy-auto/internal/jail"
)

// AskNetwork asks for the network, at the start of a command.
const AskNetwork = "AGY_AUTO_NETWORK=1"

// Grant is all that decides how wide a jail is, beside the policy files. It
// travels in exec's arguments: nothing in exec's environment widens a jail.
type Grant struct {
	// Where names the home, the extra policy file, the projects and the artifacts.
	policy.Where
	// Tools are readable places outside the usual ones that the user's environment names.
	Tools []string
	// Network opens the machine's network.
	Network bool
	// ReadOnly makes the projects read-only.
	ReadOnly bool
	// KnownPrograms says that the gate has read the whole line and found no unknown code.
	KnownPrograms bool
	// Read and Write are the paths that a person approved.
	Read, Write []string
	// Directories are those of Write that the command means to be directories.
	Directories []string
	// Released is whatever else a person approved. Only a Vet reads it.
	Released []string
}

// toolVariables name toolchains and certificates that builds need.
var toolVariables = []string{
	"PATH", "GOROOT", "GOMODCACHE", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME",
	"ANDROID_HOME", "DOTNET_ROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
}

// Tools returns a Grant's Tools. getenv reads the hook's environment, which is the user's and out of the agent's reach.
func Tools(scope *policy.Scope, getenv func(string) string) (tools []string) {
	var named []string
	for _, name := range toolVariables {
		named = append(named, filepath.SplitList(getenv(name))...)
	}
	if dir := getenv("CARGO_HOME"); dir != "" {
		named = append(named, dir+"/registry", dir+"/git")
	}
	for _, dir := range filepath.SplitList(getenv("GOPATH")) {
		named = append(named, dir+"/pkg/mod")
	}
	usual, disk := slices.Concat(jail.System().Read, scope.Projects), vfs.New()
	for _, dir := range named {
		dir = filepath.Clean(dir)
		inHome, _ := strings.CutPrefix(dir, string(scope.Home))
		shown := within(dir, usual) || within(dir, tools) || inHome != dir && within("~"+inHome, jail.HomeToolchains)
		if filepath.IsAbs(dir) && !shown && isToolDir(scope, disk, dir) {
			tools = append(tools, dir)
		}
	}
	return tools
}

// isToolDir refuses a place that would open the home or other projects, or that
// the agent can turn into a link.
func isToolDir(scope *policy.Scope, disk vfs.FS, dir string) bool {
	target, err := disk.Resolve("/", dir, true)
	if err != nil || disk.Kind(target) == vfs.Absent || target == "/tmp" {
		return false
	}
	_, scratch := scope.Scratch(dir)
	_, inRoot := scope.Root(target)
	holds := func(p string) bool { return vfs.Within(p, target) }
	return !scratch && !inRoot && !holds(string(scope.Home)) && !slices.ContainsFunc(scope.Projects, holds)
}

func within(p string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return vfs.Within(p, dir) })
}

// Flags declares exec's flags, which fill g.
func (g *Grant) Flags(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&g.Home), "home", "", "the user's home `directory` (default $HOME, when no --project is given)")
	flags.StringVar(&g.Extra, "policy", "", "a policy `file` to lay over the user's")
	flags.StringArrayVar(&g.Projects, "project", nil, "a writable project `directory` (default: the current one)")
	flags.StringVar(&g.Artifacts, "artifacts", "", "the conversation's artifact `directory`")
	flags.StringArrayVar(&g.Tools, "tools", nil, "a readable toolchain `directory`")
	flags.StringArrayVar(&g.Read, "read", nil, "a further readable `path`")
	flags.StringArrayVar(&g.Write, "write", nil, "a further writable `path`")
	flags.StringArrayVar(&g.Directories, "directory", nil, "a `path` of --write to create as a directory, if it is missing")
	flags.StringArrayVar(&g.Released, "released", nil, "a `rule` that a person lifted for git and gh")
	flags.BoolVar(&g.Network, "network", false, "open the network")
	flags.BoolVar(&g.KnownPrograms, "known-programs", false, "the gate found no unknown code in the command")
	flags.BoolVar(&g.ReadOnly, "read-only", false, "make the projects read-only")
}

// Complete fills in what a person leaves out when trying a jail by hand. A line
// from Rewrite always names the home, and is taken as it is.
func (g *Grant) Complete() (err error) {
	if g.Home != "" {
		return nil
	}
	if g.Home, err = agy.FindHome(); err != nil {
		return err
	}
	if len(g.Projects) == 0 {
		g.Projects = []string{"."}
	}
	dir, err := os.Getwd()
	for _, paths := range [][]string{g.Projects, g.Tools, g.Read, g.Write, g.Directories} {
		for i := 0; i < len(paths) && err == nil; i++ {
			paths[i], err = vfs.Resolve(dir, paths[i], true)
		}
	}
	return err
}

// Rewrite returns the line that runs command in the jail. self is the gate's binary.
func Rewrite(self string, g Grant, command string) string {
	words := []string{quote(self), "exec"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+flag+"="+quote(value))
			}
		}
	}
	add("home", string(g.Home))
	add("policy", g.Extra)
	add("project", g.Projects...)
	add("artifacts", g.Artifacts)
	add("tools", g.Tools...)
	add("read", g.Read...)
	add("write", g.Write...)
	add("directory", g.Directories...)
	add("released", g.Released...)
	if g.Network {
		words = append(words, "--network")
	}
	if g.KnownPrograms {
		words = append(words, "--known-programs")
	}
	if g.ReadOnly {
		words = append(words, "--read-only")
	}
	return strings.Join(append(words, "--", quote(command)), " ")
}

// Unwrap returns the command of a line that Rewrite could have written, with
// any Grant. The caller must still compare the line with its own rewrite.
func Unwrap(self, line string) (command string, ok bool) {
	if !strings.HasPrefix(line, quote(self)+" exec ") {
		return "", false
	}
	var g Grant
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	g.Flags(flags)
	if flags.Parse(unquote(line)[2:]) != nil || flags.NArg() != 1 || Rewrite(self, g, flags.Arg(0)) != line {
		return "", false
	}
	return flags.Arg(0), true
}

// quote writes s as one word that sh, bash and zsh read alike.
func quote(s string) string {
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("/._-", r)
	}
	if strings.HasPrefix(s, "/") && strings.TrimFunc(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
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
