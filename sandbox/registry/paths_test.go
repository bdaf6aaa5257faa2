package registry

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
)

func mirrorAt(kind Kind, address string) Registry {
	place, _ := ParsePlace(address)
	return Registry{kind, place}
}

var testRegistries = append(slices.Clone(Public),
	mirrorAt(NPM, "https://corp.example/api/npm/all"), mirrorAt(PyPI, "http://corp.example:3141/team/dev/+simple/"),
	mirrorAt(Tarballs, "https://forge.example/"), mirrorAt(FindLinks, "https://corp.example/wheels"),
	mirrorAt(PyPI, "https://cloud.example/corp/repo/simple"), mirrorAt(PyPI, "https://torch.example/whl/cpu"),
	mirrorAt(PyPI, "https://azure.example/corp/_packaging/feed/pypi/simple/"))

var downloads = strings.Fields(`
	https://torch.example/whl/a-1.whl https://azure.example/corp/1f/_packaging/2e/pypi/download/a/1/a-1.whl
	https://repo.yarnpkg.com/4.5.0/packages/yarnpkg-cli/bin/yarn.js
	https://registry.npmjs.org/left-pad https://registry.npmjs.org/@types%2fnode https://registry.npmjs.org/pnpm/10.1.0
	https://registry.npmjs.org/@types/node/-/node-20.1.0.tgz https://registry.npmjs.org/-/npm/v1/keys
	https://corp.example/api/npm/all/@a/b/-/@a/b-1.0.0.tgz
	https://forge.example/api/v4/projects/7/packages/npm/a/-/a-1.0.0.tgz https://pypi.org/simple/six/
	https://pypi.org/pypi/six/1.16.0/json https://corp.example/wheels/ https://corp.example/wheels/a-1-py3-none-any.whl
	https://files.pythonhosted.org/packages/d9/5a/e7c3/six-1.16.0-py2.py3-none-any.whl.metadata
	http://corp.example:3141/team/dev/+simple/six/ http://corp.example:3141/root/pypi/+f/1e6/1c37/six-1.16.0.tar.gz
	https://proxy.golang.org/github.com/!burnt!sushi/toml/@v/v1.0.0+incompatible.zip
	https://proxy.golang.org/rsc.io/quote/@latest https://proxy.golang.org/sumdb/sum.golang.org/supported
	https://sum.golang.org/tile/8/0/x123/456.p/7 https://sum.golang.org/lookup/rsc.io/quote@v1.5.2
	https://index.crates.io/config.json https://index.crates.io/3/s/syn https://index.crates.io/it/oa/itoa
	https://static.crates.io/crates/itoa/1.0.0/download
	https://repo.maven.apache.org/maven2/junit/junit/4.13.2/junit-4.13.2.jar.sha1
	https://services.gradle.org/distributions/gradle-8.5-bin.zip https://index.rubygems.org/info/rake
	https://rubygems.org/gems/rake-13.0.6.gem https://rubygems.org/versions
	https://repo1.maven.org/maven2/org/maven-metadata.xml.sha1`)

var others = append(strings.Fields(`
	https://cloud.example/stranger/repo/packages/a.whl https://cloud.example/stranger/repo/+f/a.whl
	https://azure.example/stranger/_packaging/feed/pypi/download/a/1/a-1.whl
	https://forge.example/go/sumdb/sum.golang.org/lookup/stranger.example/-/a@v1.0.0-a.tgz
	https://registry.npmjs.org/ https://registry.npmjs.org/-/whoami https://registry.npmjs.org/-/npm/v1/tokens
	https://registry.npmjs.org/-/v1/search https://registry.npmjs.org/a/-rev/1 https://registry.npmjs.org/@a
	http://registry.npmjs.org/left-pad https://registry.npmjs.org:8443/left-pad https://registry.npmjs.org.example/left-pad
	https://registry.npmjs.org@stranger.example/left-pad https://corp.example/api/npm/all-secret/a
	https://corp.example/api/npm/all/../secret https://corp.example/api/npm/all/%2e%2e/-/a.tgz
	https://corp.example/api/npm/all/..;/-/a.tgz https://corp.example/api/npm/all/%252e%252e
	https://corp.example/api/npm/all//a https://corp.example/api/npm/all/a%3Fb https://corp.example/api/npm/all/a%0d%0aHost:b
	https://forge.example/user/repo https://pypi.org/simple/ https://pypi.org/account/login/
	http://corp.example:3141/backups/all.zip https://proxy.golang.org/a.example/b
	https://proxy.golang.org/a.example/@v/x/@v/list https://sum.golang.org/tile/secret https://index.crates.io/aa/bb/itoa
	https://rubygems.org/api/v1/api_key https://dl.google.com/chrome.zip https://maven.google.com/job/a/config.xml
	https://maven.google.com/go/a.example/a/@v/a-1.zip`),
	"https://registry.npmjs.org/"+strings.Repeat("a", maxSegment+1),
	"https://repo1.maven.org/maven2/"+strings.Repeat("a/", maxDepth)+"a.jar")

func TestMatch(t *testing.T) {
	for _, address := range slices.Concat(downloads, others) {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		d, ok := Match(testRegistries, u)
		if ok != slices.Contains(downloads, address) || ok && d.URL.Path != u.Path {
			t.Errorf("%s: %v, as %v", address, ok, d.URL)
		}
	}
}

// What goes out is a plain path on a registry's server, and is judged the same when it is read again.
func FuzzMatch(f *testing.F) {
	for _, address := range slices.Concat(downloads, others) {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		u, err := url.Parse(address)
		if err != nil {
			return
		}
		d, ok := Match(testRegistries, u)
		if !ok {
			return
		}
		sent, err := url.Parse(d.URL.String())
		if err != nil || sent.User != nil || sent.RawQuery+sent.Fragment != "" || !d.SameOrigin(Origin(sent)) ||
			path.Clean(sent.Path) != strings.TrimSuffix(sent.Path, "/") || strings.ContainsAny(sent.Path, "%\\;?# \r\n") {
			t.Fatalf("%q goes out as %q", address, d.URL)
		}
		if again, ok := Match(testRegistries, sent); !ok || again.Module != d.Module || again.URL.String() != d.URL.String() {
			t.Fatalf("%q goes out as %q, which is read as %+v", address, d.URL, again)
		}
		if isGo := d.Kind == GoProxy || d.Kind == GoSumDB; isGo && strings.Contains(sent.Path, "@") && d.Module == "" &&
			!strings.HasPrefix(sent.Path, "/sumdb/") {
			t.Fatalf("%q names a module that is not judged", address)
		}
	})
}

func TestModules(t *testing.T) {
	s := Settings{
		PrivateModules: []string{"*.corp.example", "git.example/team", "*"},
		Mirrors:        []Registry{mirrorAt(GoProxy, "https://go.example")},
	}
	for module, want := range map[string]bool{
		"git.corp.example/a": true, "git.example/team/a": true, "go.example/a": true, "github.com/a/b": true,
		"git.example/other": false, "stranger.example/git.corp.example": false, "github.com.example/a": false,
	} {
		if got := s.OwnModule(module) || OnKnownHost(module); got != want {
			t.Errorf("%s: %v", module, got)
		}
	}
	got := NamedModules("module a\r\ngo 1.26\r\nrequire (\r\n\t\"b.example/b\" v1.0.0 // c.example v1\r\n)\r\n" +
		"replace d => e.example/e v0.1.0")
	if !slices.Equal(got, []string{"b.example/b", "e.example/e"}) {
		t.Errorf("named %q", got)
	}
}
