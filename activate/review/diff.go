package review

import (
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	unified "github.com/rogpeppe/go-internal/diff"

	"agy-auto/gate/policy"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/checkpoint"
)

// What a review shows of contents, so that it stays quick and can be read.
const (
	largestDiffed = 1 << 20
	mostDiffs     = 300
	mostDiffBytes = 8 << 20
)

const (
	closed  = "a credential, or otherwise closed to the agent"
	tooMany = "too many changes"
)

func (r *Report) addDiffs(store *checkpoint.Store, q Query) error {
	links, err := store.LinksSince(r.Conversation.Checkpoint)
	if err != nil {
		return err
	}
	// A file is a credential if a link with such a name leads to it. The policy cannot tell once either is gone.
	isClosed := func(rel string) bool { return !q.Policy.Readable(r.Project + "/" + rel) }
	count, total := 0, 0
	for i := range r.Files {
		f := &r.Files[i]
		before, after := &f.change.Before, &f.change.After
		switch {
		case before.Kind.Skipped() || after.Kind.Skipped():
		case before.Kind != checkpoint.File && after.Kind != checkpoint.File:
		case before.Kind == after.Kind && before.Hash == after.Hash:
		case count >= mostDiffs || total >= mostDiffBytes:
			f.NotShown = tooMany
		case slices.ContainsFunc(namesOf(f.Path, links), isClosed):
			f.NotShown, count = closed, count+1
		case max(before.Size, after.Size) > largestDiffed:
			f.NotShown, count = "large, "+size(max(before.Size, after.Size)), count+1
		default:
			f.Diff, f.NotShown = r.diff(store, f, q.ShowSecrets)
			count, total = count+1, total+len(f.Diff)
		}
	}
	return nil
}

// namesOf returns a path, and those that lead to it through the links. Their number is bounded, since links may loop.
func namesOf(rel string, links map[string][]string) []string {
	const most = 32
	names := []string{rel}
	for i := 0; i < len(names) && len(names) < most; i++ {
		for target := names[i]; target != "."; target = path.Dir(target) {
			for _, link := range links[target] {
				if name := link + names[i][len(target):]; !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func (r *Report) diff(store *checkpoint.Store, f *File, showSecrets bool) (diff, notShown string) {
	var texts [2]string
	labels := [2]string{"/dev/null", "/dev/null"}
	masked := false
	for i, e := range [...]*checkpoint.Entry{&f.change.Before, &f.change.After} {
		if e.Kind != checkpoint.File {
			continue
		}
		text, err := r.contents(store, f.Path, e, i == 1 && r.Conversation.next == 0)
		if err != nil {
			return "", "unreadable: " + err.Error()
		}
		// Secrets go before the comparison, since a hunk may start in the middle of a key.
		switch safe := withoutSecrets(f.Path, text); {
		case isBinary(text):
			return "", "binary, " + size(max(f.change.Before.Size, f.change.After.Size))
		case safe != text && wasCredential(f.Path, text):
			return "", closed
		case safe != text && !showSecrets:
			text, masked = safe, true
		}
		texts[i], labels[i] = text, redact.Line([...]string{"a/", "b/"}[i]+f.Path)
	}
	_, diff, _ = strings.Cut(string(unified.Diff(labels[0], []byte(texts[0]), labels[1], []byte(texts[1]))), "\n") // Its first line repeats the labels.
	if masked && diff == "" {
		notShown = "only a secret has changed"
	}
	if masked && (diff == "" || strings.Contains(diff, redact.Mask)) {
		r.masked = true
	}
	return diff, notShown
}

// wasCredential judges a version that has a secret in it. The policy sees only the file as it is now.
func wasCredential(name, text string) bool {
	byName := policy.CredentialName(path.Base(name)) && !policy.Template(name)
	return !isSource(name) && (byName || redact.HoldsPrivateKey(text))
}

func withoutSecrets(name, text string) string {
	if isSource(name) {
		return redact.Code(text)
	}
	return redact.Text(text)
}

func isSource(name string) bool {
	switch path.Ext(name) {
	case ".c", ".cc", ".cpp", ".cs", ".dart", ".ex", ".go", ".h", ".java", ".js", ".jsx", ".kt", ".lua", ".mjs", ".php", ".py", ".rb",
		".rs", ".scala", ".svelte", ".swift", ".ts", ".tsx", ".vue":
		return true
	}
	return false
}

// isBinary takes what is not UTF-8 for text all the same if it has no odd control character, as in older source files.
func isBinary(text string) bool {
	if utf8.ValidString(text) {
		return strings.Contains(text, "\x00")
	}
	return strings.ContainsFunc(text, func(r rune) bool { return r < '\t' || '\r' < r && r < '\x1b' })
}

func (r *Report) contents(store *checkpoint.Store, rel string, e *checkpoint.Entry, onDisk bool) (string, error) {
	var file io.ReadCloser
	var err error
	if onDisk {
		file, err = checkpoint.OpenFile(r.Project, rel)
	} else {
		file, err = store.Contents(*e)
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestDiffed))
	return string(data), err
}
