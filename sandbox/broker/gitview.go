package broker

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"os"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// makeView lays out a git directory of links to the repository's parts, with replacements among its refs.
func makeView(view string, repo git.Repository, blobs map[string]bool) error {
	err := errors.Join(os.MkdirAll(view+"/refs/replace", 0o700), os.MkdirAll(view+"/logs", 0o700))
	// A work tree's own parts come first, and keep their place.
	for _, dir := range slices.Compact([]string{repo.Dir, repo.Common}) {
		for _, part := range []string{"", "/refs", "/logs"} {
			entries, _ := os.ReadDir(dir + part) // A work tree has no refs of its own.
			for _, entry := range entries {
				if name := part + "/" + entry.Name(); name != "/commondir" && name != "/HEAD" {
					_ = os.Symlink(dir+name, view+name) // It fails for what is there.
				}
			}
		}
	}
	head, headErr := text.ReadFile(repo.Dir + "/HEAD") // git takes no link for it.
	err = errors.Join(err, headErr, os.WriteFile(view+"/HEAD", head, 0o600))
	if fspath.Exists(view + "/reftable") {
		return failure("this would print a credential, which cannot be concealed in a repository that uses reftable")
	}
	err = errors.Join(err, os.Mkdir(view+"/replacements", 0o700))
	packer, _ := zlib.NewWriterLevel(nil, zlib.NoCompression) // The level is valid. Each one takes most of a megabyte.
	for id := range blobs {
		// Versions must differ, or a diff would leave the change out. git shows these ids anyway.
		err = errors.Join(err, replace(packer, view, id, []byte(concealed+"Version "+id[:7]+".\n")))
	}
	return err
}

// replace has git read data in place of a blob.
func replace(packer *zlib.Writer, view, id string, data []byte) error {
	var object bytes.Buffer
	packer.Reset(&object)
	_, err := fmt.Fprintf(packer, "blob %d\x00%s", len(data), data)
	with := git.BlobID(data, len(id))
	dir := view + "/replacements/" + with[:2]
	return errors.Join(err, packer.Close(), os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/"+with[2:], object.Bytes(), 0o600),
		os.WriteFile(view+"/refs/replace/"+id, []byte(with+"\n"), 0o600))
}
