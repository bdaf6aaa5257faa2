package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// largestInline is the size up to which contents go into the database. A file of its own costs a sync.
const largestInline = 256 << 10

func (s *Store) contentFile(content uint64) string {
	return s.dir + contentsDir + "/" + strconv.FormatUint(content, 10)
}

// capture copies a file of e.Size bytes as e.content, and gives e the size and hash of what it read.
// It returns the bytes if they are for the database.
func (s *Store) capture(file *os.File, e *Entry) (inline []byte, err error) {
	if e.Size <= largestInline {
		inline = make([]byte, e.Size)
		size, err := io.ReadFull(file, inline)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		e.Size, e.Hash = int64(size), sha256.Sum256(inline[:size])
		return inline[:size], nil
	}
	saved, err := os.OpenFile(s.contentFile(e.content), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	e.Size, err = io.CopyBuffer(io.MultiWriter(saved, hash), io.LimitReader(file, e.Size), make([]byte, largestInline))
	hash.Sum(e.Hash[:0])
	return nil, errors.Join(err, saved.Sync(), saved.Close())
}

// Contents returns a saved File's bytes. For one that has not been saved, use OpenFile.
func (s *Store) Contents(e Entry) (contents io.ReadCloser, err error) {
	if e.Size == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	err = s.view(func(tx *bolt.Tx) (err error) {
		if inline := bucket(tx, contentsBucket).Get(numberKey(e.content)); inline != nil {
			contents = io.NopCloser(bytes.NewReader(bytes.Clone(inline)))
		} else if contents, err = os.Open(s.contentFile(e.content)); err != nil {
			return fmt.Errorf("the store lacks the contents: %w", err)
		}
		return nil
	})
	return contents, err
}

// copyContents fails if they are not what was saved.
func (s *Store) copyContents(to io.Writer, e Entry) error {
	contents, err := s.Contents(e)
	if err != nil {
		return err
	}
	defer contents.Close()
	hash := sha256.New()
	if _, err = io.Copy(io.MultiWriter(to, hash), contents); err == nil && !bytes.Equal(hash.Sum(nil), e.Hash[:]) {
		err = errors.New("the store's copy is damaged")
	}
	return err
}
