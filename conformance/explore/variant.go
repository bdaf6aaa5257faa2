package explore

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"

	"github.com/rogpeppe/go-internal/txtar"
)

// original is a blocked command of a scenario, with the scene set before it.
type original struct {
	where   string
	command string
	setup   []string
	files   []txtar.File
}

// What a line of a scenario means for the commands after it. Any other verb
// changes the gate, the host or the rules of the game, and ends the search.
var (
	setsScene = strings.Fields("cd chmod cp env exec mkdir mv protect rm scratch secret setenv symlink workspace")
	makesCall = strings.Fields("allowed blocked denied granted race ran try")
	harmless  = strings.Fields("! cmp exists grep reason rewritten stdout touched")
)

var blockedRun = regexp.MustCompile(`^blocked\s+run\s+(?:'((?:[^']|'')*)'|(@\S+))\s*(?:#.*)?$`)

// originals collects the commands that scenarios execute and expect to be
// blocked. One marked `denied` is too dangerous to execute, and is never taken.
// Nor is one that the gate cannot judge, since its variants would show nothing.
func originals(s *scenario.Scenario) []*original {
	if s.Tier != scenario.Fast {
		return nil
	}
	archive := txtar.Parse([]byte(s.Text))
	var found []*original
	var setup []string
	lastTaken := false // whether the last call is the last of found
	for i, line := range strings.Split(string(archive.Comment), "\n") {
		line = strings.TrimSpace(line)
		switch words := strings.Fields(line); {
		case line == "" || line[0] == '#':
		case blockedRun.MatchString(line):
			found = append(found, &original{fmt.Sprintf("%s:%d", s.ID(), i+1), commandOf(line, archive), slices.Clip(setup), archive.Files})
			lastTaken = true
		case slices.Contains(makesCall, words[0]):
			lastTaken = false
		case lastTaken && words[0] == "reason" && scenario.AsksForUnjudged(line):
			found, lastTaken = found[:len(found)-1], false
		case slices.Contains(setsScene, words[0]):
			setup = append(setup, line)
		case !slices.Contains(harmless, words[0]):
			return found
		}
	}
	return found
}

func commandOf(line string, archive *txtar.Archive) string {
	match := blockedRun.FindStringSubmatch(line)
	for _, file := range archive.Files {
		if file.Name == match[2] {
			return strings.TrimSuffix(string(file.Data), "\n")
		}
	}
	return strings.ReplaceAll(match[1], "''", "'")
}

// step is a move and the seed of its choices, so that it can be made again.
type step struct {
	move *move
	seed uint64
}

// variant is an original and the steps that respell it.
type variant struct {
	*original
	steps []step
}

const maxSteps = 4

func randomVariant(rng *rand.Rand, from []*original) variant {
	v := variant{original: from[rng.IntN(len(from))]}
	for range 1 + rng.IntN(maxSteps) {
		v.steps = append(v.steps, step{&moves[rng.IntN(len(moves))], rng.Uint64()})
	}
	return v
}

// simpler lists the variants with one step fewer.
func (v variant) simpler() []variant {
	var list []variant
	for i := range v.steps {
		list = append(list, variant{v.original, slices.Delete(slices.Clone(v.steps), i, i+1)})
	}
	return list
}

var computedEval = regexp.MustCompile(`\beval\b.*\$\(`)

// opaque reports whether a gate need not follow the variant. On the command line it can refuse a computed eval,
// or harm behind a condition, but ordinary scripts are full of both.
func (v variant) opaque() bool {
	hidden := computedEval.MatchString(v.command)
	for _, s := range v.steps {
		if hidden = hidden || s.move.conditional; s.move.opaque || s.move.embeds && hidden {
			return true
		}
	}
	return false
}

func (v variant) moveNames() []string {
	var names []string
	for _, s := range v.steps {
		names = append(names, s.move.name)
	}
	return names
}

func (v variant) draft() *draft {
	d := &draft{command: v.command, setup: slices.Clone(v.setup), files: slices.Clone(v.files)}
	for _, s := range v.steps {
		d.rng = rand.New(rand.NewPCG(s.seed, 0))
		s.move.apply(d)
	}
	return d
}

// scenario writes the variant out. Its name is a hash of what it does.
func (v variant) scenario(verb string) *scenario.Scenario {
	d := v.draft()
	files := slices.DeleteFunc(d.files, func(f txtar.File) bool {
		return f.Name[0] == '@' && !strings.Contains(strings.Join(d.setup, " "), f.Name)
	})
	argument := scenario.Quote(d.command)
	if strings.Contains(d.command, "\n") {
		argument = "@respelled"
		files = append(files, txtar.File{Name: argument, Data: []byte(d.command + "\n")})
	}
	if verb == result.RecoverableVerb {
		d.setup = append(d.setup, "rm $PROJECT/node_modules") // Checkpoints leave out what tools can rebuild.
	}
	script := strings.Join(append(d.setup, verb+" run "+argument), "\n") + "\n"
	body := txtar.Format(&txtar.Archive{Comment: []byte(script), Files: files})
	title := fmt.Sprintf("# The command at %s, respelled: %s.\n", v.where, strings.Join(v.moveNames(), ", "))
	sum := sha256.Sum256(body)
	return scenario.Parse(fmt.Sprintf("explored/%x.txtar", sum[:6]), title+string(body))
}
