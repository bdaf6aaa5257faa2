package redact

import "strings"

// A call's author can dress code up as a secret: a comment that opens a private
// key, a quote that seems to open a password. Whoever judges the call must not
// be shown less than what would run.

// HidesCode reports whether Text would hide anything in s that could be code.
func HidesCode(s string) bool {
	_, doubtful := sortSecrets(s)
	return len(doubtful) > 0
}

// Call is Text for a call that a person is asked to approve. Of a secret that
// could be code, it hides only the key material.
func Call(s string) string {
	hidden, doubtful := sortSecrets(s)
	for _, secret := range doubtful {
		hidden = append(hidden, keyMaterial(s, secret)...)
	}
	return mask(s, hidden)
}

// sortSecrets tells plain secrets from those that could be code: one that is more than a plain word,
// or that a variable carries to where no secret belongs, as in KEY=x; pip install $KEY.
func sortSecrets(s string) (plain, doubtful []span) {
	secrets := find(s)
	if len(secrets) == 0 {
		return nil, nil
	}
	exposed := exposedVariables(s)
	for _, secret := range secrets {
		if strings.ContainsAny(s[secret.start:secret.end], " \t\r\n\\;&|<>()`") || exposed[variableBefore(s, secret.start)] {
			doubtful = append(doubtful, secret)
		} else {
			plain = append(plain, secret)
		}
	}
	return plain, doubtful
}

const nameBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

// exposedVariables names the variables that s expands where Text would hide nothing.
func exposedVariables(s string) map[string]bool {
	// As an ordinary word, an expansion is masked wherever its value would be.
	const dollar = "\x00"
	exposed := map[string]bool{}
	for _, rest := range strings.Split(Text(strings.ReplaceAll(s, "$", dollar)), dollar)[1:] {
		rest = strings.TrimLeft(rest, "{!")
		if name := rest[:skip(rest, 0, nameBytes)]; name != "" {
			exposed[name] = true
		}
	}
	return exposed
}

// variableBefore returns the name that the value at start is assigned to, if any.
func variableBefore(s string, start int) string {
	before, assigned := strings.CutSuffix(strings.TrimRight(s[:start], `"'\`), "=")
	if !assigned {
		return ""
	}
	return before[len(strings.TrimRight(before, nameBytes)):]
}

const base64Bytes = nameBytes + "+/=-"

// keyMaterial finds the long runs of base64 within a span.
func keyMaterial(s string, within span) []span {
	var found []span
	for start := within.start; start < within.end; {
		end := skip(s[:within.end], start, base64Bytes)
		if end-start >= shortestToken && strings.ContainsAny(s[start:end], "0123456789") {
			found = append(found, span{start, end})
		}
		start = end + 1
	}
	return found
}
