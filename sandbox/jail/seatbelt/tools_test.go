package seatbelt

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"agy-auto/sandbox/jail/spec"
)

func TestAdaptedTools(t *testing.T) {
	users, dir, temp := t.TempDir(), t.TempDir(), t.TempDir()
	req := &spec.Request{Env: []string{"PATH=" + users + ":/usr/bin:/bin", "TMPDIR=" + temp, "JAVA_TOOL_OPTIONS=-Xmx1g"}}
	err := errors.Join(os.WriteFile(users+"/swift", []byte("#!/bin/sh\necho \"$@\""), 0o700),
		os.WriteFile(users+"/xcrun_db", []byte("known"), 0o600))
	if err := errors.Join(err, adaptTools(req, dir, users)); err != nil {
		t.Fatal(err)
	}
	inTemp := regexp.QuoteMeta(temp)
	for line, want := range map[string]string{
		`mktemp`:                             inTemp + `/tmp\.\w{10}`,
		`cd "$(mktemp -d -t a)" && pwd`:      inTemp + `/a\.\w{10}`,
		`mktemp -q own.XXXXXX`:               `own\.\w{6}`,
		`swift test --filter a`:              `test --disable-sandbox --filter a`,
		`swift main.swift build`:             `main\.swift build`,
		`cat "$xcrun_db"; echo`:              `known`,
		`printf '%s\n' "$JAVA_TOOL_OPTIONS"`: `-Xmx1g -Djava\.net\.preferIPv4Stack=true`,
	} {
		cmd := exec.Command("/bin/sh", "-c", line)
		cmd.Dir, cmd.Env = users, req.Env
		if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile("^"+want+"\n$").Match(out) {
			t.Errorf("%s: got %q, %v", line, out, err)
		}
	}
}
