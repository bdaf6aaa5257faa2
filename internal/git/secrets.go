package git

import (
	"errors"
	"slices"
	"strings"

	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// secretSigns mark the text that is worth searching for a token that has no shape of its own.
var secretSigns = [...]string{"://", "pass", "token", "secret", "apikey", "oauth"}

// HoldsSecret reports whether a setting has a token in its value or, as url.ADDRESS.insteadOf may, in its key.
func (s Setting) HoldsSecret() bool {
	subsection, _ := s.Key.Subsection()
	return s.censoredValue() != s.Value || censorLine(subsection) != subsection
}

func (s Setting) censoredValue() string {
	if s.Implicit {
		return s.Value
	}
	lead := s.Key.Name() + " = "
	value, ok := strings.CutPrefix(censorLine(lead+s.Value), lead)
	if isBareToken := value == s.Value && !s.Key.Is(Public) && redact.SecretVariable("", value); !ok || isBareToken {
		return redact.Mask
	}
	return value
}

// censorLine masks the tokens in any line, which need not be a setting.
func censorLine(line string) string {
	name, value, _ := strings.Cut(line, "=")
	if key := NewKey("." + strings.Trim(name, " \t#;")); key.Is(Secret) && strings.TrimSpace(value) != "" {
		return name + "= " + redact.Mask + line[len(strings.TrimRight(line, "\r\n")):]
	}
	lower := strings.ToLower(line)
	if slices.ContainsFunc(secretSigns[:], func(sign string) bool { return strings.Contains(lower, sign) }) {
		return redact.Addresses(line)
	}
	return line
}

// Censor returns the text of a configuration file without its secrets, such as the token
// that a clone from a URL with a password, or a checkout in CI, leaves there.
func Censor(config string) string {
	// Values come first, as git reads them: quotes and continued lines can cut a token in two.
	settings, _ := Parse(config) // What follows an error is still censored line by line.
	var values, shown strings.Builder
	done := 0
	for _, s := range settings {
		if value := s.censoredValue(); value != s.Value {
			values.WriteString(config[done:s.start] + " " + quote(value))
			done = s.end
		}
	}
	values.WriteString(config[done:])
	for line := range strings.Lines(values.String()) {
		shown.WriteString(censorLine(line))
	}
	return shown.String()
}

// CensorFile returns a configuration file's text without its secrets, and whether it may hold any.
// One that cannot be opened shows nothing; one that is too large to read may hold anything.
func CensorFile(name string) (shown string, secret bool) {
	config, err := readFile(name)
	shown = Censor(config)
	return shown, shown != config || errors.Is(err, text.ErrTooLarge)
}
