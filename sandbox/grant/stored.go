package grant

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"agy-auto/internal/agy"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
)

// LongestArgument is a little under the 128 KiB that Linux lets one argument of a program have.
// agy gives a whole line to its shell as one.
const LongestArgument = 120 << 10

// storedLife is far longer than agy takes from a hook's answer to the call.
const storedLife = 24 * time.Hour

func storeDir(home agy.Home) string { return home.StateDir() + "/lines" }

// Shorten returns a line from Rewrite as it is, unless it is too long for a shell. It then returns one that names it
// by its digest, and that works once store has put it among the gate's own files, which no jail shows.
func Shorten(self string, home agy.Home, line string) (short string, store func() error) {
	if len(line) <= LongestArgument {
		return line, func() error { return nil }
	}
	digest := state.Key(line)
	return storedPrefix(self, home) + digest, func() error {
		dir := storeDir(home)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		state.Sweep(dir, time.Now().Add(-storedLife))
		file, err := os.CreateTemp(dir, "new")
		if err != nil {
			return err
		}
		_, err = file.WriteString(line)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		return os.Rename(file.Name(), dir+"/"+digest)
	}
}

func storedPrefix(self string, home agy.Home) string {
	return text.Quote(self) + " exec --home=" + text.Quote(string(home)) + " --stored="
}

// Lengthen undoes Shorten, and returns any other line as it is.
func Lengthen(self string, home agy.Home, line string) string {
	if digest, ok := strings.CutPrefix(line, storedPrefix(self, home)); ok {
		if stored, err := readStored(home, digest); err == nil {
			return stored
		}
	}
	return line
}

// Load returns the Grant and the command of a line that Shorten has stored.
func Load(home agy.Home, digest string) (g Grant, command string, err error) {
	line, err := readStored(home, digest)
	if err != nil {
		return g, "", err
	}
	return parse(line)
}

func readStored(home agy.Home, digest string) (string, error) {
	if strings.Trim(digest, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%q is not a digest", digest)
	}
	line, err := os.ReadFile(storeDir(home) + "/" + digest)
	if err == nil && state.Key(string(line)) != digest {
		err = errors.New("the stored command has been changed")
	}
	return string(line), err
}
