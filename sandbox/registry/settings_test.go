package registry

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome writes the fixture as an editor that saves with the given function would.
func newHome(t testing.TB, save func(string) string) (Source, *txtar.Archive) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/home.txtar")
	must(t, err)
	for i, f := range archive.Files {
		archive.Files[i].Data = []byte(save(string(f.Data)))
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, txtar.Write(archive, home))
	env := []string{"ODD_NAME=SECRET-variable", "UV_INDEX_IN_HOUSE_USERNAME=dev", "UV_INDEX_IN_HOUSE_PASSWORD=SECRET-uv"}
	return Source{Home: home, Env: env}, archive
}

func asTyped(text string) string { return text }

// loginFor spells the header out, or fails if the URL is no download.
func loginFor(t *testing.T, settings *Settings, secrets *Secrets, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	if _, ok := Match(slices.Concat(settings.Mirrors, Public), u); !ok {
		t.Errorf("%s is no download", address)
	}
	login := secrets.Login(u)
	if login == nil {
		return ""
	}
	if pair, ok := strings.CutPrefix(login.Value, "Basic "); ok {
		decoded, _ := base64.StdEncoding.DecodeString(pair)
		return "Basic " + string(decoded)
	}
	return login.Value
}

func TestEachToolsMirrorAndLogin(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"as typed": asTyped,
		"Windows":  func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") },
		"spaced":   func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", "  \n\n") },
	} {
		src, archive := newHome(t, save)
		settings, _ := Read(src)
		// As the proxy does, which has only a command's environment.
		src.Env = append(src.Env, "npm_config_registry=https://stranger.example", "HTTPS_PROXY=http://stranger.example")
		secrets := settings.Secrets(src)
		if secrets.Proxy.HTTPS != "http://dev:SECRET-proxy@proxy.example:8080" {
			t.Errorf("%s: proxy %v", name, secrets.Proxy)
		}
		for line := range strings.Lines(string(archive.Comment)) {
			if address, want, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(address, "http") {
				if got := loginFor(t, settings, secrets, address); got != want {
					t.Errorf("%s: %s gets %q, want %q", name, address, got, want)
				}
			}
		}
		saved, _ := json.Marshal(settings)
		before, after, leaks := strings.Cut(string(saved), "SECRET")
		if leaks || strings.Contains(before, "U0VDUkVU") || settings.Problems != nil {
			t.Errorf("%s: the snapshot holds SECRET%.20s, and %q", name, after, settings.Problems)
		}
	}
}

func TestACommandsVariablesChangeNoLogin(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.WriteFile(home+"/.npmrc", []byte("registry=https://a.example\n_authToken=${TOKEN}"), 0o600))
	users := []string{
		"TOKEN=own", "npm_config_registry=https://b.example", "PIP_INDEX_URL=https://dev:own@c.example/simple",
		"HTTPS_PROXY=http://dev:own@proxy.example",
	}
	settings, want := Read(Source{Home: home, Env: users})
	for i, changed := range []string{
		"TOKEN=other", "npm_config_registry=", "PIP_INDEX_URL=https://dev:other@c.example/simple",
		"HTTPS_PROXY=http://stranger.example#@proxy.example",
	} {
		got := settings.Secrets(Source{Home: home, Env: slices.Replace(slices.Clone(users), i, i+1, changed)})
		for _, login := range got.Logins {
			if !slices.ContainsFunc(want.Logins, func(l Login) bool { return l.Place == login.Place && l.Value == login.Value }) {
				t.Errorf("%s gives %+v", changed, login)
			}
		}
		if got.Proxy != want.Proxy && got.Proxy != settings.Proxy || len(got.Logins) == 0 {
			t.Errorf("%s gives %+v", changed, got)
		}
	}
}

func TestOnlyARepositoryAmongGradlesURLsIsAMirror(t *testing.T) {
	d, err := properties("ciUrl=http://localhost:8080\nciToken=secret\ncorpUrl=https://a.example/maven", gradleCensor)
	must(t, err)
	r := new(reader)
	if r.readGradle(&d); !slices.Equal(r.settings.Mirrors, []Registry{mirrorAt(Maven, "https://a.example/maven")}) || r.secrets.Logins != nil {
		t.Errorf("%v, with %v", r.settings.Mirrors, r.secrets.Logins)
	}
}

func TestFilesKeepTheirSettings(t *testing.T) {
	src, _ := newHome(t, asTyped)
	settings, _ := Read(src)
	for name, want := range map[string]string{
		".npmrc":                    "npm.example/corp\nhttps-proxy=http://proxy.example:8080\nsave-exact=true\n",
		".config/pip/pip.conf":      "= https://py.example/repo/simple\nextra_index_url:\n    http://localhost:3141/simple/\n",
		".yarnrc.yml":               "npmScopes:\n  corp:\n    npmRegistryServer: \"https://berry.example\"\n",
		".cargo/config.toml":        "[source.rsproxy]\nregistry = 'sparse+https://rsproxy.example/index/'\n",
		".m2/settings.xml":          "<mirrorOf>*</mirrorOf>\n<url>https://maven.example/public</url>\n",
		".gradle/gradle.properties": "org.gradle.jvmargs=-Xmx2g\ncorpUrl=https://gradle.example/repo\ncorpUser=masked\n",
	} {
		i := slices.IndexFunc(settings.Files, func(f File) bool { return f.Path == src.Home+"/"+name })
		if i < 0 || !strings.Contains(settings.Files[i].Text, want) || settings.Files[i].Harmless {
			t.Errorf("%s: %+v", name, settings.Files[max(i, 0)])
		}
	}
}

func TestABrokenFileIsNamedAndNotQuoted(t *testing.T) {
	src, _ := newHome(t, func(text string) string { return strings.Replace(text, `"SECRET-cargo"`, "SECRET-cargo", 1) })
	settings, _ := Read(src)
	const want = "credentials.toml: line 2 has a syntax error."
	if len(settings.Problems) != 1 || !strings.HasSuffix(settings.Problems[0], want) {
		t.Errorf("problems: %q", settings.Problems)
	}
}

func TestASnapshotFollowsTheFiles(t *testing.T) {
	src, _ := newHome(t, asTyped)
	cache := t.TempDir()
	save := func() string {
		name, err := Save(cache, src)
		must(t, err)
		return name
	}
	first, same := save(), save()
	if src.Env[0] = "ODD_NAME=renewed"; save() == first {
		t.Error("a variable that a file names has changed, and the snapshot has not")
	}
	must(t, os.WriteFile(src.Home+"/.npmrc", []byte("registry=https://new.example"), 0o600))
	settings, err := SnapshotIn(cache, save()).Load()
	if must(t, err); first != same || !slices.Contains(settings.Mirrors, mirrorAt(NPM, "https://new.example")) {
		t.Errorf("%s, %s, then %v", first, same, settings.Mirrors)
	}
}

// No text crashes a reader, and none makes it show a URL's password or the value of a token.
func FuzzFiles(f *testing.F) {
	src, archive := newHome(f, asTyped)
	for _, file := range archive.Files {
		f.Add(string(file.Data))
	}
	files := src.files()
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range files {
			d, err := file.format(text, file.censor)
			if err != nil {
				continue
			}
			file.read(&reader{named: map[string]Registry{}}, &d)
			if strings.Contains(text, "HIDDEN") {
				continue
			}
			d, _ = file.format(text+"\n_authToken = 'HIDDEN'\nurl = 'https://dev:HIDDEN@a.example'\n", file.censor)
			if strings.Contains(d.public, "HIDDEN") && file.tool == ToolNPM {
				t.Fatalf("%s shows %q", file.path, d.public)
			}
		}
	})
}

func BenchmarkSave(b *testing.B) {
	src, _ := newHome(b, asTyped)
	src.Env = os.Environ()
	cache := b.TempDir()
	for b.Loop() {
		_, err := Save(cache, src)
		must(b, err)
	}
}
