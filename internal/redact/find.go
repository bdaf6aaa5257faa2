package redact

import (
	"iter"
	"slices"
	"strings"
)

// span is where a secret lies in a text.
type span struct{ start, end int }

// tokenPrefixes start the tokens of well-known services.
var tokenPrefixes = []string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-", "sk_live_", "sk_test_", "rk_live_",
	"xoxb-", "xoxp-", "xoxa-", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "npm_", "pypi-", "hf_", "dop_v1_", "eyJ",
}

const shortestToken = 20

// words yields the runs of characters that names and tokens are made of.
func words(s string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for i := 0; i < len(s); i++ {
			start := i
			for i < len(s) && isWordByte(s[i]) {
				i++
			}
			if i > start && !yield(span{start, i}) {
				return
			}
		}
	}
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.'
}

// findShapes finds secrets by their looks: tokens, private keys and passwords in URLs.
func findShapes(s string) []span {
	var found []span
	done := 0
	for w := range words(s) {
		word, rest := s[w.start:w.end], s[w.end:]
		secret := span{}
		switch {
		case w.start < done:
		case isToken(word):
			secret = w
		case strings.HasSuffix(word, "-----BEGIN") && strings.Contains(rest[:min(len(rest), 40)], "PRIVATE KEY"):
			secret = span{w.end, len(s)}
			if end := strings.Index(rest, "-----END"); end >= 0 {
				secret.end = w.end + end
			}
		case strings.HasPrefix(rest, "://"):
			secret = urlPassword(s, w.end+len("://"))
		}
		if secret.end > secret.start {
			found, done = append(found, secret), secret.end
		}
	}
	return found
}

func isToken(word string) bool {
	return len(word) >= shortestToken &&
		slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) }) &&
		strings.ContainsAny(word[3:], "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

func urlPassword(s string, start int) span {
	authority := s[start:until(s, start, "/ \t\r\n'\"`")]
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || at < colon || !literal(authority[colon+1:at]) {
		return span{}
	}
	return span{start + colon + 1, start + at}
}

// findNamed finds secrets by what precedes them: API_KEY=x, "password": "x",
// --token x, Authorization: Bearer x, curl -u name:x.
func findNamed(s string) []span {
	var found []span
	done, afterMySQL, previous := 0, false, ""
	for w := range words(s) {
		if w.start < done {
			continue
		}
		word, value := s[w.start:w.end], span{}
		afterMySQL = afterMySQL || strings.HasPrefix(word, "mysql") || strings.HasPrefix(word, "mariadb")
		switch start, named := valueStart(s, w); {
		case named && (word == "-u" || word == "--user"):
			value = password(s, valueAt(s, start))
			done = value.end
		case named && strings.EqualFold(word, "cookie") && w.start > 0 && isQuote(s[w.start-1]) && s[w.end] == ':':
			value = span{start, until(s, start, "\"'\n")} // a header holds several
		case named:
			value = valueAt(s, start)
		case strings.HasPrefix(word, "-u") && strings.HasPrefix(s[w.end:], ":"):
			value = valueAt(s, w.end+1)
		case strings.HasPrefix(word, "-p") && afterMySQL:
			value = valueAt(s, w.start+len("-p"))
		case strings.HasPrefix(word, "-p") && previous == "sshpass":
			value = valueAt(s, skip(s, w.start+len("-p"), " "))
		case isSignature(word) && w.start > 0 && strings.ContainsAny(s[w.start-1:w.start], "?&") && strings.HasPrefix(s[w.end:], "="):
			value = valueAt(s, w.end+1)
		}
		previous = word
		if literal(s[value.start:value.end]) {
			found, done = append(found, value), value.end
		}
	}
	return found
}

// isSignature reports whether a URL's parameter of this name grants access, as in a presigned link.
func isSignature(name string) bool {
	return name == "sig" || strings.HasSuffix(strings.ToLower(name), "signature")
}

// password returns the second half of name:password.
func password(s string, pair span) span {
	name, _, _ := strings.Cut(s[pair.start:pair.end], ":")
	return span{min(pair.start+len(name)+1, pair.end), pair.end}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// valueStart returns where the value starts, if the word announces a secret.
func valueStart(s string, w span) (start int, named bool) {
	word := s[w.start:w.end]
	next := skip(s, skip(s, w.end, `"'\`), " \t")
	switch {
	case next == len(s) || word == "--key": // sort's, or the name of a file
		return 0, false
	case strings.HasPrefix(word, "--no-"): // it takes no value
		return 0, false
	case s[next] == '=' || s[next] == ':':
		start = skip(s, next+1, " \t")
		if s[next] == '=' && next == w.end && start > next+1 {
			return 0, false // an empty assignment: the next word is a command
		}
		for _, scheme := range []string{"Bearer ", "Basic ", "Token "} {
			if len(s)-start > len(scheme) && strings.EqualFold(s[start:start+len(scheme)], scheme) {
				start += len(scheme)
			}
		}
		return start, SecretName(word)
	case s[w.end] != ' ':
		return 0, false
	}
	secretFlag := strings.HasPrefix(word, "--") && SecretName(word)
	return skip(s, w.end, " "), secretFlag || word == "Bearer" || word == "-u" || word == "--user"
}

// valueAt returns one quoted or bare value. A quoted one ends early where it
// could hold code, so that masking never hides a command from its reader.
func valueAt(s string, start int) span {
	// Quotes inside quotes are escaped, as JSON's are in curl -d "{...}".
	if quote := skip(s, start, `\`); quote < len(s) && isQuote(s[quote]) {
		value := s[quote+1 : until(s, quote+1, "\"'\n`();|<>")]
		return span{quote + 1, quote + 1 + len(strings.TrimRight(value, `\`))}
	}
	if start < len(s) && (s[start] == '{' || s[start] == '[') {
		return span{start, start} // a table or a list, whose entries have names of their own
	}
	if start < len(s) && (s[start] == '$' || s[start] == '-') {
		return span{} // known from its first byte, so a chain of references is not read over and over
	}
	return span{start, until(s, start, " \t\r\n\"'`;&|,<>()")}
}

// literal reports whether a value is itself, and not a reference such as $TOKEN.
func literal(value string) bool {
	return strings.Trim(value, "{[") != "" && value != Mask && value[0] != '$' && value[0] != '-' && !strings.Contains(value, "(")
}

func skip(s string, i int, set string) int { return len(s) - len(strings.TrimLeft(s[i:], set)) }

func until(s string, i int, set string) int {
	if n := strings.IndexAny(s[i:], set); n >= 0 {
		return i + n
	}
	return len(s)
}
