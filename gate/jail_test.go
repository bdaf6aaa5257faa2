package gate

import (
	"os"
	"strings"
	"testing"

	"agy-auto/gate/confine"
)

func TestAnApprovedPathIsMadeAsWhatTheCommandNeeds(t *testing.T) {
	for command, directory := range map[string]bool{
		"mkdir -p ~/new": true, "tar xf a.tar -C ~/new": true, "git clone https://example.com/a ~/new": true,
		"git init ~/new": true, "install -d ~/new": true,
		"echo >~/new": false, "cp -r src ~/new": false,
	} {
		f := newFixture(t)
		f.approve(f.judge(command + " && make"))
		v := f.judge(command + " && make")
		if !strings.Contains(v.Rewrite, f.expand("--write={HOME}/new")) || strings.Contains(v.Rewrite, f.expand("--directory={HOME}/new")) != directory {
			t.Errorf("%s: got %+v", command, v)
		}
	}
}

func TestRunningCommandsHearOfAnApprovedWrite(t *testing.T) {
	f := newFixture(t)
	announced := func() int {
		entries, _ := os.ReadDir(confine.CacheDir(f.Home) + "/approved")
		return len(entries)
	}
	if f.approve(f.judge("echo >AGENTS.md")); announced() != 0 {
		t.Error("announced before the approval was used")
	}
	if v := f.judge("echo >AGENTS.md"); !v.Allow || announced() != 1 {
		t.Errorf("%d announced: %+v", announced(), v)
	}
}
