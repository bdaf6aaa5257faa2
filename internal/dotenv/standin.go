package dotenv

import (
	"net/url"
	"os"
	"slices"
	"strings"
)

// Header starts every stand-in, so that a copy of one says what it is.
const Header = "# A stand-in made by agy-auto, not the real file: possible secrets are replaced, and comments left out.\n"

// word is long enough for validators that want 32 characters of a key.
const word = "stand-in-for-a-value-that-the-jail-hides"

// schemes are those that a stand-in keeps. Any other may be the start of a password.
var schemes = []string{
	"http", "https", "ws", "wss", "postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg2", "postgresql+asyncpg",
	"mysql", "mysql2", "mysql+pymysql", "mariadb", "sqlserver", "redis", "rediss", "mongodb", "mongodb+srv", "amqp", "amqps",
	"smtp", "smtps", "nats", "grpc", "s3", "libsql", "file", "sqlite",
}

// StandIn returns a file with the keys of data, or data itself if that is plainly public throughout.
//
// A key whose value is not gets the one that the template has for it, if any. That value is never compared with the real one:
// whoever can write a template could otherwise test guesses. So a .env that equals its template keeps all its values.
func StandIn(data, template []byte) (text string, exact bool) {
	examples, shown := map[string]entry{}, map[string]string{}
	entries, _ := parse(decode(template))
	for _, e := range entries {
		examples[e.key] = e
	}
	out := []byte(Header)
	entries, _ = parse(decode(data))
	exact = true
	for _, e := range entries {
		value := expand(e, shown)
		if e.doubtful || !isPublic(e.key, value) {
			e.value, e.quote = imitate(value), ""
			if example := examples[e.key]; example.value != "" && !example.doubtful {
				e.value, e.quote = example.value, example.quote
			}
			value, exact = e.value, false
		}
		if shown[e.key] = value; e.exported {
			out = append(out, "export "...)
		}
		out = append(out, e.key+"="+e.quote+e.value+e.quote+"\n"...)
	}
	if exact && slices.Equal(strings.Fields(string(out[len(Header):])), strings.Fields(string(data))) {
		return string(data), true
	}
	return string(out), false
}

// expand fills in references to earlier keys, with what the stand-in shows of those. Any other leaves a dollar sign.
func expand(e entry, shown map[string]string) string {
	const longest = 4096 // References can double a value on every line.
	malformed := strings.Contains(e.value, "${}") || strings.Count(e.value, "${") > strings.Count(e.value, "}")
	if e.quote == "'" || len(e.value) > longest || malformed {
		return e.value
	}
	return os.Expand(e.value, func(name string) string {
		if value, ok := shown[name]; ok && len(value) <= longest/strings.Count(e.value, "$") {
			return value
		}
		return "$"
	})
}

// imitate returns a value of the same kind, which tells nothing else of the real one.
func imitate(value string) string {
	scheme, _, isURL := strings.Cut(value, "://")
	name, domain, _ := strings.Cut(value, "@")
	switch {
	case isURL:
		host := "stand-in.invalid"
		if u, err := url.Parse(value); err == nil && slices.Contains(localHosts, u.Hostname()) && (u.Port() == "" || isPort(u.Port())) {
			host = u.Host
		}
		if !slices.Contains(schemes, scheme) {
			scheme = "https"
		}
		return scheme + "://" + host + "/stand-in"
	case strings.ContainsAny(value, digits) && only(strings.TrimPrefix(value, "-"), digits+".") && strings.Count(value, ".") < 2:
		return "1000"
	case name != "" && strings.Contains(domain, ".") && only(domain, lower+digits+".-"):
		return "stand-in@example.com"
	case strings.HasPrefix(value, "{"):
		return "{}"
	case strings.HasPrefix(value, "["):
		return "[]"
	}
	return word
}
