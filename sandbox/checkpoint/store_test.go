package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"agy-auto/internal/fileclock"
	"agy-auto/internal/state"
)

func (f *fixture) dir() string { return state.ProjectDir(f.home, f.project) }

func (f *fixture) expectError(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("got %v, want an error with %q", err, want)
	}
}

func filler(seed, size int) string { return strings.Repeat("0", size-9) + fmt.Sprintf("%9d", seed) }

func TestOnlyChangesMakeACheckpoint(t *testing.T) {
	f := newFixture(t, true)
	f.write("big", filler(0, 1_000_000))
	first, size := f.save(), f.storeSize()
	if f.sh("touch big; cp big same; mv same big"); f.save() != first {
		t.Error("the same contents made a checkpoint")
	}
	if f.sh("chmod 600 big; mkdir d; mv big d/moved"); f.save() != first+1 || f.storeSize() > size+200_000 {
		t.Errorf("a move was copied: the store grew from %d to %d bytes", size, f.storeSize())
	}
	if f.req.Conversation = "two"; f.save() != first+2 {
		t.Error("a new conversation has no checkpoint of its own")
	}
}

func TestTheStoreIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	f := newFixture(t, false)
	f.write("big", filler(0, 1_000_000))
	f.save()
	if open := f.sh("find '" + f.home.StateDir() + "' -perm /077"); open != "" {
		t.Errorf("others can use %s", open)
	}
}

func TestTheStoreIsBoundedAndKeepsTheUsersWork(t *testing.T) {
	for _, size := range []int{20_000, 500_000} {
		f := newFixture(t, true)
		f.req.Settings.MaxBytes = 4 << 20
		f.write("notes", "the user's")
		first, want := f.save(), f.picture()
		for round := range 30 {
			for i := range 500_000 / size {
				f.write(fmt.Sprint("out/", i), filler(round*100+i, size))
			}
			f.sh("rm -f notes")
			if f.save(); f.storeSize() > 2*f.req.Settings.MaxBytes {
				t.Fatalf("files of %d bytes: the store has %d bytes", size, f.storeSize())
			}
		}
		if ids := f.ids(); ids[0] != first || len(ids) > 9 || len(ids) < 4 {
			t.Errorf("kept %v", ids)
		}
		f.restore(first)
		f.expect(want)
	}
}

func TestWhatCannotFitIsRefusedAndNothingIsDropped(t *testing.T) {
	f := newFixture(t, true)
	f.req.Settings.MaxBytes = 2 << 20
	f.write("notes", "the user's")
	first, want := f.save(), f.picture()
	f.sh("rm notes")
	second := f.save()
	for i := range 3 {
		f.write(fmt.Sprint("data/", i), filler(i, 1_000_000))
	}
	f.expectError(f.trySave(), `exclude = ["data"]`)
	if ids := f.ids(); !slices.Equal(ids, []ID{first, second}) {
		t.Errorf("kept %v", ids)
	}
	f.restore(first) // Undo is the way out, so it must work now.
	f.expect(want)
}

func TestOldCheckpointsAndStoresGo(t *testing.T) {
	f, other := newFixture(t, true), newFixture(t, false)
	other.home, other.tracker = f.home, NewTracker(f.home, other.project, false)
	other.save()
	f.write("a", "an old secret")
	f.save()
	f.sh("rm a")
	f.save()
	f.sh("mkdir -p '" + f.dir() + takenOutDir + "/old'; find '" + f.home.ProjectsDir() + "' -exec touch -d 2000-01-01T00:00:00 {} +")
	f.req.Conversation, f.req.Settings.Keep = "two", time.Millisecond
	time.Sleep(2 * time.Millisecond)
	latest := f.save()
	if ids := f.ids(); !slices.Equal(ids, []ID{latest}) {
		t.Errorf("kept %v", ids)
	}
	for _, gone := range []string{other.dir(), f.dir() + takenOutDir + "/old"} {
		if _, err := os.Stat(gone); err == nil {
			t.Errorf("%s is still there", gone)
		}
	}
}

// A limit on the size of files fails a write just as a full disk does.
func TestAFailedWriteLosesNothing(t *testing.T) {
	// The limit is the whole process's, and would also fail a write to the log that `go test` keeps.
	if os.Getenv("CHECKPOINT_TEST_ALONE") == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "CHECKPOINT_TEST_ALONE=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	f := newFixture(t, true)
	f.write("notes", "the user's")
	first, want := f.save(), f.picture()
	var limit syscall.Rlimit
	f.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	for _, size := range []int{200_000, 1_000_000} {
		f.write("new", filler(0, size))
		f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 150_000, Max: limit.Max}))
		err := f.trySave()
		f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		f.expectError(err, "too large")
	}
	if left, _ := os.ReadDir(f.dir() + contentsDir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	second, now := f.save(), f.picture()
	f.restore(first)
	f.expect(want)
	f.restore(second)
	f.expect(now)
}

func TestADamagedStoreIsAnErrorAndRestoresNothingWrong(t *testing.T) {
	f := newFixture(t, false)
	f.write("big", filler(1, 1_000_000))
	first := f.save()
	f.write("big", "now")
	f.with(func(s *Store) {
		saved, err := s.Latest("big")
		f.must(errors.Join(err, os.WriteFile(s.contentFile(saved.content), []byte(filler(2, 1_000_000)), 0o600)))
	})
	want := f.picture()
	f.with(func(s *Store) {
		_, _, err := s.Restore(first, nil)
		f.expectError(err, "damaged")
	})
	f.expect(want)
	f.must(os.Truncate(f.dir()+databaseFile, 2*int64(os.Getpagesize())))
	f.expectError(f.trySave(), f.dir())
}

func TestADeletedStoreIsMadeAgainInFull(t *testing.T) {
	f := newFixture(t, true)
	f.write("a", "1")
	f.save()
	f.must(os.RemoveAll(f.dir()))
	id, want := f.save(), f.picture()
	f.sh("rm a")
	f.restore(id)
	f.expect(want)
}

func TestAFirstCheckpointThatFailsLeavesNoStore(t *testing.T) {
	f := newFixture(t, true)
	f.write("a", filler(0, 1000))
	f.req.Settings.MaxBytes = 100
	f.expectError(f.trySave(), "max_mb")
	if _, err := Open(f.home, f.project); !errors.Is(err, ErrNone) {
		t.Errorf("got %v", err)
	}
	f.req.Settings.MaxBytes = 1 << 20
	id, want := f.save(), f.picture()
	f.sh("rm a")
	f.restore(id)
	f.expect(want)
}

func TestAnUnchangedFileCanBeNamed(t *testing.T) {
	f := newFixture(t, false)
	f.sh("echo 1 > same; echo 1 > other")
	first := f.save()
	f.sh("echo 2 > other")
	if _, p := f.restore(first, "same"); !p.Empty() {
		t.Errorf("%+v", p)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	f := newFixture(t, false)
	f.save()
	f.with(func(s *Store) {
		f.must(s.update(func(_ *bolt.Tx, m *meta) error { m.Version++; return nil }))
	})
	f.expectError(f.trySave(), "has format 2")
}

// The bytes are those of format 1, which every later release must read.
func TestFormatOne(t *testing.T) {
	link := "\x03\x01\x00\x00\x00\x01\x02\x03\x00\x00\x00\x07" + strings.Repeat("\x00", 32) + "target"
	want := Entry{Kind: Link, ByAgent: true, uid: 1, gid: 2, inode: 3, since: 7, Target: "target"}
	if got, err := decodeEntry([]byte(link)); err != nil || got != want || string(want.encode()) != link {
		t.Errorf("%+v, %v", got, err)
	}
	if key := string(pastKey("a/b/c", 258)); key != "a/b\x00c\x00\x00\x00\x00\x00\x00\x00\x01\x02" {
		t.Errorf("%q", key)
	}
	var m meta
	err := json.Unmarshal([]byte(`{"version":1,"settings":{"max_file":5},"latest":2,"unfinished":true,"bytes":3,"last_content":4}`), &m)
	if err != nil || m.Latest != 2 || !m.Unfinished || m.Bytes != 3 || m.LastContent != 4 || m.Settings.MaxFile != 5 {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestCallsAndAuthors(t *testing.T) {
	f := newFixture(t, true)
	f.sh("echo user > edited; echo user > removed")
	f.req.Call, f.req.Writes = "write_to_file edited", []string{f.project + "/edited"}
	first := f.save()
	f.sh("echo agent >> edited; echo user > later")
	f.req.Call, f.req.Writes = "curl -H 'Authorization: Bearer abcdefghijklmnopqrstuvwx' x; rm removed", nil
	f.save()
	f.sh("rm removed; echo agent > made")
	f.req.Call, f.req.Ended = "", true
	f.save()
	f.with(func(s *Store) {
		all, err := s.List()
		if err != nil || len(all) != 3 || all[0].Call != "write_to_file edited" || !strings.HasSuffix(all[1].Call, "rm removed") ||
			strings.Contains(all[1].Call, "abcdef") {
			t.Errorf("%+v, %v", all, err)
		}
		changes, err := s.Since(first)
		f.must(err)
		f.expectPaths("the agent's", slices.DeleteFunc(changes, func(c Change) bool { return !c.After.ByAgent }), "edited", "made", "removed")
		for rel, size := range map[string]int64{"edited": 5, "removed": 5, "later": 5, "made": 0} {
			if e, err := s.UsersVersion(rel, "one"); err != nil || e.Size != size {
				t.Errorf("the user's %s: %+v, %v", rel, e, err)
			}
		}
	})
}

func TestAQuickCheckpointGivesUpOnALargeProject(t *testing.T) {
	f := newFixture(t, false)
	f.req.OnlyIfQuick = true
	f.must(f.trySave())
	f.sh(fmt.Sprint("seq ", quickEntries, " | xargs touch"))
	if err := f.trySave(); !errors.Is(err, ErrNotQuick) {
		t.Error(err)
	}
}

func TestADatabaseThatIsBeingWrittenComesBackSound(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 brings SQLite")
	}
	const writer = `
import os, sqlite3, sys, time
db = sqlite3.connect("app.db", isolation_level=None)
db.executescript("pragma journal_mode=%s; pragma synchronous=off; pragma wal_autocheckpoint=50; create table t(n, pad)" % sys.argv[1])
print(flush=True)
while True:
    db.executescript("begin; insert into t values (1, randomblob(5000)), (-1, randomblob(5000)); commit")
    time.sleep(0.004)
`
	for _, mode := range []string{"wal", "delete"} {
		f := newFixture(t, true)
		f.req.Settings.MaxFile = 1 << 30
		cmd := exec.CommandContext(t.Context(), "python3", "-c", writer, mode)
		cmd.Dir = f.project
		out, err := cmd.StdoutPipe()
		f.must(errors.Join(err, cmd.Start()))
		_, err = out.Read(make([]byte, 1))
		f.must(err)
		for range 6 {
			f.save()
		}
		f.must(cmd.Process.Kill())
		_ = cmd.Wait()
		for _, id := range f.ids() {
			f.restore(id, "app.db")
			const check = `import sqlite3; db = sqlite3.connect("app.db"); print(*db.execute("pragma integrity_check"), *db.execute("select total(n) from t"))`
			if got := f.sh("python3 -c '" + check + "'"); got != "('ok',) (0.0,)" {
				t.Errorf("%s, checkpoint %d: %s", mode, id, got)
			}
		}
	}
}

func TestTheEndOfAnEarlierConversationsServerLeavesTheLatestAsItIs(t *testing.T) {
	f := newFixture(t, true)
	f.save()
	f.req.Conversation = "two"
	second := f.save()
	f.write("server.log", "ended")
	f.req.Conversation, f.req.Ended = "one", true
	f.save()
	f.with(func(s *Store) {
		if start, err := s.Start(""); err != nil || start.ID != second {
			t.Errorf("undo would go back to %+v, %v", start, err)
		}
	})
}

func TestWhatChangedLongAfterAServerStartedIsTheUsers(t *testing.T) {
	f := newFixture(t, true)
	f.sh("touch removed")
	first := f.save()
	f.write("early", "the server's")
	f.req.Ended, f.req.OwnUntil = true, time.Now().UnixNano()
	fileclock.Outwait(f.req.OwnUntil)
	f.sh("echo mine > late; rm removed")
	f.save()
	f.with(func(s *Store) {
		changes, err := s.Since(first)
		f.must(err)
		f.expectPaths("the user's", slices.DeleteFunc(changes, func(c Change) bool { return c.After.ByAgent }), "late", "removed")
	})
}
