package git

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// mostPathspecs is the count above which listing a whole tree is quicker than matching each name.
const mostPathspecs = 200

// Blobs returns the ids of the files that a revision has, by their paths. It holds at least those of names.
func (q Query) Blobs(revision string, names []string) (map[string]string, error) {
	if len(names) > mostPathspecs {
		names = nil
	}
	q.Options = append(slices.Clip(q.Options), "--literal-pathspecs")
	listing, err := q.Ask(append([]string{"ls-tree", "-r", "-z", "--full-tree", "--end-of-options", revision}, names...)...)
	ids := map[string]string{}
	for _, entry := range SplitNames(listing) {
		about, name, _ := strings.Cut(entry, "\t")
		ids[name] = about[strings.LastIndexByte(about, ' ')+1:]
	}
	return ids, err
}

// BlobID returns the id that git gives these contents, in a repository whose ids have that length.
func BlobID(contents []byte, length int) string {
	hash := sha1.New()
	if length == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(contents))
	hash.Write(contents)
	return hex.EncodeToString(hash.Sum(nil))
}

// Stores reports whether the blob id is a working file's contents: as they are, with other line ends, or as a pointer of Git LFS.
func Stores(id string, contents []byte) bool {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n"
	is := func(blob []byte) bool { return BlobID(blob, len(id)) == id }
	return id != "" && (is(contents) || is(bytes.ReplaceAll(contents, []byte("\r\n"), []byte("\n"))) ||
		is(fmt.Appendf(nil, pointer, sha256.Sum256(contents), len(contents))))
}
