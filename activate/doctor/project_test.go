package doctor

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
)

func TestProjectSaysWhatNeedsAPerson(t *testing.T) {
	e := &exam{Subject: Subject{Home: agy.Home(t.TempDir()), Project: t.TempDir()}, policy: policy.Default()}
	if findings := e.project(); len(findings) > 0 {
		t.Fatalf("an empty project has %v", findings)
	}
	e.policy.Checkpoint.MaxFileMB, e.policy.Confine.Network = 1, "registries"
	for name, contents := range map[string]string{
		".env":      "DATABASE_URL=\"postgres://app:hunter2@localhost:5433/app\"\r\nSITE=http://localhost:3000\r\nREDIS_PORT=6380\r\n",
		"yarn.lock": "  resolved \"https://registry.yarnpkg.com/a.tgz\"\n  resolved \"https://me:hunter2@npm.example.com/b.tgz\"\n",
		"data.bin":  strings.Repeat("x", 2<<20),
	} {
		if err := os.WriteFile(e.Project+"/"+name, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := fmt.Sprint(e.project())
	for _, want := range []string{"loopback_ports = [5433, 6380]", "from npm.example.com,", "holds data.bin"} {
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("want %q, and no secret, in:\n%s", want, got)
		}
	}
}

func TestAPipeInALockFilesPlaceDoesNotHangDoctor(t *testing.T) {
	e := &exam{Subject: Subject{Home: agy.Home(t.TempDir()), Project: t.TempDir()}, policy: policy.Default()}
	if err := syscall.Mkfifo(e.Project+"/yarn.lock", 0o600); err != nil {
		t.Fatal(err)
	}
	if findings := e.sources(); len(findings) > 0 {
		t.Error(findings)
	}
}
