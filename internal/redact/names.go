package redact

import (
	"slices"
	"strings"
)

// secretEndings end a word of a name that holds a secret: GITHUB_TOKEN, PGPASSWORD, _authToken.
var secretEndings = []string{
	"token", "secret", "secrets", "password", "passwd", "passphrase", "credential", "credentials",
	"apikey", "accesskey", "secretkey", "privatekey", "authorization", "cookie",
}

// secretWords hold a secret only as whole words: API_KEY, but not KEYBOARD or MONKEY.
var secretWords = []string{"key", "pass", "auth", "pat", "dsn", "jwt", "webhook"}

// locatorWords end the names of things that point to a secret or describe one: SSH_AUTH_SOCK.
var locatorWords = []string{"sock", "file", "path", "dir", "env", "name", "type", "count", "limit", "max"}

// SecretName reports whether a variable, flag, header or field of this name holds a secret.
func SecretName(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) == 0 || slices.Contains(locatorWords, words[len(words)-1]) || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return name == "MYSQL_PWD" || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) ||
			slices.ContainsFunc(secretEndings, func(end string) bool { return strings.HasSuffix(word, end) })
	})
}

// SecretVariable reports whether an environment variable holds a secret, by its
// name or by its value, as DATABASE_URL does when it has a password in it.
func SecretVariable(name, value string) bool {
	return value != "" && (SecretName(name) || len(findShapes(value)) > 0)
}

// AccountVariables hold a person's own login to a code host, a cloud or a model, and not a secret of one project.
// No hint proposes to open one to the jail, and the suite fails a policy that does.
var AccountVariables = []string{
	"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "SSH_AUTH_SOCK", "VAULT_TOKEN",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET", "CLOUDSDK_AUTH_ACCESS_TOKEN",
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY",
}
