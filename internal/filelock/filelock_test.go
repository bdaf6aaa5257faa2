package filelock

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestALockLastsUntilItIsClosed(t *testing.T) {
	name := t.TempDir() + "/new/lock"
	if _, err := Claim(name, Exclusive); !errors.Is(err, fs.ErrNotExist) || Held(name) {
		t.Fatalf("with no directory: %v, held %t", err, Held(name))
	}
	first, err := Create(name, 0, Exclusive)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Claim(name, Shared|NoWait); !errors.Is(err, ErrHeld) || !Held(name) {
		t.Errorf("a second lock: %v, held %t", err, Held(name))
	}
	if first.Close(); Held(name) {
		t.Error("held after Close")
	}
}

func TestCreateFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("target", dir+"/lock"); err != nil {
		t.Fatal(err)
	}
	if _, err := Create(dir+"/lock", 0, Exclusive); err == nil {
		t.Error("the link was followed")
	}
}
