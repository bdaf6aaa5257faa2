package programs

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
)

// maxSettings bounds the settings in the environment.
const maxSettings = 100

// configuration is git's, for one call.
type configuration struct {
	call *call
	// overrides come from -c and the environment.
	overrides []setting
	// loaded and settings are read when they are first needed.
	loaded   *git.Config
	settings []setting
}

// setting is one value of git's configuration, as the analysis may use it.
type setting struct {
	key git.Key
	// value is Unknown if the agent may not read the file that it is from, because effects quote it.
	value Word
	// text is the value even then. It must not reach an effect.
	text string
	// uncertain marks a value from a file that git may not read, such as one behind an includeIf.
	uncertain bool
}

func newSetting(s git.Setting, conceal bool) setting {
	value := literal(s.Value)
	if conceal && !value.is("true yes on 1 false no off 0") {
		value = unknown("a setting from outside the project")
		if strings.HasPrefix(s.Value, "+") || strings.HasPrefix(s.Value, ":") {
			value.Prefix = s.Value[:1] // A refspec that forces or deletes.
		}
	}
	return setting{key: s.Key, value: value, text: s.Value, uncertain: s.File != nil && s.File.Conditional}
}

// parseSettings reads a configuration file that the agent may read. git uses nothing of one with an error.
func parseSettings(text string) (settings []setting, ok bool) {
	parsed, err := git.Parse(text)
	for _, s := range parsed {
		settings = append(settings, newSetting(s, false))
	}
	return settings, err == nil
}

// get returns the value that git would use for a key.
func (cfg *configuration) get(key string) (Word, bool) {
	values, _ := cfg.candidates(git.Key(key))
	if len(values) == 0 {
		return Word{}, false
	}
	if slices.ContainsFunc(values, func(value Word) bool { return value != values[0] }) {
		cfg.call.run("with " + key + " set under a condition")
	}
	return values[0], true
}

// candidates returns each value that git may use for a key, the strongest first.
// If certain is false, it may also use none of them.
func (cfg *configuration) candidates(key git.Key) (values []Word, certain bool) {
	for _, s := range slices.Backward(cfg.all()) {
		if s.key == key {
			if values = append(values, s.value); !s.uncertain {
				return values, true
			}
		}
	}
	return values, false
}

// isSet reports whether a switch is on.
func (cfg *configuration) isSet(key string) bool {
	value, set := cfg.get(key)
	return set && (value.Unknown || git.Setting{Value: value.Text}.True())
}

// all returns the whole configuration, the weakest value first.
func (cfg *configuration) all() []setting {
	if cfg.settings == nil {
		config := cfg.files()
		cfg.settings = make([]setting, 0, len(config.Settings)+len(cfg.overrides))
		var file *git.File
		conceal := false
		for _, s := range config.Settings {
			if s.File != file {
				file, conceal = s.File, !cfg.usersOwn(s.File) && cfg.call.concealsFile(s.File.Path)
			}
			cfg.settings = append(cfg.settings, newSetting(s, conceal))
		}
		cfg.settings = append(cfg.settings, cfg.overrides...)
	}
	return cfg.settings
}

// files returns what the configuration files hold.
func (cfg *configuration) files() *git.Config {
	if repo := cfg.call.git; cfg.loaded == nil {
		home, _ := cfg.variable("HOME")
		cfg.loaded = &git.Config{Home: home}
		cfg.loaded.LoadSystem(cfg.call.gitFiles(), cfg.variable)
		if cfg.loaded.LoadGlobal(cfg.variable); repo.Dir != "" {
			cfg.loaded.LoadRepository(repo.Repository)
		}
	}
	return cfg.loaded
}

// variable is git.Getenv for variables that hold paths. One that cannot be told is set, and empty.
func (cfg *configuration) variable(name string) (string, bool) {
	c := cfg.call
	value, set := c.sh.Getenv(name)
	if value.Text != "" && name != "PATH" {
		value = under(c.sh.Dir(), c.at(value))
	}
	if value.Unknown {
		return "", set
	}
	return value.Text, set
}

// usersOwn reports whether the user or the project's own repository names a file, in a way in which the agent has no say.
func (cfg *configuration) usersOwn(file *git.File) bool {
	switch {
	case file.IncludedBy != nil:
		return !cfg.isWorkingFile(file) && cfg.usersOwn(file.IncludedBy)
	case file.Scope == git.Local || file.Scope == git.Worktree:
		return cfg.call.git.isOwn()
	}
	return !slices.ContainsFunc([]string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "PATH"}, cfg.call.sh.Assigned)
}

// isWorkingFile reports whether an included file, or the link that leads to it, lies where the agent edits.
func (cfg *configuration) isWorkingFile(file *git.File) bool {
	c := cfg.call
	if file.IncludedBy == nil || c.git.Tree == "" {
		return false
	}
	resolved, _ := c.resolve(literal(file.Path))
	return slices.ContainsFunc([]string{resolved, path.Clean(file.Path)}, func(name string) bool {
		return fspath.Within(name, c.git.Tree) && !fspath.Within(name, c.git.Common)
	})
}

// path is the path that a setting's value names.
func (cfg *configuration) path(value Word) Word {
	name, ok := git.ExpandPath(value.Text, cfg.files().Home)
	if value.Unknown || !ok {
		return unknown(value.Text)
	}
	return literal(name)
}

// applyOverrides takes in the settings given by -c and by the environment.
func (cfg *configuration) applyOverrides() {
	c := cfg.call
	for _, pair := range cfg.environmentSettings() {
		if c.sh.Assigned("GIT_CONFIG_COUNT") {
			cfg.override(pair[0], pair[1])
		} else {
			// What the user's own environment sets is as trusted as the user's files.
			cfg.overrides = append(cfg.overrides, setting{key: git.NewKey(pair[0].Text), value: pair[1], text: pair[1].Text})
		}
	}
	for _, f := range c.flags {
		if !among("-c --config-env", f.name) {
			continue
		}
		key, value, assigned := f.value.cut("=")
		switch {
		case !assigned && f.value.Unknown:
			c.run(f.value.Text)
			continue
		case f.name == "--config-env" && !value.Unknown:
			value, _ = c.sh.Getenv(value.Text)
		}
		cfg.override(literal(key), value)
	}
}

func (cfg *configuration) override(name, value Word) {
	key := git.NewKey(name.Text)
	cfg.overrides = append(cfg.overrides, setting{key: key, value: value, text: value.Text})
	switch {
	case name.Unknown:
		cfg.call.run("-c " + name.Text)
	case key.Is(git.Plain), key.Section() == "alias":
	case key.Is(git.Command) && isIdleCommand(value), key.Matches("pager.* core.pager") && value.is("cat"),
		key == "core.hookspath" && value.is("/dev/null"):
	default:
		cfg.call.run("-c " + name.Text)
	}
}

// isIdleCommand reports whether a value switches a pager, an editor or a helper off.
func isIdleCommand(value Word) bool { return value.is("true false :") || value == Word{} }

// environmentSettings returns the keys and values that GIT_CONFIG_COUNT announces.
func (cfg *configuration) environmentSettings() (pairs [][2]Word) {
	c := cfg.call
	count, _ := c.sh.Getenv("GIT_CONFIG_COUNT")
	n, _ := strconv.Atoi(count.Text)
	for i := range min(n, maxSettings) {
		key, _ := c.sh.Getenv("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		value, _ := c.sh.Getenv("GIT_CONFIG_VALUE_" + strconv.Itoa(i))
		pairs = append(pairs, [2]Word{key, value})
	}
	return pairs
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
		queriesSettings(c, c.operand(len(c.operands)-len(operands)))
		return nil
	case len(operands) == 0:
		return nil
	}
	key := operands[0]
	canonical := git.NewKey(key.Text)
	if !removes && (key.Unknown || canonical.Is(git.RunsCode)) {
		c.does(configuresCode, key.Text)
	}
	switch {
	case named:
		c.touch(file, writes)
	case c.has("--global"):
		c.touch(c.home(".gitconfig"), writes)
	case c.has("--system"):
		c.touch(literal("/etc/gitconfig"), writes)
	case canonical.Is(git.Plain):
		c.does(changesRepository, key.Text)
	case c.git.Dir != "":
		c.touch(literal(c.git.Common+"/config"), writes)
	}
	return nil
}
