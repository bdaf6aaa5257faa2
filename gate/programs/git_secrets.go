package programs

import (
	"slices"
	"strings"

	"agy-auto/internal/git"
)

func (s setting) holdsSecret() bool { return git.Setting{Key: s.key, Value: s.text}.HoldsSecret() }

// printsAny reports a secret among the settings that a call prints. Its key is not repeated, since that may hold it.
func printsAny(c *call, settings []setting, printed func(setting) bool) {
	if slices.ContainsFunc(settings, func(s setting) bool { return printed(s) && s.holdsSecret() }) {
		c.does(revealsSecret, "shows a token that is kept in git's configuration")
	}
}

// printsSettings reports a secret among the settings whose keys have that prefix.
func printsSettings(c *call, prefix string) {
	printsAny(c, c.git.config.all(), func(s setting) bool { return strings.HasPrefix(string(s.key), prefix) })
}

// queriesSettings is git config at reading. key may be a pattern, or empty for all.
func queriesSettings(c *call, key Word) {
	settings := c.git.config.all()
	if file, named := c.value("-f --file"); named {
		c.touch(file, reads)
		if c.has("--includes") {
			c.run("--includes") // The file may be written first, and may name any other.
		}
		resolved, _ := c.resolve(file)
		contents, _ := c.fileText(resolved)
		var ok bool
		if settings, ok = parseSettings(contents); !ok {
			c.run("of a file that cannot be parsed")
		}
	}
	if c.has("--name-only") {
		settings = slices.Clone(settings)
		for i := range settings {
			settings[i].text = ""
		}
	}
	printsAny(c, settings, func(s setting) bool {
		switch {
		case key.Unknown || c.has("--get-urlmatch"):
			return true
		case c.has("--get-regexp --regexp"):
			return mayMatch(key.Text, string(s.key))
		}
		return strings.HasPrefix(string(s.key), string(git.NewKey(key.Text)))
	})
}

// mayMatch reports whether a key holds the word with which a regular expression starts, or the expression can do without it.
func mayMatch(expression, key string) bool {
	pattern := scanner{text: strings.ToLower(expression)}
	anchored := pattern.accept("^")
	word, key := pattern.span(nameBytes), strings.ToLower(key)
	if strings.ContainsAny(expression, "|?{") || strings.Contains(pattern.span("+*"), "*") {
		return true
	}
	return strings.HasPrefix(key, word) || !anchored && strings.Contains(key, word)
}

// printsAddresses reports a secret in where these remotes or addresses lead, or with none, in where any remote does.
func printsAddresses(c *call, remotes []Word) {
	ofRemote := func(s setting) bool {
		return s.key.Section() == "remote" && (len(remotes) == 0 || slices.ContainsFunc(remotes, func(remote Word) bool {
			return remote.Unknown || strings.HasPrefix(string(s.key), "remote."+remote.Text+".")
		}))
	}
	addresses := slices.Clone(remotes)
	for _, s := range c.git.config.all() {
		if ofRemote(s) {
			addresses = append(addresses, s.value)
		}
	}
	printsAny(c, c.git.config.all(), func(s setting) bool {
		return ofRemote(s) || s.key.Section() == "url" && slices.ContainsFunc(addresses, func(address Word) bool {
			return address.Unknown || s.value.Unknown || strings.HasPrefix(address.Text, s.value.Text)
		})
	})
}

// printsUpstreams reports a secret in the remotes that branches follow, each of which may be an address.
func printsUpstreams(c *call) {
	printsAny(c, c.git.config.all(), func(s setting) bool {
		return s.key.Matches("branch.*.remote branch.*.pushremote remote.pushdefault")
	})
}

// gitFormatRefs covers %(upstream:remotename) and %(push:remotename).
func gitFormatRefs(c *call) Stream {
	if line := joined(c.words); strings.Contains(line.Text, "remotename") || line.Unknown && strings.Contains(line.Text, "--fo") {
		printsUpstreams(c)
	}
	return nil
}

// gitVar prints the whole configuration when it is asked for a list.
func gitVar(c *call) Stream {
	if len(c.flags) > 0 || c.doubt != "" {
		printsSettings(c, "")
	}
	return nil
}

// gitSetUpSubmodule prints submodules' addresses, and a relative one starts from a remote's.
func gitSetUpSubmodule(c *call) Stream {
	printsSettings(c, "submodule.")
	modules, known := c.fileText(c.git.Tree + "/.gitmodules")
	isRelative := func(address Word) bool { return address.Unknown || strings.HasPrefix(address.Text, ".") }
	settings, parsed := parseSettings(modules)
	relative := slices.ContainsFunc(settings, func(s setting) bool { return s.key.Name() == "url" && isRelative(s.value) })
	unread := !parsed || !known && c.exists(under(c.git.top(), literal(".gitmodules")))
	if relative || unread || strings.HasSuffix(c.name, "set-url") && isRelative(c.operand(1)) {
		printsSettings(c, "remote.")
	}
	return gitStatus(c)
}
