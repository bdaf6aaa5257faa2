package dotenv

import (
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/redact"
)

// publicPrefixes mark the variables that bundlers hand to every visitor's browser.
var publicPrefixes = []string{
	"VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "NG_APP_", "GATSBY_", "STORYBOOK_",
}

// publishedKeys end the names of keys that are made to be published.
var publishedKeys = []string{"_PUBLISHABLE_KEY", "_ANON_KEY", "_SITE_KEY"}

// switches are values that choose a mode, and that validators often insist on.
var switches = []string{
	"0", "1", "yes", "no", "on", "off", "development", "production", "staging", "test", "local",
	"trace", "debug", "info", "warn", "warning", "error",
}

var localHosts = []string{"localhost", "127.0.0.1", "0.0.0.0", "::1"}

// plainParameters are those of a database's URL that hold no secret.
var plainParameters = []string{"sslmode", "ssl", "schema", "charset", "encoding", "mode", "pool", "timeout"}

// secretWords, and words that end in secretEndings, make a key secret here. In a log they would hide too much.
var (
	secretWords = []string{
		"pin", "salt", "pepper", "seed", "mnemonic", "private", "sk", "sig", "signature", "otp", "totp", "creds",
	}
	secretEndings = []string{"pw", "pwd", "pass", "passcode"}
)

func isSecretKey(key string) bool {
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return r < 'a' || r > 'z' })
	return redact.SecretName(key) || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) ||
			slices.ContainsFunc(secretEndings, func(end string) bool { return strings.HasSuffix(word, end) })
	})
}

// isPublic reports whether a value is plainly no secret. In doubt it is one.
func isPublic(key, value string) bool {
	folded := strings.ToLower(value)
	hasPrefix := slices.ContainsFunc(publicPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	switch {
	case value == "" || folded == "true" || folded == "false":
		return true
	case strings.ContainsAny(value, "$\n") || redact.Contains(value):
		return false
	case hasPrefix && slices.ContainsFunc(publishedKeys, func(end string) bool { return strings.HasSuffix(key, end) }):
		return true
	case isLocalURL(value):
		return !isSecretKey(key) || strings.HasSuffix(key, "_URL") && !strings.Contains(key, "HOOK")
	case isSecretKey(key):
		return strings.HasSuffix(key, "_PORT") && isPort(value)
	case hasPrefix:
		return !looksRandom(value) && !holdsLogin(value)
	}
	if namesPort := key == "PGPORT" || slices.Contains(strings.Split(strings.ToUpper(key), "_"), "PORT"); namesPort && isPort(value) {
		return true
	}
	return slices.Contains(switches, folded) || slices.Contains(localHosts, folded)
}

// holdsLogin reports whether an address may have a password before its host, or a secret in its query.
func holdsLogin(value string) bool {
	if !strings.Contains(value, "://") {
		login, _, hasHost := strings.Cut(strings.TrimPrefix(value, "mailto:"), "@")
		return hasHost && strings.Contains(login, ":") && !strings.Contains(login, " ")
	}
	u, err := url.Parse(value)
	if err != nil || u.User != nil {
		return true
	}
	return slices.ContainsFunc(strings.Split(u.RawQuery+"&"+u.Fragment, "&"), func(parameter string) bool {
		name, _, assigns := strings.Cut(parameter, "=")
		return assigns && (isSecretKey(name) || name == "code")
	})
}

func isPort(value string) bool {
	_, err := strconv.ParseUint(value, 10, 16)
	return err == nil
}

// isLocalURL reports whether a value leads to this machine, with nothing but plain words beside the host.
func isLocalURL(value string) bool {
	u, err := url.Parse(value)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Fragment != "" {
		return false
	}
	if u.User != nil { // On the web, a name without a password is a token.
		if _, hasPassword := u.User.Password(); hasPassword || strings.HasPrefix(u.Scheme, "http") || !isPlain(u.User.Username()) {
			return false
		}
	}
	isFile := u.Host == "" && (u.Scheme == "file" || u.Scheme == "sqlite")
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		name, setting, _ := strings.Cut(parameter, "=")
		if parameter != "" && (!slices.Contains(plainParameters, name) || !isPlain(setting)) {
			return false
		}
	}
	return (isFile || slices.Contains(localHosts, u.Hostname())) && isPlain(u.Path+u.Opaque)
}

// isPlain reports whether a text is made of short words in lower case, as in /api/v2 or shop_test.
func isPlain(text string) bool {
	const longestWord, mostDigits = 14, 2
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("/._-", r) }) {
		stem := strings.TrimRight(word, digits)
		if !only(stem, lower) || len(stem) > longestWord || len(word)-len(stem) > mostDigits {
			return false
		}
	}
	return true
}

// looksRandom reports whether a text holds a run of characters that looks generated.
func looksRandom(text string) bool {
	const shortestMixed, shortestOfOneKind = 12, 24
	for run := range strings.FieldsFuncSeq(text, isSeparator) {
		stem := strings.TrimRight(run, digits)
		if len(run) >= shortestOfOneKind || len(run) >= shortestMixed && strings.ContainsAny(stem, digits) {
			return true
		}
	}
	// In base64, a dash or a slash can cut a key into short runs.
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !strings.ContainsRune(letters+digits+"-_+/", r) }) {
		if mixedWords(run) >= 3 {
			return true
		}
	}
	return false
}

// mixedWords counts the words of a text that have capitals, small letters and digits all together.
func mixedWords(text string) (n int) {
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if strings.ContainsAny(word, lower) && strings.ContainsAny(word, upper) && strings.ContainsAny(word, digits) {
			n++
		}
	}
	return n
}

func isSeparator(r rune) bool { return !strings.ContainsRune(letters+digits, r) }

// LooksSecret reports whether anything in a file looks like a secret, by its name or by its shape.
// That asks much less of a value than being shown in a stand-in does.
func LooksSecret(data []byte) bool {
	text := decode(data)
	if redact.Contains(text) || looksRandom(text) {
		return true
	}
	entries, _ := parse(text)
	return slices.ContainsFunc(entries, func(e entry) bool { return isSecretKey(e.key) && !isPublic(e.key, e.value) })
}

// LooksMadeUp reports whether each value is public, or is such as people write in an example: words and short numbers.
func LooksMadeUp(data []byte) bool {
	const longestNumber = 5
	entries, _ := parse(decode(data))
	unescape := strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ")
	return !slices.ContainsFunc(entries, func(e entry) bool {
		value := os.Expand(unescape.Replace(e.value), func(name string) string {
			if isUsualKey(name) {
				return " "
			}
			return name
		})
		return !isPublic(e.key, e.value) && slices.ContainsFunc(strings.Fields(value), func(word string) bool {
			word = strings.Trim(word, "\"'`\\.,;:!?()[]{}#=")
			number := only(word, digits+".-") && len(word) <= longestNumber
			return !number && !only(word, upper+"_") && !only(word[1:], lower+"'_-./:=#") // A word may start with a capital.
		})
	})
}

// Prose returns the comments that are plain sentences. One that was an assignment, or that may be about a password, is none.
func Prose(data []byte) []string {
	_, comments := parse(decode(data))
	return slices.DeleteFunc(comments, func(comment string) bool {
		words := strings.Fields(strings.TrimLeft(comment, "#"))
		return len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return !isProseWord(word) })
	})
}

func isProseWord(word string) bool {
	if slices.Contains([]string{"todo:", "fixme:", "note:"}, strings.ToLower(word)) {
		return true
	}
	if word = strings.Trim(word, ".,;()-"); word == "" {
		return true
	}
	spelled := only(word, upper) || only(word[:1], letters) && only(word[1:], lower+"'-")
	namesPassword := redact.SecretName(word) && strings.Contains(strings.ToLower(word), "pass")
	return spelled && !namesPassword && !looksRandom(word)
}
