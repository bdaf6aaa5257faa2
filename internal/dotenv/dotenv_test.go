package dotenv

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func body(file, template string) string {
	text, _ := StandIn([]byte(file), []byte(template))
	return strings.TrimSuffix(strings.TrimPrefix(text, Header), "\n")
}

func TestPublicValuesStay(t *testing.T) {
	for _, line := range []string{
		"DEBUG=true", "AUTH_ENABLED=False", "export PORT=3000", "DB_PORT='5432'", "EMPTY=", `API_KEY=""`, "NODE_ENV=development",
		"HOST=localhost", "API=http://localhost:8080/api/v2", "DB=postgres://app@127.0.0.1/shop_test?sslmode=disable", "DB=file:./dev.db",
		"AUTH_URL=http://localhost:3000", "VITE_API_URL=https://api.example.com/v1", `NEXT_PUBLIC_TITLE="My # shop"`,
		"VITE_STRIPE_PUBLISHABLE_KEY=pk_live_51Habc123def456ghi789", "PORT=80\nURL=http://localhost:${PORT}/a",
	} {
		if got := body(line, ""); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestOtherValuesKeepOnlyTheirKind(t *testing.T) {
	for file, want := range map[string]string{
		"A=hunter2": "A=" + word, "PIN=4821": "PIN=1000", "PASSWORD=test": "PASSWORD=" + word, "A=a@corp.io": "A=stand-in@example.com",
		"DB=postgres://u:p@db.corp/x":      "DB=postgres://stand-in.invalid/stand-in",
		"DB=redis://:p@localhost:6379":     "DB=redis://localhost:6379/stand-in",
		"A=http://localhost/?t=x":          "A=http://localhost/stand-in",
		"A=http://abc@localhost":           "A=http://localhost/stand-in",
		"VITE_SECRET=abc":                  "VITE_SECRET=" + word,
		"VITE_A=sk-0123456789abcdefghijkl": "VITE_A=" + word,
		"VITE_A=${B:-hunter}":              "VITE_A=" + word,
		"VITE_A=x B=hunter2":               "VITE_A=" + word,
		"A=true#9x":                        "A=" + word,
		"A={\n \"b\": \"c\"\n}\nPORT=1":    "A={}\nPORT=1",
		"PORT = 80 # was hunter2\nA= # b":  "PORT=80\nA=",
		"PORT: 80\nhunter2\nhunter: 2":     "PORT=80",
		"A=\"open\nVITE_A=b\nhunter=2":     "A=" + word + "\nVITE_A=" + word,
	} {
		if got := body(file, ""); got != want {
			t.Errorf("%q became %q, want %q", file, got, want)
		}
	}
}

func TestAPublicPrefixDoesNotShowASecret(t *testing.T) {
	for _, line := range []string{
		"VITE_ADMIN_PW=hunter", "PUBLIC_DBPWD=hunter", "VITE_PIN=4711", "NEXT_PUBLIC_MNEMONIC='one two'", "VITE_PRIVATE_SEED=a",
		"VITE_A=https://a.io/b?sig=c", "VITE_A=user:hunter@tcp(db)/shop", "VITE_A=aB3-x9_Kq2-Zp8_Lm4", "DB_PWD=test",
	} {
		if body(line, "") == line {
			t.Errorf("%s is shown", line)
		}
	}
}

func TestLooksMadeUp(t *testing.T) {
	for file, want := range map[string]bool{
		"A=b\nB='Some words,\\nand 12 more.'\nC=${A}x\nD=http://example.com/a\nPORT=8080\nE=\nF=\"'\"": true,
		"A=hunter2": false, "A=xKqTw": false, "A=48211903": false, "A=pa$$word1": false,
	} {
		if LooksMadeUp([]byte(file)) != want {
			t.Errorf("%q: want %v", file, want)
		}
	}
}

func TestATemplateTestsNoGuess(t *testing.T) {
	template := []byte("KEY='guess'\nOTHER=x\n")
	right, rightExact := StandIn([]byte("KEY=guess"), template)
	wrong, wrongExact := StandIn([]byte("KEY=something"), template)
	if right != Header+"KEY='guess'\n" || right != wrong || rightExact || wrongExact {
		t.Errorf("a right guess gives %q %v, and a wrong one %q %v", right, rightExact, wrong, wrongExact)
	}
}

// encodings are the ways in which people's editors save a text.
var encodings = []func(string) []byte{
	func(s string) []byte { return []byte(s) },
	func(s string) []byte { return []byte("\ufeff" + strings.ReplaceAll(s, "\n", "\r\n")) },
	func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	func(s string) []byte { return inUTF16(s, binary.LittleEndian) },
	func(s string) []byte { return inUTF16(s, binary.BigEndian) },
}

func inUTF16(s string, order binary.ByteOrder) []byte {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+s)))
	return data
}

// secretForms are lines in which each § is a secret.
var secretForms = []string{
	"K_%d=§", "export K_%d='§'", `K_%d="§\"§" # §`, "K_%d=\"§\n§=§\nVITE_A=§\n\"", "K_%d=`§\n§`", "# K_%d=§", "#%d §",
	"K_%d=§\\\n§=§", "K_%d=-----BEGIN KEY-----\n§\n§=\n-----END KEY-----", "K_%d=§\n§==", "K_%d=§\n§=", "K_%d=${A:-§}",
	"K_%d=$§", "K_%d: §", "%d §", "K_%d=https://§:§@§.com/§?a=§", "K_%d=redis://:§@localhost/0", "K_%d=http://localhost/§",
	"K_%d=§://§", "K_%d=§@§.com", "VITE_%d_TOKEN=§", "VITE_%d=https://§@a.com", "VITE_%d=a # §", "PORT_%d=80 K=§", "K_%d=\"§",
	"K_%d='§\\'", "K_%d=\"§\"§", "PORT_%d=80",
}

func TestNoSecretReachesItsStandIn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var form string
		for i := range 1 + random.IntN(8) {
			form += fmt.Sprintf(secretForms[random.IntN(len(secretForms))], i) + "\n"
		}
		// Two files that differ only in their secrets must have one stand-in, which therefore holds no part, length or hash of any.
		var files, standIns [2]string
		for i := range files {
			for files[i] = form; strings.Contains(files[i], "§"); {
				files[i] = strings.Replace(files[i], "§", fmt.Sprintf("q7Z%xx9", random.Uint64()>>random.IntN(32)|1<<28), 1)
			}
			standIns[i], _ = StandIn(encodings[random.IntN(len(encodings))](files[i]), nil)
		}
		if standIns[0] != standIns[1] && files[0] != files[1] || strings.Contains(standIns[0], "q7Z") {
			t.Fatalf("%s\nbecame\n%s\nand its twin\n%s", files[0], standIns[0], standIns[1])
		}
	}
}

func TestProse(t *testing.T) {
	got := Prose([]byte("# Stripe keys, from the dashboard.\n# OLD=x\n# was hunter2\n# the password is swordfish\nA=\"\n# inside\n\"\n"))
	if !slices.Equal(got, []string{"# Stripe keys, from the dashboard."}) {
		t.Errorf("got %q", got)
	}
}

func FuzzStandIn(f *testing.F) {
	for _, form := range secretForms {
		f.Add(strings.ReplaceAll(form, "%d", "1"))
	}
	f.Fuzz(func(t *testing.T, before string) {
		const secret = "q7Zk2mX9vB4nL8wR"
		text, _ := StandIn([]byte(before+"\nAPI_KEY="+secret+"\n"), nil)
		if strings.Contains(text, secret) && !strings.Contains(before, secret) {
			t.Errorf("the secret is in %q", text)
		}
		LooksSecret([]byte(before))
		LooksMadeUp([]byte(before))
		Prose([]byte(before))
	})
}

func TestTestValues(t *testing.T) {
	for line, kept := range map[string]bool{
		"NAME='My shop'": true, "PAGE_SIZE=30": true, "JWT_SECRET=test-secret": true, "DB=postgres://app:postgres@localhost/shop_test": true,
		"JWT_SECRET=hunter": false, "JWT_SECRET=test-9f2": false, "A=xK3qT9": false, "DB=postgres://app:hunter@localhost/shop": false,
		"DB=postgres://app:test@db.corp/shop": false, "DB=postgres://app:test@localhost/shop?token=x": false,
	} {
		if got := len(TestValues([]byte(line))) > 0; got != kept {
			t.Errorf("%s: kept is %v", line, got)
		}
	}
}
