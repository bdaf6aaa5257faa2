package install

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Record says what a generation holds, by SHA-256.
type Record struct {
	Format   int    `json:"format"`
	Platform string `json:"platform"`
	Gate     string `json:"gate"`
	Conform  string `json:"conform,omitempty"`
	// Policy is empty when the report covers the defaults.
	Policy string `json:"policy,omitempty"`
	// Managed is the digest of the managed policy that the report covers, if it covers one.
	Managed string `json:"managed,omitempty"`
	// DecisionsOnly marks a report whose calls were judged but not executed.
	DecisionsOnly bool `json:"decisions_only,omitempty"`
}

// Generation is one activation.
type Generation struct {
	Record
	Number int
	Dir    string
	// replacedPolicy is set when the install wrote the user's policy.
	replacedPolicy bool
}

type storedRecord struct {
	Record
	ReplacedPolicy bool `json:"replaced_policy,omitempty"`
}

// activeNumber is 0 when nothing is active. It needs nothing but the link.
func (s Store) activeNumber() int {
	target, _ := os.Readlink(s.current())
	n, _ := strconv.Atoi(filepath.Base(target))
	return n
}

// Active returns the generation that the hook runs.
func (s Store) Active() (Generation, error) {
	if n := s.activeNumber(); n > 0 {
		return s.generation(n)
	}
	return Generation{}, ErrNotInstalled
}

func (s Store) generation(n int) (Generation, error) {
	var stored storedRecord
	err := readVersioned(filepath.Join(s.generationDir(n), recordName), &stored)
	return Generation{stored.Record, n, s.generationDir(n), stored.ReplacedPolicy}, err
}

// generations lists the numbers in the store, newest first.
func (s Store) generations() []int {
	entries, _ := os.ReadDir(s.path("generations")) // there is none before the first install
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers
}

// Report is the path of the report that covers the generation.
func (g Generation) Report() string { return filepath.Join(g.Dir, reportName) }

// Verify checks that the generation's gate is the one that was tested.
func (g Generation) Verify() error { return verifyFile(filepath.Join(g.Dir, gateName), g.Gate) }

// VerifyConform does the same for the agy-conform that the plugin runs, if there is one.
func (g Generation) VerifyConform() error {
	if g.Conform == "" {
		return nil
	}
	return verifyFile(filepath.Join(g.Dir, conformName), g.Conform)
}

// VerifySpare does the same for the copy that the shim runs for doctor, run and rollback.
func (s Store) VerifySpare(active Generation) error { return verifyFile(s.spare(), active.Gate) }

func generationLink(number int) node {
	return node{link: filepath.Join("generations", strconv.Itoa(number))}
}

// dropGenerations removes what lies past the active generation: builds that
// were rolled back or never activated, to which no rollback should return.
func (s Store) dropGenerations(from int) error {
	var dirs []string
	for _, n := range s.generations() {
		if n >= from {
			dirs = append(dirs, s.generationDir(n))
		}
	}
	return removeAll(dirs)
}

func (s Store) writeGeneration(number int, files map[string]node) error {
	if err := s.dropGenerations(number); err != nil {
		return err
	}
	for name, file := range files {
		if file.exists() {
			if err := file.write(filepath.Join(s.generationDir(number), name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// prune removes old generations, and the builds that only they used.
func (s Store) prune() error {
	var used, unused []string
	for i, n := range s.generations() {
		if i >= keptGenerations {
			unused = append(unused, s.generationDir(n))
		} else if g, err := s.generation(n); err == nil {
			used = append(used, g.Gate, g.Conform)
		}
	}
	builds, err := os.ReadDir(s.path("builds"))
	if err != nil {
		return err
	}
	for _, entry := range builds {
		if !slices.Contains(used, entry.Name()) {
			unused = append(unused, s.path("builds", entry.Name()))
		}
	}
	return removeAll(unused)
}

func removeAll(paths []string) error {
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
