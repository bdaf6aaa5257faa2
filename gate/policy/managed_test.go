package policy

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"agy-auto/internal/agy"
	"agy-auto/internal/managed"
)

func layered(t *testing.T, managedText, user string) *Policy {
	t.Helper()
	p := Default()
	if err := p.Lay("m", ManagedLayer, []byte(managedText)); err != nil {
		t.Fatal(err)
	}
	if err := p.Lay("u", UserLayer, []byte(user)); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestLocks(t *testing.T) {
	for _, c := range []struct {
		managed, user string
		ignored       bool
	}{
		{"", "mode = 'dry-run'", true},
		{"mode = 'dry-run'", "mode = 'enforce'", false},
		{"", "confine.network = 'all'", false},
		{"confine.network = 'downloads'", "confine.network = 'all'", true},
		{"confine.network = 'downloads'", "confine.network = 'none'", false},
		{"confine.network = 'downloads'", "fast_allow.allowed_domains = ['a.example']", true},
		{"confine.network = 'none'\nmanaged.unlock = ['confine']", "confine.network = 'all'", false},
		{"managed.unlock = ['confine']", "confine.backend = 'none'", true},
		{"managed.unlock = ['confine.backend']", "confine.backend = 'none'", false},
		{"fast_allow.allowed_domains = ['a.example']", "fast_allow.allowed_domains = ['b.example']", false},
		{"fast_allow.allowed_domains = ['a.example']\nmanaged.lock = ['*']", "fast_allow.allowed_domains = ['a.example']", false},
		{"managed.lock = ['fast_allow.allowed_domains']", "rules.off = ['network-fetch']", true},
		{"managed.lock = ['*']", "hard_deny.commands = ['make']", false},
		{"managed.lock = ['*']", "rules.off = ['signal']", true},
		{"managed = {lock = ['*'], unlock = ['tools']}", "tools.allow = ['mcp_a_*']", false},
		{"managed = {lock = ['tools.allow'], unlock = ['tools']}", "tools.allow = ['mcp_a_*']", true},
		{"managed.unlock = ['rules.off']", "rules.off = ['publish']", true},
		{"managed.lock = ['workspace.roots']", "workspace.roots = ['~/src']", true},
		{"managed.lock = ['confine.write']", "workspace.scratch = ['~/tmp']", true},
		{"classifier.thresholds.safe = 0.9", "classifier.endpoint = 'http://localhost:1'", true},
		{"audit.dir = '/var/log/a'", "audit.dir = ''", true},
		{"audit.dir = '/var/log/a'", "audit.max_mb = 1", true},
		{"audit.dir = '/var/log/a'", "audit.max_mb = 500", false},
	} {
		p := layered(t, c.managed, c.user)
		last := p.Settings[len(p.Settings)-1]
		if last.Ignored != c.ignored || c.ignored && !reflect.DeepEqual(p.Values(), layered(t, c.managed, "").Values()) {
			t.Errorf("%q under %q: %+v, %v", c.user, c.managed, last, p.Values())
		}
	}
}

func TestLockedTogetherNamesKeys(t *testing.T) {
	for _, group := range lockedTogether {
		for name := range strings.FieldsSeq(group.with + " " + group.also) {
			if id, isRule := SwitchedRule(name); checkLockName(name) != nil || isRule && !slices.Contains(personalRules, id) {
				t.Errorf("%s is no key and no personal rule", name)
			}
		}
	}
}

func TestASecondManagedLayerIsBoundByTheFirst(t *testing.T) {
	p := layered(t, "confine.network = 'none'\nmanaged.builds = ['"+strings.Repeat("A", 64)+"']", "")
	second := "mode = 'dry-run'\nconfine.network = 'all'\n[managed]\nunlock = ['*', 'mode']\nbuilds = ['" +
		strings.Repeat("a", 64) + "', '" + strings.Repeat("b", 64) + "']"
	if err := p.Lay("second", ManagedLayer, []byte(second)); err != nil {
		t.Fatal(err)
	}
	if p.Mode != Enforce || p.Confine.Network != "none" || !p.Managed.locks("mode") {
		t.Errorf("got %v", p.Values())
	}
	if p.Managed.Accepts(strings.Repeat("a", 64)) != nil || p.Managed.Accepts(strings.Repeat("b", 64)) == nil {
		t.Error("the second layer has changed what is pinned")
	}
}

func TestManagedErrors(t *testing.T) {
	for _, c := range []struct {
		layer      Layer
		text, want string
	}{
		{UserLayer, "managed.lock = ['mode']", "--managed FILE"},
		{AlwaysLayer, "mode = 'dry-run'", "move mode to policy.toml"},
		{ManagedLayer, "[managed]\nlocks = ['mode']", "f:2: unknown key managed.locks; did you mean managed.lock?"},
		{ManagedLayer, "managed.lock = ['confine.*']", `did you mean "confine`},
		{ManagedLayer, "managed = {lock = ['mode'], unlock = ['mode']}", "both"},
		{ManagedLayer, "managed.builds = ['abc123']", "64 hexadecimal"},
		{ManagedLayer, "managed.builds = []", "is empty"},
	} {
		if err := Default().Lay("f", c.layer, []byte(c.text)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAnotherHomeMovesNothing(t *testing.T) {
	own, _ := filepath.EvalSymlinks(t.TempDir())
	where := Where{Home: agy.Home(t.TempDir())}
	for dir, want := range map[string]string{"/var/log/a": "/var/log/a/zoe", "~/log": own + "/log"} {
		p := Default()
		text := "paths.credential = ['~/vault']\nworkspace.scratch = ['~/tmp']\n" +
			"hard_deny.commands = ['rm ~/a']\naudit.dir = '" + dir + "'"
		if err := p.layMachineFile([]byte(text), where.Home, managed.Account{Name: "zoe", Home: own}); err != nil {
			t.Fatal(err)
		}
		if err := p.Lay("u", UserLayer, []byte("workspace.scratch = ['"+own+"/.bashrc']\nworkspace.shared = ['"+own+"/.netrc']")); err != nil {
			t.Fatal(err)
		}
		s := p.Scope(where)
		for _, file := range []string{own + "/vault/key", own + "/.ssh/config", own + "/.netrc", where.Home.Join("vault")} {
			if !found(s.Credential(file)) {
				t.Errorf("%s is open", file)
			}
		}
		if found(s.Scratch(own+"/.bashrc")) || found(s.Scratch(where.Home.Join("tmp/x"))) || !found(s.Scratch(own+"/tmp/x")) {
			t.Errorf("scratch is %v", p.Workspace.Scratch)
		}
		if !s.Names(p.HardDeny.Commands[0], []string{"rm", own + "/a"}) {
			t.Error("~ in a command is not the account's home")
		}
		if s.AuditDir() != want {
			t.Errorf("the log is in %s, want %s", s.AuditDir(), want)
		}
	}
}

func TestNoLaterLayerShowsAJailAgysState(t *testing.T) {
	where := newWhere(t)
	s := layered(t, "", "").Scope(where)
	for rel, sealed := range map[string]bool{"antigravity-cli": true, "config/agy-auto/state": true, "config/skills": false} {
		if s.Locked.read(where.Home.Join(".gemini/"+rel)) != sealed {
			t.Errorf("%s: want sealed %v", rel, sealed)
		}
	}
}
