package broker

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

// trusts reports whether jailed code cannot change what an absolute path holds, or where it leads.
func (b *Broker) trusts(file string) bool {
	base, writable := &b.plan.Base, b.plan.Writable()
	target, ok := fspath.ResolveAround(writable, file)
	switch {
	case !ok || !path.IsAbs(file):
		return false
	case !fspath.WithinAny(target, writable):
		return true
	}
	// A project may hold the user's own dotfiles, which the jail then protects.
	exceptions := slices.Concat(base.Hidden, base.Protected, b.plan.Found.Guarded)
	return !base.Backend.Gaps().Has(jail.NoExceptions) && fspath.Exists(target) && fspath.WithinAny(target, exceptions)
}

// untrustedWord returns a part of a variable's or a setting's value that names a file which jailed code
// can change, as seen from dir. A bare name counts only if that file exists, and is not looked for on PATH.
func (b *Broker) untrustedWord(dir, value string) (string, bool) {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n:;=!\"'", r) })
	words = slices.Compact(append(words, filepath.SplitList(value)...))
	for _, tree := range b.plan.Writable() {
		if start := strings.Index(value, tree+"/"); start >= 0 && strings.ContainsAny(tree, ` "'`) {
			words = append(words, value[start:])
		}
	}
	for _, word := range words {
		name := b.expandHome(word)
		isPath := path.IsAbs(name) || strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../")
		isProgram := word == words[0] && !strings.Contains(word, "/")
		file := fspath.Under(dir, name)
		if namesFile := isPath || !isProgram && isFile(file); namesFile && !b.trusts(file) {
			return word, true
		}
	}
	return "", false
}

func isFile(file string) bool {
	info, err := os.Stat(file)
	return err == nil && !info.IsDir()
}

func (b *Broker) expandHome(value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return b.plan.Grant.Where.Home.Join(rest)
	}
	return value
}

// checkSettings refuses to start a program whose files of settings jailed code can change. They are named from the home.
func (b *Broker) checkSettings(names ...string) error {
	for _, name := range names {
		if !b.trusts(b.expandHome(name)) {
			return planted(name)
		}
	}
	return nil
}

func (b *Broker) trustsPrograms(dir string) bool { return path.Base(dir) != shimDir && b.trusts(dir) }

func (b *Broker) trustedPath() string {
	dirs := filepath.SplitList(b.inherited.Get("PATH"))
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return !b.trustsPrograms(dir) }), ":")
}

// realProgram finds a program on the user's PATH, where jailed code cannot have put it.
func (b *Broker) realProgram(name string) (string, error) {
	return lookPath(name, b.inherited.Get("PATH"), func(dir string) bool {
		return fspath.Exists(dir+"/"+name) && b.trustsPrograms(dir) && b.trusts(dir+"/"+name)
	})
}

// userEnvironment is the user's, less what would lead a program that starts in dir to files of jailed code.
func (b *Broker) userEnvironment(dir string) environ.List {
	env := b.inherited.Without("PATH").Without("HOME").Filter(func(name, value string) bool {
		if !loads(name) {
			return true
		}
		_, untrusted := b.untrustedWord(dir, value)
		// To the dynamic loader and to Python, an empty or relative entry means the working directory.
		relative := strings.HasSuffix(name, "PATH") && slices.ContainsFunc(filepath.SplitList(value), isRelative)
		return !untrusted && !relative && name != environ.BrokerToken
	})
	return env.With("HOME="+string(b.plan.Grant.Where.Home), "PATH="+b.trustedPath(), "PWD="+dir, "PAGER=cat", "GH_PAGER=cat")
}

func isRelative(file string) bool { return !path.IsAbs(file) }

// keyedEnvironment is userEnvironment and the variables that the command line sets for a program.
func (b *Broker) keyedEnvironment(program, dir string, line environ.List) (environ.List, error) {
	for _, entry := range line {
		if name, _, _ := strings.Cut(entry, "="); !passes(program, name) {
			return nil, refusal(fmt.Sprintf("%s could make it start another program. Use an option instead", name))
		}
	}
	return b.userEnvironment(dir).With(line...), nil
}
