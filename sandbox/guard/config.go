package guard

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

// Config returns a git configuration file as a check would leave it.
func (g *Guard) Config(base, name string) (text string) {
	w := g.configWatch(base, name)
	w.withRoot(func(root *os.Root) { text = w.config(w.read(root))[w.Name].Text })
	return text
}

// SetConfig writes a git configuration file, and keeps it so from now on.
func (g *Guard) SetConfig(base, name, text string) error {
	w, err := g.configWatch(base, name), fs.ErrNotExist
	f := file{0o600, text}
	w.withRoot(func(root *os.Root) {
		if now, there := w.read(root)[w.Name]; there && now.Mode.IsRegular() {
			f.Mode = now.Mode
		}
		err = writeWhole(root, w.Name, f)
	})
	if err != nil {
		return err
	}
	if w.Was = (Tree{w.Name: f}); !g.Has(w.path()) {
		g.Watches = append(g.Watches, *w)
	}
	return nil
}

// NewRemotes lists the addresses of the remotes that the watched configurations have gained, by their file.
func (g *Guard) NewRemotes() map[string][]string {
	remotes := map[string][]string{}
	for _, w := range g.Watches {
		if w.Kind != gitConfig {
			continue
		}
		known, _ := git.Parse(w.Was[w.Name].Text)
		settings, _ := git.Parse(g.Config(w.Base, w.Name))
		for _, s := range settings {
			if s.Key.Matches("remote.*.url") && !known.Contains(s) {
				remotes[w.path()] = append(remotes[w.path()], s.Value)
			}
		}
	}
	return remotes
}

// configWatch returns the watch on a git configuration file, or else a new one that has found nothing there.
func (g *Guard) configWatch(base, name string) *Watch {
	if w := g.find(path.Join(base, name)); w != nil {
		return w
	}
	return &Watch{Base: base, Name: name, Kind: gitConfig}
}

// config keeps each setting that was there or is harmless. One that has lost its value to another gets it back.
func (w *Watch) config(actual Tree) Tree {
	now, there := actual[w.Name]
	if !there || now == w.Was[w.Name] {
		return actual
	}
	known, _ := git.Parse(w.Was[w.Name].Text) // After an error, nothing counts as known.
	settings, err := git.Parse(now.Text)
	// A last line that is continued would swallow the next header that git adds, and move its keys to another section.
	if !now.Mode.IsRegular() || strings.HasSuffix(strings.TrimRight(now.Text, "\r\n"), `\`) {
		err = errors.ErrUnsupported
	}
	var kept git.Settings
	for _, s := range settings {
		if known.Contains(s) || harmless(s, known) {
			kept = append(kept, s)
			continue
		}
		for _, old := range known {
			if old.Key == s.Key && !settings.Contains(old) && !kept.Contains(old) {
				kept = append(kept, old)
			}
		}
	}
	switch {
	case err == nil && slices.EqualFunc(kept, settings, git.Setting.Equal):
		return actual
	case len(w.Was) > 0 && (err != nil || slices.EqualFunc(kept, known, git.Setting.Equal)):
		return w.Was // With its comments.
	}
	return Tree{w.Name: {Mode: now.Mode.Perm() & 0o644, Text: git.Format(kept)}}
}

// preferences run no code and name no place, beside the keys that are Plain or Routine.
const preferences = "push.default fetch.prunetags rebase.updaterefs rebase.abbreviatecommands merge.log diff.colormovedws " +
	"diff.indentheuristic blame.date blame.coloring gui.* core.fscache feature.manyfiles index.version commit.status " +
	"branch.*.github-pr-owner-number branch.*.github-pr-base-branch branch.*.gk-last-accessed remote.*.prune remote.*.tagopt"

// harmless reports whether a new setting runs no code, and sends nothing to a place that the user has not named.
func harmless(s git.Setting, known git.Settings) bool {
	remote, _ := s.Key.Subsection()
	hasRemotes := known.Has("remote.*.url")
	isRemote := func(name string) bool {
		return slices.ContainsFunc(known, func(k git.Setting) bool { return k.Key == git.Key("remote."+name+".url") })
	}
	isWord := func(word string) bool {
		return word != "" && word[0] != '-' && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	}
	switch {
	case s.Key.Matches("branch.*.remote") && !hasRemotes:
		return s.Value == "." || isWord(s.Value)
	case s.Key.Matches("branch.*.remote"):
		return s.Value == "." || isRemote(s.Value)
	case s.Key.Matches("remote.*.url"):
		// "origin" is where a branch goes by default, and NAME::ADDRESS starts a helper.
		isNew := isWord(remote) && !isRemote(remote) && (remote != "origin" || !hasRemotes)
		return isNew && !strings.Contains(s.Value, "::") && !strings.HasPrefix(s.Value, "-") && isNetworkAddress(s.Value)
	case s.Key.Matches("remote.*.fetch"):
		return s.Value == "+refs/heads/*:refs/remotes/"+remote+"/*"
	case s.Key.Section() == "alias":
		return isWord(s.Value) // A short name for a subcommand.
	}
	return s.Key.Is(git.Plain|git.Routine) || s.Key.Matches(preferences)
}

// isNetworkAddress is false of a path, where a push would run another repository's hooks, and of a scheme that needs a helper.
func isNetworkAddress(address string) bool {
	before, after, found := strings.Cut(address, ":")
	if strings.HasPrefix(after, "//") {
		return slices.Contains([]string{"https", "http", "ssh", "git"}, before)
	}
	return found && !strings.Contains(before, "/")
}

// dropped lists the settings of one text that another lacks.
func dropped(from, to string) (list []string) {
	before, _ := git.Parse(from)
	after, _ := git.Parse(to)
	for _, s := range before {
		if !after.Contains(s) {
			list = append(list, string(s.Key)+"="+s.Value)
		}
	}
	return list
}
