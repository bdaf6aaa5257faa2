package tripwire

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/text"
)

func TestMappingAMaskedSecretFiresButTheJailsOwnLookDoesNot(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	secret := dir + "/.env"
	must(os.WriteFile(secret, []byte("A=b"), 0o600))
	must(os.Chtimes(secret, time.Now().Add(time.Hour), time.Now().Add(-time.Hour))) // As if it had been read.
	var mount unix.Statfs_t
	if must(unix.Statfs(dir, &mount)); mount.Flags&unix.ST_NOATIME != 0 {
		t.Skip("this file system keeps no access times")
	}
	Prime([]string{secret})
	w, err := newOpenWatcher()
	must(err)
	defer w.close()
	must(w.arm([]string{secret}, dir))

	_, err = text.PeekFile(secret, 10)
	must(err)
	if opened, err := w.collect(); len(opened) > 0 || err != nil {
		t.Errorf("the jail's look fired %q, %v", opened, err)
	}

	f, err := os.Open(secret)
	must(err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	must(err)
	must(unix.Munmap(mapped))
	if opened, err := w.collect(); len(opened) != 1 || err != nil {
		t.Errorf("a mapping fired %q, %v", opened, err)
	}
}
