package registry

import (
	"slices"
	"strings"

	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// WithoutLogin returns a text less the user and password of each URL in it.
func WithoutLogin(text string) string {
	pieces := strings.Split(text, "://")
	for i, piece := range pieces[1:] {
		end := strings.IndexAny(piece+"/", "/ \t\n")
		pieces[i+1] = piece[strings.LastIndexByte(piece[:end], '@')+1:]
	}
	return strings.Join(pieces, "://")
}

// isLogin reports whether a setting's name is that of a secret, or of something that is of no use without one.
func isLogin(name string) bool {
	name = strings.ToLower(name[strings.LastIndexByte(name, ':')+1:]) // npm puts a scope or a URL first.
	return redact.SecretName(name) || containsAny(strings.ReplaceAll(name, "author", ""), "auth token credential") ||
		text.Among("username otp _otp certfile keyfile client-cert keyring-provider", name)
}

func containsAny(s, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(s, word) })
}

// noLogins is the censor of files whose settings are the tool's own.
func noLogins(s setting) (string, bool) {
	if strings.HasSuffix(strings.ToLower(s.name()), "proxy") && !strings.Contains(s.value, "://") {
		s.value = s.value[strings.LastIndexByte(s.value, '@')+1:]
	}
	isSection := s.value == "" && strings.ContainsAny(s.name(), "/.")
	inLogins := len(s.key) > 1 && (text.Among("pypi-token http-basic", s.key[0]) || s.key[0] == "env" && isLogin(s.key[1]))
	return WithoutLogin(s.value), isSection || !isLogin(s.name()) && !inLogins
}

// plainOnly is the censor of properties that the user names freely, so that any may be a secret.
func plainOnly(s setting) (string, bool) {
	place, isURL := ParsePlace(s.value)
	isURL = isURL && !strings.Contains(s.value, "?") && (place.Path == "/" || isRepository(s)) // A webhook's path is its secret.
	isVersion := len(s.value) < 10 && strings.Trim(s.value, "0123456789.") == ""
	if !isLogin(s.name()) && (isURL || isVersion || text.Among("true false", s.value)) {
		return WithoutLogin(s.value), true
	}
	return "masked", true
}

// isRepository tells, by its words, a repository's URL from the others among freely named properties.
func isRepository(s setting) bool {
	lower := strings.ToLower(s.name() + " " + WithoutLogin(s.value))
	return containsAny(lower, "repo maven mvn m2 nexus artifact mirror registry pkg package jitpack") && !strings.Contains(lower, "hook")
}

// mavenCensor drops the user's proxies too, since they would take the place of the jail's.
func mavenCensor(s setting) (string, bool) {
	switch {
	case text.Among("servers proxies", s.key[0]):
		return "", false
	case slices.Contains(s.key, "properties"):
		return plainOnly(s)
	}
	return WithoutLogin(s.value), true
}

func gradleCensor(s setting) (string, bool) {
	switch name := s.name(); {
	case strings.HasPrefix(name, "systemProp.http") || strings.HasPrefix(name, "systemProp.javax.net.ssl"):
		return "", false
	case strings.HasPrefix(name, "org.gradle.") && !strings.HasPrefix(name, "org.gradle.project.") &&
		!redact.Contains(name+"="+s.value):
		return s.value, true
	}
	return plainOnly(s)
}

func bundlerCensor(s setting) (string, bool) {
	if _, isHost := bundlerHost(s.name()); isHost {
		return "", false
	}
	return WithoutLogin(s.value), strings.HasPrefix(s.name(), "BUNDLE_MIRROR__") || !isLogin(s.name())
}

// bundlerHost returns the URL for which a setting such as BUNDLE_GEMS__EXAMPLE__COM holds the login.
func bundlerHost(name string) (address string, ok bool) {
	name, ok = strings.CutPrefix(name, "BUNDLE_")
	group, _, dotted := strings.Cut(name, "__")
	isOtherSetting := text.Among("MIRROR BUILD LOCAL GEM GITHUB", group) && name != "GITHUB__COM"
	if !ok || !dotted || isOtherSetting {
		return "", false
	}
	address = strings.NewReplacer("___", "-", "__", ".").Replace(strings.ToLower(name))
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	return address, true
}

// IsLoginVariable reports whether a variable holds a registry's login, though its name does not look secret.
func IsLoginVariable(name string) bool {
	_, isHost := bundlerHost(name)
	lower := strings.ToLower(name)
	isNodes := strings.HasPrefix(lower, "npm_config_") || strings.HasPrefix(lower, "yarn_npm_")
	return isHost || isNodes && isLogin(lower)
}
