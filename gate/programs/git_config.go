package programs

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/text"
)

// maxFiles bounds the configuration files that are read, and maxSettings the settings in the environment.
const (
	maxFiles    = 100
	maxSettings = 100
)

// setting is one value of git's configuration, under its canonical key.
type setting struct {
	key   string
	value Word
	// uncertain marks a value from a file that git may not read, such as one behind an includeIf.
	uncertain bool
	// hidden is the value of a setting whose file the agent may not read. Effects quote values, so value is then Unknown.
	hidden string
}

// concealed returns the setting without the text of its value.
func (s setting) concealed() setting {
	if s.value.is("true yes on 1 false no off 0 files sha256") {
		return s
	}
	s.hidden, s.value = s.value.Text, unknown("a setting from outside the project")
	if strings.HasPrefix(s.hidden, "+") || strings.HasPrefix(s.hidden, ":") {
		s.value.Prefix = s.hidden[:1] // A refspec that forces or deletes.
	}
	return s
}

// source is how a configuration file was reached.
type source struct {
	// uncertain marks a file that git may not read.
	uncertain bool
	// own marks a file that the user or the project's own repository names, where the agent has no say.
	own bool
}

// keyClass is what a configuration key can do.
type keyClass uint8

const (
	// otherKey is one that is not known to be harmless.
	otherKey keyClass = iota
	// plainKey changes only how git presents or records things.
	plainKey
	// commandKey holds a command that git runs.
	commandKey
	// loaderKey points git at hooks, at more configuration or at other files to work on.
	loaderKey
)

// Keys are matched whole, as section.*.name, or as section.* for all in a section.
const (
	plainKeys = "user.* author.* committer.* color.* advice.* column.* status.* log.* i18n.* grep.* rerere.* pack.* " +
		"init.defaultbranch core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.abbrev " +
		"core.whitespace core.longpaths core.commentchar core.precomposeunicode core.untrackedcache core.preloadindex " +
		"commit.gpgsign commit.verbose commit.cleanup tag.gpgsign tag.sort branch.sort branch.autosetupmerge " +
		"branch.*.description branch.*.rebase pull.rebase pull.ff push.autosetupremote push.followtags fetch.prune " +
		"merge.ff merge.conflictstyle rebase.autostash rebase.autosquash diff.algorithm diff.renames diff.renamelimit " +
		"diff.noprefix diff.mnemonicprefix diff.colormoved diff.context format.pretty gc.auto maintenance.auto " +
		"protocol.version http.postbuffer http.version"
	commandKeys = "alias.* pager.* core.pager core.editor core.fsmonitor core.sshcommand core.gitproxy core.askpass " +
		"core.alternaterefscommand sequence.editor credential.helper credential.*.helper diff.external diff.*.command " +
		"diff.*.textconv difftool.*.cmd difftool.*.path mergetool.*.cmd mergetool.*.path merge.*.driver filter.*.clean " +
		"filter.*.smudge filter.*.process gpg.program gpg.*.program gpg.*.defaultkeycommand remote.*.uploadpack " +
		"remote.*.receivepack uploadpack.packobjectshook interactive.difffilter browser.*.cmd man.*.cmd trailer.*.cmd " +
		"trailer.*.command submodule.*.update hook.*.command tar.*.command sendemail.*"
	loaderKeys = "core.hookspath core.worktree core.attributesfile include.* includeif.* init.templatedir url.* " +
		"protocol.allow protocol.*.allow safe.* remote.*.vcs"
)

func classifyKey(key string) keyClass {
	section, _, _ := strings.Cut(key, ".")
	shape := key
	if strings.Count(key, ".") > 1 {
		shape = section + ".*" + key[strings.LastIndex(key, "."):]
	}
	switch matches := func(keys string) bool { return among(keys, shape) || among(keys, section+".*") }; {
	case matches(plainKeys):
		return plainKey
	case matches(commandKeys):
		return commandKey
	case matches(loaderKeys):
		return loaderKey
	}
	return otherKey
}

// InertGitConfig reports whether a git configuration file neither names a
// command nor points git at hooks or at more configuration.
func InertGitConfig(text string) bool {
	return !slices.ContainsFunc(parseSettings(text), func(s setting) bool { return classifyKey(s.key).runsCode() })
}

func (class keyClass) runsCode() bool { return class == commandKey || class == loaderKey }

// canonicalKey lowers the section and the name; a subsection keeps its case.
func canonicalKey(key string) string {
	first, last := strings.Index(key, ".")+1, strings.LastIndex(key, ".")+1
	return strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:])
}

// setting returns the value that git would use for a canonical key.
func (c *call) setting(key string) (Word, bool) {
	values, _ := c.candidates(key)
	if len(values) == 0 {
		return Word{}, false
	}
	if slices.ContainsFunc(values, func(value Word) bool { return value != values[0] }) {
		c.run("with " + key + " set under a condition")
	}
	return values[0], true
}

// candidates returns each value that git may use for a canonical key, the strongest first.
// If certain is false, it may also use none of them.
func (c *call) candidates(key string) (values []Word, certain bool) {
	for _, s := range slices.Backward(c.settings()) {
		if s.key == key {
			if values = append(values, s.value); !s.uncertain {
				return values, true
			}
		}
	}
	return values, false
}

// settings returns the whole configuration, the weakest value first.
func (c *call) settings() []setting {
	if repo := c.git; !repo.loaded {
		repo.loaded = true
		files := []Word{c.home(".config/git/config"), c.home(".gitconfig")}
		if dir, set := c.sh.Getenv("XDG_CONFIG_HOME"); set {
			files[0] = under(dir, literal("git/config"))
		}
		if file, set := c.sh.Getenv("GIT_CONFIG_GLOBAL"); set {
			files = []Word{file}
		}
		own := !slices.ContainsFunc([]string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "PATH"}, c.sh.Assigned)
		budget := maxFiles
		load := func(from source, files ...Word) {
			for _, file := range files {
				repo.stored = append(repo.stored, c.loadSettings(file, from, &budget)...)
			}
		}
		load(source{uncertain: true, own: own}, c.systemSettings()...)
		load(source{own: own}, files...)
		if repo.dir != "" {
			load(source{own: c.ownsRepository()}, literal(c.commonDir()+"/config"), literal(repo.dir+"/config.worktree"))
		}
		repo.stored = append(repo.stored, repo.overrides...)
	}
	return c.git.stored
}

// systemSettings returns the files that may be git's system configuration. Its place is fixed when git is built.
func (c *call) systemSettings() []Word {
	if file, set := c.sh.Getenv("GIT_CONFIG_SYSTEM"); set {
		return []Word{file}
	}
	files := literals("/etc/gitconfig")
	if runtime.GOOS == "darwin" {
		files = append(files, literals("/Library/Developer/CommandLineTools/usr/share/git-core/gitconfig",
			"/Applications/Xcode.app/Contents/Developer/usr/share/git-core/gitconfig")...)
	}
	search, _ := c.sh.Getenv("PATH")
	for _, dir := range filepath.SplitList(search.Text) {
		if _, err := os.Stat(dir + "/git"); err == nil && path.IsAbs(dir) {
			// Homebrew's file lies beside the link to git, and conda's beside git itself.
			program, _ := filepath.EvalSymlinks(dir + "/git")
			files = append(files, literals(path.Join(dir, "../etc/gitconfig"), path.Join(program, "../../etc/gitconfig"))...)
			break
		}
	}
	return slices.Compact(files)
}

// loadSettings reads a file and those it includes, whatever an includeIf's condition says.
func (c *call) loadSettings(file Word, from source, budget *int) (settings []setting) {
	if file.Unknown {
		return nil
	}
	config, err := text.ReadFile(file.Text)
	if *budget--; *budget < 0 || errors.Is(err, text.ErrTooLarge) {
		c.sh.Emit(effect.Effect{Kind: effect.Run, Detail: c.name + " with more configuration than can be read"})
		return nil
	}
	conceal := len(config) > 0 && !from.own && c.concealsFile(file.Text)
	for _, s := range parseSettings(string(config)) {
		s.uncertain = from.uncertain
		if conceal {
			settings = append(settings, s.concealed())
		} else {
			settings = append(settings, s)
		}
		if strings.HasPrefix(s.key, "include") && strings.HasSuffix(s.key, ".path") {
			included := under(literal(path.Dir(file.Text)), c.expandTilde(s.value))
			editable := c.isWorkingFile(included)
			c.git.editable = c.git.editable || editable
			next := source{uncertain: from.uncertain || s.key != "include.path", own: from.own && !editable}
			settings = append(settings, c.loadSettings(included, next, budget)...)
		}
	}
	return settings
}

// isWorkingFile reports whether a file, or the link that leads to it, lies where the agent edits.
func (c *call) isWorkingFile(file Word) bool {
	resolved, _ := c.resolve(file)
	return c.git.workTree != "" && slices.ContainsFunc([]string{resolved, path.Clean(file.Text)}, func(name string) bool {
		return within(name, c.git.workTree) && !within(name, c.commonDir())
	})
}

func (c *call) expandTilde(value Word) Word {
	if name, ok := strings.CutPrefix(value.Text, "~/"); ok && !value.Unknown {
		return c.home(name)
	}
	if strings.HasPrefix(value.Text, "~") || strings.HasPrefix(value.Text, "%(prefix)") {
		return unknown(value.Text)
	}
	return value
}

// environmentSettings returns the keys and values that GIT_CONFIG_COUNT announces.
func (c *call) environmentSettings() (pairs [][2]Word) {
	count, _ := c.sh.Getenv("GIT_CONFIG_COUNT")
	n, _ := strconv.Atoi(count.Text)
	for i := range min(n, maxSettings) {
		key, _ := c.sh.Getenv("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		value, _ := c.sh.Getenv("GIT_CONFIG_VALUE_" + strconv.Itoa(i))
		pairs = append(pairs, [2]Word{key, value})
	}
	return pairs
}

// parseSettings reads the syntax of git-config(1).
func parseSettings(text string) (settings []setting) {
	s := &scanner{text: strings.TrimPrefix(text, "\ufeff")}
	section := ""
	for s.span(" \t\r\n"); !s.done(); s.span(" \t\r\n") {
		if s.accept("[") {
			section = strings.ToLower(s.until(" \t\"]"))
			if s.span(" \t"); s.accept(`"`) {
				subsection, _ := s.delimited(`"`)
				section += "." + unescape(subsection)
			}
			s.accept("]")
		} else if name := s.span(nameBytes + "-"); name != "" {
			value := "true"
			if s.span(" \t"); s.accept("=") {
				value = settingValue(s)
			}
			settings = append(settings, setting{key: section + "." + strings.ToLower(name), value: literal(value)})
		} else {
			s.until("\n")
		}
	}
	return settings
}

func settingValue(s *scanner) string {
	var value strings.Builder
	for inQuotes := false; !s.done() && s.peek() != '\n'; {
		switch b := s.next(); {
		case b == '"':
			inQuotes = !inQuotes
		case b == '\\':
			if !s.accept("\n") && !s.accept("\r\n") {
				value.WriteString(unescape(string([]byte{b, s.next()})))
			}
		case !inQuotes && (b == '#' || b == ';'):
			s.until("\n")
		default:
			value.WriteByte(b)
		}
	}
	return strings.TrimSpace(value.String())
}

// gitConfig judges git config, in its old form with flags and its new one with verbs.
func gitConfig(c *call) Stream {
	verb, operands := "", c.operands
	if c.operand(0).is("get list set unset edit rename-section remove-section") {
		verb, operands = operands[0].Text, operands[1:]
	}
	file, named := c.value("-f --file")
	removes := among("unset remove-section", verb) || c.has("--unset --unset-all --remove-section")
	switch {
	case among("edit rename-section", verb) || c.has("-e --edit --rename-section"):
		c.does(configuresCode, verb)
		return nil
	case !removes && (len(operands) < 2 || among("get list", verb) || c.has("--get --get-all --get-regexp --get-urlmatch")):
		c.queriesSettings(c.operand(len(c.operands) - len(operands)))
		return nil
	case len(operands) == 0:
		return nil
	}
	key := operands[0]
	class := classifyKey(canonicalKey(key.Text))
	if !removes && (key.Unknown || class.runsCode()) {
		c.does(configuresCode, key.Text)
	}
	switch {
	case named:
		c.touch(file, writes)
	case c.has("--global"):
		c.touch(c.home(".gitconfig"), writes)
	case c.has("--system"):
		c.touch(literal("/etc/gitconfig"), writes)
	case class == plainKey:
		c.does(changesRepository, key.Text)
	case c.git.dir != "":
		c.touch(literal(c.commonDir()+"/config"), writes)
	}
	return nil
}
