package install

import (
	"os"
	"strings"
	"testing"
)

func assertHolds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestNoPolicyOfTheUsersIsLost(t *testing.T) {
	s := newStore(t)
	path := s.Home.PolicyFile()
	write(t, path+".before-install", "# long ago\n")
	write(t, path, "# first\n")
	apply(s.Install(testBuild("one", "# bundled\n"), current))
	write(t, path, "# edited\n")
	apply(s.Install(testBuild("two", "# bundled again\n"), current))
	apply(s.Uninstall())
	assertHolds(t, path, "# edited\n")
	assertHolds(t, path+".before-install", "# long ago\n")
	assertHolds(t, path+".before-install.2", "# first\n")
}

func TestHooksMovedIntoDotfilesAfterTheInstall(t *testing.T) {
	global := Options{Placement: Placement{Global: true}, AgyVersion: current.AgyVersion}
	for before, want := range map[string]string{othersHooks: othersHooks, "": "{}\n"} {
		for _, again := range []bool{false, true} {
			s := newStore(t)
			hooks, moved := s.Home.ConfigDir()+"/hooks.json", s.Home.Join("dotfiles.json")
			if before == "" {
				must(0, os.Remove(hooks))
			}
			apply(s.Install(testBuild("one", ""), global))
			must(0, os.Rename(hooks, moved))
			must(0, os.Symlink(moved, hooks))
			if again {
				apply(s.Install(testBuild("two", ""), global))
				guard(t, s)
			}
			apply(s.Uninstall())
			assertHolds(t, hooks, want)
			assertHolds(t, moved, want)
		}
	}
}

func TestUninstallLeavesNoHookInARenamedProject(t *testing.T) {
	mirror := Options{Placement: Placement{Mirror: true}, AgyVersion: current.AgyVersion}
	for _, again := range []bool{false, true} {
		s := newStore(t)
		apply(s.Install(testBuild("one", ""), mirror))
		must(0, os.Rename(s.Home.Join("Workspace/app"), s.Home.Join("Workspace/renamed")))
		if again {
			apply(s.Install(testBuild("one", ""), mirror))
		}
		apply(s.Uninstall())
		for path, content := range snapshot(s) {
			if strings.Contains(content, "/current/") {
				t.Errorf("%s still holds the hook", path)
			}
		}
	}
}

func TestBrokenFileWithoutTheHookDoesNotStopUninstall(t *testing.T) {
	s := newStore(t)
	apply(s.Install(testBuild("one", ""), Options{Placement: Placement{Global: true}}))
	hooks := s.Home.ConfigDir() + "/hooks.json"
	write(t, hooks, "{oops")
	apply(s.Uninstall())
	assertHolds(t, hooks, "{oops")
}
