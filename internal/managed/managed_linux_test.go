package managed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	envRoot          = "MANAGED_TEST_ROOT"
	envRefused       = "MANAGED_TEST_REFUSED"
	userID, memberOf = 4000, 4001
)

// TestMain lets a child read the policy as an ordinary user, in a root directory of its own.
func TestMain(m *testing.M) {
	root := os.Getenv(envRoot)
	if root == "" {
		os.Exit(m.Run())
	}
	err := errors.Join(syscall.Chroot(root), syscall.Setgroups([]int{memberOf}), syscall.Setgid(userID), syscall.Setuid(userID))
	if err != nil {
		fmt.Print("cannot change user: ", err)
		return
	}
	if file := os.Getenv(envRefused); file != "" {
		fmt.Print(RefusedByJail(&os.PathError{Op: "open", Path: file, Err: syscall.EACCES}))
		return
	}
	data, err := Read(File)
	fmt.Printf("%v %q %v", data != nil, data, err)
}

func TestRead(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make files that the reader does not own")
	}
	const (
		accepted, none = `true "text" <nil>`, `false "" <nil>`
		linked         = "mkdir opt; mv etc/agy-auto/policy.toml opt/p; ln -s /opt/p etc/agy-auto/policy.toml; "
	)
	for script, want := range map[string]string{
		"true":                        accepted,
		linked:                        accepted,
		"rm -r etc/agy-auto":          none,
		"rm etc/agy-auto/policy.toml": none,
		": >etc/agy-auto/policy.toml": `true "" <nil>`,

		"chmod 666 etc/agy-auto/policy.toml":                                      "you can change /etc/agy-auto/policy.toml",
		"chmod 444 etc/agy-auto/policy.toml; chown 4000 etc/agy-auto/policy.toml": "you own /etc/agy-auto/policy.toml",
		"chmod 664 etc/agy-auto/policy.toml; chgrp 4001 etc/agy-auto/policy.toml": "you can change /etc/agy-auto/policy.toml",
		"chmod 600 etc/agy-auto/policy.toml":                                      "permission denied",
		"chmod 700 etc/agy-auto":                                                  "permission denied",
		"chmod 555 etc; chown 4000 etc":                                           "you own /etc;",
		"chmod 777 .":                                                             "you can change /;",
		"rm etc/agy-auto/policy.toml; chmod 777 etc/agy-auto":                     "you can change /etc/agy-auto;",
		linked + "chmod 777 opt":                                                  "you can change /opt;",
		linked + "rm opt/p":                                                       "no such file",
		"rm -r etc/agy-auto; ln -s /mnt/gone etc/agy-auto":                        "no such file",
		"rm etc/agy-auto/policy.toml; mkfifo etc/agy-auto/policy.toml":            "not accepted",
		": access list":                                                           "you can change /etc/agy-auto/policy.toml",
	} {
		t.Run(script, func(t *testing.T) {
			root := t.TempDir()
			lay := exec.Command("sh", "-ec", "umask 022; chmod 755 .; mkdir -p etc/agy-auto; printf text >etc/agy-auto/policy.toml; "+script)
			lay.Dir = root
			if out, err := lay.CombinedOutput(); err != nil {
				t.Skipf("%v: %s", err, out)
			}
			if strings.Contains(script, "access list") {
				letUserWrite(t, root+File)
			}
			reader := exec.Command(os.Args[0])
			reader.Env = append(os.Environ(), envRoot+"="+root)
			out, err := reader.CombinedOutput()
			if strings.HasPrefix(string(out), "cannot change user") {
				t.Skip(string(out))
			}
			if err != nil || !strings.Contains(string(out), want) {
				t.Errorf("got %s (%v), want %s", out, err, want)
			}
		})
	}
}

func TestALackOfRightsIsNoJail(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make files that the writer does not own")
	}
	root := t.TempDir()
	lay := exec.Command("sh", "-ec", "chmod 755 .; mkdir -m 1777 open; mkdir -m 755 shut; touch open/log; chmod 444 open/log")
	lay.Dir = root
	if out, err := lay.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for file, want := range map[string]string{"/open/zoe/log": "true", "/open/log": "false", "/shut/zoe/log": "false"} {
		writer := exec.Command(os.Args[0])
		writer.Env = append(os.Environ(), envRoot+"="+root, envRefused+"="+file)
		out, err := writer.Output()
		if strings.HasPrefix(string(out), "cannot change user") {
			t.Skip(string(out))
		}
		if err != nil || !strings.HasPrefix(string(out), want) {
			t.Errorf("%s: got %s (%v), want %s", file, out, err, want)
		}
	}
}

// letUserWrite is setfacl -m u:4000:rw.
func letUserWrite(t *testing.T, file string) {
	const version, owner, named, group, mask, other = 2, 1, 2, 4, 0x10, 0x20
	list := binary.LittleEndian.AppendUint32(nil, version)
	for _, entry := range [][2]uint32{{owner, 6}, {named, 6}, {group, 4}, {mask, 6}, {other, 4}} {
		list = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(list, entry[0]|entry[1]<<16), userID)
	}
	if err := unix.Setxattr(file, "system.posix_acl_access", list, 0); err != nil {
		t.Skip("no access lists here: ", err)
	}
}
