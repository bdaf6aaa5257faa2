package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"agy-auto/internal/text"
)

// makeRoom returns the checkpoints that must go once these changes are saved, or why they cannot be.
// The one before the conversation always stays.
func (s *Store) makeRoom(changes []Change, conversation string) (drop []ID, err error) {
	needed := sizeOf(changes)
	var disk unix.Statfs_t
	if err := unix.Statfs(s.dir, &disk); err != nil {
		return nil, &os.PathError{Op: "statfs", Path: s.dir, Err: err}
	}
	if free := int64(disk.Bavail) * int64(disk.Bsize); needed > free/2 { //nolint:unconvert // it is narrower on macOS
		return nil, fmt.Errorf("the disk of %s is nearly full: it has %s free, and must have twice the %s to be saved",
			s.home.ProjectsDir(), megabytes(free), megabytes(needed))
	}
	limit, cutoff := s.meta.Settings.MaxBytes, time.Now().Add(-s.meta.Settings.Keep)
	fits := s.meta.Bytes+needed <= limit
	if oldest, err := s.oldest(); err != nil || fits && oldest.Time.After(cutoff) {
		return nil, err
	}
	all, err := s.List()
	if err != nil {
		return nil, err
	}
	order, expired := evictionOrder(all, conversation, cutoff)
	if fits {
		return order[:expired], nil
	}
	spans, err := s.spansAfter(changes)
	if err != nil {
		return nil, err
	}
	sizeWithout := func(count int) int64 { return needed + usage(spans, remaining(all, order[:count], s.meta.Latest+1)) }
	if least := sizeWithout(len(order)); least > limit {
		return nil, fmt.Errorf("it needs %s, and [checkpoint] max_mb allows %s%s", megabytes(least), megabytes(limit), largest(changes))
	}
	// A tenth is freed at once, so that the next checkpoints need not do this again.
	return order[:max(expired, sort.Search(len(order), func(count int) bool { return sizeWithout(count) <= limit-limit/10 }))], nil
}

// sizeOf is what saving these changes adds to a store.
func sizeOf(changes []Change) (size int64) {
	for i := range changes {
		size += versionCost + unsavedBytes(&changes[i].After)
	}
	return size
}

func megabytes(size int64) string {
	return strconv.FormatFloat(float64(size)/(1<<20), 'f', 1, 64) + " MB"
}

// largest tells the user which entry of the project to leave out.
func largest(changes []Change) string {
	sizes := map[string]int64{}
	for i := range changes {
		top, _, _ := strings.Cut(changes[i].Path, "/")
		sizes[top] += unsavedBytes(&changes[i].After)
	}
	if len(sizes) == 0 {
		return ""
	}
	top := slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	if top == gitDir {
		return fmt.Sprintf(" (%s is history, which this jail cannot protect)", megabytes(sizes[top]))
	}
	return fmt.Sprintf(" ([checkpoint] %s would leave out %s)", text.TOMLList("exclude", top), megabytes(sizes[top]))
}

// evictionOrder starts with the checkpoints made before cutoff, and says how many those are. The first of each conversation
// holds the user's own work, which a busy agent must not push out, so it goes after all others but the latest few.
func evictionOrder(all []Checkpoint, conversation string, cutoff time.Time) (order []ID, expired int) {
	var old, midst, first []ID
	started := map[string]bool{}
	for _, c := range all {
		isFirst := !started[c.Conversation] || c.Conversation == ""
		switch started[c.Conversation] = true; {
		case isFirst && c.Conversation == conversation:
		case c.Time.Before(cutoff):
			old = append(old, c.ID)
		case isFirst:
			first = append(first, c.ID)
		default:
			midst = append(midst, c.ID)
		}
	}
	const lastFew = 10
	recent := max(0, len(midst)-lastFew)
	return slices.Concat(old, midst[:recent], first, midst[recent:]), len(old)
}

// remaining returns, in order, the checkpoints that are not dropped, and then next.
func remaining(all []Checkpoint, drop []ID, next ID) (kept []ID) {
	drop = slices.Sorted(slices.Values(drop))
	for _, c := range all {
		if _, dropped := slices.BinarySearch(drop, c.ID); !dropped {
			kept = append(kept, c.ID)
		}
	}
	return append(kept, next)
}

// span is what the accounting needs of a version.
type span struct {
	since, until ID
	content      uint64
	size         int64
}

func spanOf(e *Entry, since, until ID) span {
	if e.content == 0 {
		return span{since: since, until: until}
	}
	return span{since, until, e.content, e.Size}
}

func (v span) heldBy(kept []ID) bool {
	i, _ := slices.BinarySearch(kept, v.since)
	return i < len(kept) && kept[i] < v.until
}

// spansAfter returns those of the saved contents, as they will be once the changes have been saved.
func (s *Store) spansAfter(changes []Change) (spans []span, err error) {
	next, replaced := s.meta.Latest+1, map[string]bool{}
	for i := range changes {
		c := &changes[i]
		if replaced[string(pathKey(c.Path))] = true; c.After.content != 0 {
			spans = append(spans, spanOf(&c.After, next, stillPresent))
		}
	}
	err = s.view(func(tx *bolt.Tx) error {
		return allVersions(tx, func(v *version) {
			if replaced[string(v.key)] {
				v.until = next
			}
			spans = append(spans, spanOf(&v.Entry, v.since, v.until))
		})
	})
	return spans, err
}

// usage is what the kept checkpoints count against the limit.
func usage(spans []span, kept []ID) (size int64) {
	counted := map[uint64]bool{}
	for _, v := range spans {
		if !v.heldBy(kept) {
			continue
		}
		if size += versionCost; !counted[v.content] {
			counted[v.content], size = true, size+v.size
		}
	}
	return size
}

// drop removes checkpoints, and the versions and contents that only they held.
func (s *Store) drop(ids []ID) error {
	all, err := s.List()
	if err != nil || len(ids) == 0 {
		return err
	}
	kept, live := remaining(all, ids, s.meta.Latest+1), map[uint64]bool{}
	err = s.update(func(tx *bolt.Tx, m *meta) error {
		var spans []span
		dead := map[string][][]byte{}
		err := allVersions(tx, func(v *version) {
			if span := spanOf(&v.Entry, v.since, v.until); span.heldBy(kept) {
				spans, live[v.content] = append(spans, span), true
			} else {
				dead[pastBucket] = append(dead[pastBucket], bytes.Clone(v.key))
			}
		})
		err = cmp.Or(err, bucket(tx, contentsBucket).ForEach(func(key, _ []byte) error {
			if !live[binary.BigEndian.Uint64(key)] {
				dead[contentsBucket] = append(dead[contentsBucket], bytes.Clone(key))
			}
			return nil
		}))
		for _, id := range ids {
			dead[checkpointsBucket] = append(dead[checkpointsBucket], numberKey(id))
		}
		for name, keys := range dead {
			for _, key := range keys {
				err = cmp.Or(err, bucket(tx, name).Delete(key))
			}
		}
		m.Bytes = usage(spans, kept)
		return err
	})
	if s.listed = nil; err != nil {
		return err
	}
	files, err := os.ReadDir(s.dir + contentsDir)
	for _, file := range files {
		if content, _ := strconv.ParseUint(file.Name(), 10, 64); !live[content] {
			err = cmp.Or(err, os.Remove(s.dir+contentsDir+"/"+file.Name()))
		}
	}
	return cmp.Or(err, s.compact())
}

// compact gives the disk back what the database no longer uses, if that is most of it.
func (s *Store) compact() error {
	var size, used int64
	err := s.view(func(tx *bolt.Tx) error {
		size = tx.Size()
		return tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
			stats := b.Stats()
			used += int64(stats.BranchAlloc + stats.LeafAlloc)
			return nil
		})
	})
	if err != nil || size < 2*used+1<<20 {
		return err
	}
	draft, err := s.openDraft()
	if err != nil {
		return err
	}
	if err = bolt.Compact(draft, s.db, batchBytes); err == nil {
		err = s.publish(draft)
	}
	if err != nil {
		return errors.Join(err, draft.Close(), os.Remove(s.dir+draftFile))
	}
	old := s.db
	s.db = draft
	return old.Close()
}
