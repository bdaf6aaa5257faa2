package spec

import (
	"io/fs"
	"os"
	"time"

	"agy-auto/internal/redact"
	"agy-auto/internal/text"
)

// Overlay shows a directory as writable, and keeps the changes elsewhere. Only Namespaces has them.
// If the kernel refuses it, the jail sees only the changes.
type Overlay struct {
	// Path is resolved. If it does not exist, it starts empty.
	Path string
	// Layers is a directory for the changes, which outlast the jail. Jailed code must not be able to write there.
	Layers string
	// Omitted are patterns, relative to Path, for what the jail does not see. In Censored files it sees no URL's login.
	Omitted, Censored []string
	// Indexes are files whose changes are dropped when the original is newer.
	Indexes []string
	// Draft marks one that is mounted for one command, even on a protected path. What is writable or protected
	// beneath it stays the machine's own. If the kernel refuses it, Path is read-only.
	Draft bool
}

// Upper holds the files that were changed or added. A jail that starts while another has it writes to a layer of its own.
func (o Overlay) Upper() string { return o.Layers + "/0/upper" }

// RefusalFile holds the kernel's reason for refusing the overlay.
func (o Overlay) RefusalFile() string { return o.Layers + "/refused" }

// Refused reports whether the kernel has done so in the last day.
func (o Overlay) Refused() bool {
	info, err := os.Stat(o.RefusalFile())
	return err == nil && time.Since(info.ModTime()) < 24*time.Hour
}

// Masks returns what the jail sees in place of the files that hold a login, by their relative paths.
func (o Overlay) Masks() map[string]string {
	masks := map[string]string{}
	for _, rel := range o.Matches(o.Censored) {
		data, _ := text.ReadFile(o.Path + "/" + rel) // What cannot be read is too large to be a setting.
		if masked := redact.Logins(string(data)); masked != string(data) {
			masks[rel] = masked
		}
	}
	return masks
}

// Matches returns the relative paths that the patterns name now.
func (o Overlay) Matches(patterns []string) (all []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(o.Path), pattern) // Only a bad pattern is an error.
		all = append(all, matches...)
	}
	return all
}

// Withheld lists what to hide in a jail that shows Path without the overlay.
func (o Overlay) Withheld() (paths []string) {
	for _, rel := range o.Matches(o.Omitted) {
		paths = append(paths, o.Path+"/"+rel)
	}
	for rel := range o.Masks() {
		paths = append(paths, o.Path+"/"+rel)
	}
	return paths
}
