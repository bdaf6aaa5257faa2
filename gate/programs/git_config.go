package programs

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/git"
)

// maxSettings bounds the settings in the environment.
const maxSettings = 100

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

// setting returns the value that git would use for a key.
func (c *call) setting(key string) (Word, bool) {
	values, _ := c.candidates(git.Key(key))
	if len(values) == 0 {
		return Word{}, false
	}
	if slices.ContainsFunc(values, func(value Word) bool { return value != values[0] }) {
		c.run("with " + key + " set under a condition")
	}
	return values[0], true
}

// candidates returns each value that git may use for a key, the strongest first.
// If certain is false, it may also use none of them.
func (c *call) candidates(key git.Key) (values []Word, certain bool) {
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
	if repo := c.git; repo.settings == nil {
		config := c.config()
		repo.settings = make([]setting, 0, len(config.Settings)+len(repo.overrides))
		var file *git.File
		conceal := false
		for _, s := range config.Settings {
			if s.File != file {
				file, conceal = s.File, !c.usersOwn(s.File) && c.concealsFile(s.File.Path)
			}
			repo.settings = append(repo.settings, newSetting(s, conceal))
		}
		repo.settings = append(repo.settings, repo.overrides...)
	}
	return c.git.settings
}

// config returns what the configuration files hold.
func (c *call) config() *git.Config {
	if repo := c.git; repo.config == nil {
		home, _ := c.gitVariable("HOME")
		repo.config = &git.Config{Home: home}
		repo.config.LoadSystem(lineFiles{c}, c.gitVariable)
		if repo.config.LoadGlobal(c.gitVariable); repo.Dir != "" {
			repo.config.LoadRepository(repo.Repository)
		}
	}
	return c.git.config
}

// gitVariable is git.Getenv for variables that hold paths. One that cannot be told is set, and empty.
func (c *call) gitVariable(name string) (string, bool) {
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
func (c *call) usersOwn(file *git.File) bool {
	switch {
	case file.IncludedBy != nil:
		return !c.isWorkingFile(file) && c.usersOwn(file.IncludedBy)
	case file.Scope == git.Local || file.Scope == git.Worktree:
		return c.ownsRepository()
	}
	return !slices.ContainsFunc([]string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "PATH"}, c.sh.Assigned)
}

// isWorkingFile reports whether an included file, or the link that leads to it, lies where the agent edits.
func (c *call) isWorkingFile(file *git.File) bool {
	if file.IncludedBy == nil || c.git.Tree == "" {
		return false
	}
	resolved, _ := c.resolve(literal(file.Path))
	return slices.ContainsFunc([]string{resolved, path.Clean(file.Path)}, func(name string) bool {
		return within(name, c.git.Tree) && !within(name, c.git.Common)
	})
}

// configuredPath is the path that a setting's value names.
func (c *call) configuredPath(value Word) Word {
	name, ok := git.ExpandPath(value.Text, c.config().Home)
	if value.Unknown || !ok {
		return unknown(value.Text)
	}
	return literal(name)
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
