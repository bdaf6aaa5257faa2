package redact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The tokens are made up, and split so that no scanner takes them for real.
const (
	github = "ghp" + "_a1B2c3D4e5F6g7H8i9J0k1L2"
	aws    = "AKIA" + "ABCDEFGH12345678"
)

func TestTextHidesSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"API_KEY=hunter2 make":                             "API_KEY=# make",
		`export DB_PASSWORD="two words"; ls`:               `export DB_PASSWORD="#"; ls`,
		`{"client_secret": "abc", "name": "x"}`:            `{"client_secret": "#", "name": "x"}`,
		"curl -H 'Authorization: Bearer abc.def' x":        "curl -H 'Authorization: Bearer #' x",
		"curl -H 'x-api-key: abc' x":                       "curl -H 'x-api-key: #' x",
		"curl -ume:hunter2 x":                              "curl -ume:# x",
		"mysql -h db -phunter2 -e 'select 1'":              "mysql -h db -p# -e 'select 1'",
		`curl -H "Cookie: a=1; b=2" x`:                     `curl -H "Cookie: #" x`,
		`curl -d "{\"password\":\"abc\"}" x`:               `curl -d "{\"password\":\"#\"}" x`,
		"sshpass -p hunter2 ssh -p 22 x":                   "sshpass -p # ssh -p 22 x",
		"curl 'https://x/?sv=1&sig=abc&X-Amz-Signature=d'": "curl 'https://x/?sv=1&sig=#&X-Amz-Signature=#'",
		"curl -u me:hunter2 x":                             "curl -u me:# x",
		"tool --token abc --verbose":                       "tool --token # --verbose",
		"tool --password=abc":                              "tool --password=#",
		"psql postgres://me:hunter2@db/x":                  "psql postgres://me:#@db/x",
		"git clone https://" + github + "@github.com/x":    "git clone https://#@github.com/x",
		"echo " + aws:                                      "echo #",
		"curl 'https://x/?a=1&access_token=abc&b=2'":       "curl 'https://x/?a=1&access_token=#&b=2'",
		"//registry.example.com/:_authToken=abc":           "//registry.example.com/:_authToken=#",
		"-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END":   "-----BEGIN#-----END",
		`TOKEN="a$(rm -rf x)"`:                             `TOKEN="#(rm -rf x)"`,
	} {
		if got := strings.ReplaceAll(Text(text), Mask, "#"); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTextKeepsTheRest(t *testing.T) {
	for _, text := range []string{
		"pip install a --no-auth b", `{"key":{"a":1}}`, "mkdir -pv a", "mysql -p db",
		"git push -u origin main", "TOKEN=$GITHUB_TOKEN make", "TOKEN= rm x", "sort --key=2 file.txt", "KEYBOARD=us MONKEY=1",
		"SSH_AUTH_SOCK=/run/agent", "https://example.com:8080/a@b", "ssh://git@example.com/x", "npm_config_registry_mirror",
		"-----BEGIN CERTIFICATE-----", "_authToken=${NPM_TOKEN}", "max_tokens=5", "save-exact=true", `{"auth": {"type": "oauth"}}`, "cat task-runner-configuration.md",
	} {
		if got := Text(text); got != text || Contains(text) {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestSecretVariable(t *testing.T) {
	for pair, want := range map[string]bool{
		"GITHUB_TOKEN=x": true, "PGPASSWORD=x": true, "AWS_SECRET_ACCESS_KEY=x": true, "STRIPE_KEY=x": true, "MYSQL_PWD=x": true,
		"DATABASE_URL=postgres://u:p@h/d": true, "ANYTHING=" + github: true, "ANTIGRAVITY_CSRF_TOKEN=x": true,
		"GITHUB_TOKEN=": false, "PATH=/bin": false, "PWD=/a": false, "GIT_AUTHOR_NAME=x": false, "XAUTHORITY=/a": false,
		"DATABASE_URL=postgres://h/d": false, "TOKENIZERS_PARALLELISM=false": false, "GIT_CONFIG_KEY_0=user.name": false,
	} {
		name, value, _ := strings.Cut(pair, "=")
		if got := SecretVariable(name, value); got != want {
			t.Errorf("SecretVariable(%s) = %v", pair, got)
		}
	}
}

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	if got, want := Line("a\n\x1b[2J\u202eé\u009b"), `a\n\x1b[2J\u202eé\u009b`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCutNeverShowsHalfASecret(t *testing.T) {
	if got := Cut("echo "+github+" "+strings.Repeat("x", 9000), 12); got != "echo [redact…" {
		t.Errorf("got %q", got)
	}
}

func FuzzBrief(f *testing.F) {
	f.Add("TOKEN=a --token 'b' -u c:d https://e:f@g -----BEGIN PRIVATE KEY\x1b", 20)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		if !HidesCode(text) && Call(text) != Text(text) {
			t.Errorf("Call(%q) = %q", text, Call(text))
		}
		got := Brief(text+" "+github, max(limit, 0)%500)
		if !utf8.ValidString(got) || strings.ContainsAny(got, "\n\r\x1b") || strings.Count(got, github) > strings.Count(text, github) {
			t.Errorf("Brief(%q) = %q", text, got)
		}
	})
}

func TestLeaks(t *testing.T) {
	for text, want := range map[string]bool{
		"t = 'ghp_" + strings.Repeat("a1", 18) + "'": true,
		"AWS_SECRET_ACCESS_KEY=q8Zr/4mPx2Lw9Tb+Yc1N": true,
		"postgres://app:hunter2@db/app":              true,
		"token = response.access_token2":             false,
		`{key: "name", password: "secret"}`:          false,
		`"js-tokens": "^4.0.0"`:                      false,
	} {
		if Leaks(text) != want {
			t.Errorf("Leaks(%q) = %v", text, !want)
		}
	}
}
