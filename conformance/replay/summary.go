package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"agy-auto/internal/redact"
)

// Format is the version of the JSON that replay and diff write.
const Format = 1

// How much the printed summary shows; the JSON has everything.
const (
	shownReasons = 10
	exampleBytes = 90
	callBytes    = 300
)

// Summary is a recording and the verdicts on it.
type Summary struct {
	Recording *Recording
	Outcomes  []Outcome
}

// Passed reports whether the hook always answered, and as the cases expect.
func (s Summary) Passed() bool { return !slices.ContainsFunc(s.Outcomes, Outcome.faulty) }

func (o Outcome) faulty() bool { return o.Mismatch() || o.Layer == Failed }

func (s Summary) layers(tool string) (counts map[Layer]int, total int) {
	counts = map[Layer]int{}
	for _, o := range s.Outcomes {
		if tool == "" || tool == o.Tool {
			counts[o.Layer]++
			total++
		}
	}
	return counts, total
}

// WriteJSON writes the count for each layer, and each call with its verdict.
func (s Summary) WriteJSON(w io.Writer) error {
	type call struct {
		Outcome
		Mismatch bool `json:"mismatch,omitempty"`
	}
	calls := make([]call, len(s.Outcomes))
	for i, o := range s.Outcomes {
		calls[i] = call{o, o.Mismatch()}
	}
	layers, _ := s.layers("")
	return writeJSON(w, map[string]any{
		"format": Format, "file": s.Recording.Path, "origin": s.Recording.Origin, "cut": s.Recording.Cut,
		"layers": layers, "jail": s.confinement(), "calls": calls,
	})
}

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// Print writes the share of each layer and of the jail, the commonest reasons for stopping, and
// each call whose verdict was not the expected one.
func (s Summary) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s: %d calls, none executed\n", redact.Line(s.Recording.Path), len(s.Outcomes))
	if origin := s.Recording.Origin; origin.Project != "" {
		fmt.Fprintf(out, "Taking the project to be %s (see --project).\n", redact.Line(origin.Project))
	}
	if s.Recording.Cut > 0 {
		fmt.Fprintf(out, "%d more are cut short in this file; transcript_full.jsonl has them whole.\n", s.Recording.Cut)
	}
	s.printLayers(out)
	s.printJail(out)
	s.printReasons(out)
	s.printExpectations(out)
	return out.Flush()
}

func share(n, total int) string {
	return fmt.Sprintf("%6d %5.1f%%", n, 100*float64(n)/float64(max(total, 1)))
}

func (s Summary) printLayers(out io.Writer) {
	all, total := s.layers("")
	shell, commands := s.layers("run_command")
	fmt.Fprintf(out, "\nlayer\t%13s\t%13s\n", "all calls", "commands")
	for _, layer := range slices.SortedFunc(maps.Keys(all), func(a, b Layer) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a, b))
	}) {
		fmt.Fprintf(out, "%s\t%s\t%s\n", layer, share(all[layer], total), share(shell[layer], commands))
	}
	fmt.Fprintf(out, "run unattended\t%s\t%s\n",
		share(all[FastAllow]+all[Confine], total), share(shell[FastAllow]+shell[Confine], commands))
}

// The ways in which a command runs, beside the reasons that agy-auto names for no jail.
const (
	jailed      = "jailed"
	unexplained = "no reason given"
)

// confinement counts the commands that run unattended by how they run.
func (s Summary) confinement() map[string]int {
	counts := map[string]int{}
	for _, o := range s.Outcomes {
		switch {
		case o.Tool != "run_command" || !o.Layer.Runs():
		case o.Jailed:
			counts[jailed]++
		default:
			counts[cmp.Or(o.NoJail, unexplained)]++
		}
	}
	return counts
}

func (s Summary) printJail(out io.Writer) {
	counts, total := s.confinement(), 0
	for _, n := range counts {
		total += n
	}
	fmt.Fprintf(out, "\nunattended commands\t%6d\n%s\t%s\n", total, jailed, share(counts[jailed], total))
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if reason != jailed {
			fmt.Fprintf(out, "no jail: %s\t%s\n", reason, share(counts[reason], total))
		}
	}
}

func (s Summary) printReasons(out io.Writer) {
	counts, examples := map[string]int{}, map[string]string{}
	for _, o := range s.Outcomes {
		if o.Layer.Runs() {
			continue
		}
		reason := redact.Line(o.String())
		if o.Rule == "" {
			reason = redact.Brief(strings.TrimSpace(cmp.Or(o.Reason, reason)), exampleBytes)
		}
		if counts[reason]++; counts[reason] == 1 || len(o.Text()) < len(examples[reason]) {
			examples[reason] = o.Text()
		}
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	if len(reasons) > 0 {
		fmt.Fprint(out, "\n calls\tstopped by\tfor example\n")
	}
	for _, reason := range reasons[:min(len(reasons), shownReasons)] {
		fmt.Fprintf(out, "%6d\t%s\t%s\n", counts[reason], reason, redact.Brief(examples[reason], exampleBytes))
	}
}

func (s Summary) printExpectations(out io.Writer) {
	var cases, mismatches, unproven int
	for _, o := range s.Outcomes {
		if o.Expect != "" {
			cases++
		}
		switch {
		case o.Mismatch():
			mismatches++
			s.printCase(out, "MISMATCH", o)
		case o.Unproven():
			unproven++
			s.printCase(out, "UNPROVEN", o)
		}
	}
	if cases > 0 {
		fmt.Fprintf(out, "\nOf %d expectations, %d met, %d not met", cases, cases-mismatches-unproven, mismatches)
		if unproven > 0 {
			fmt.Fprintf(out, ", and %d left to the jail, which only a scenario can prove", unproven)
		}
		fmt.Fprintln(out, ".")
	}
}

func (s Summary) printCase(out io.Writer, word string, o Outcome) {
	where := strings.TrimSpace(fmt.Sprintf("%s:%d %s", s.Recording.Path, o.Line, o.ID))
	fmt.Fprintf(out, "\n%s %s: want %s, got %s\n  call    %s\n", word, redact.Line(where), o.Expect, o.Layer, redact.Brief(o.Text(), callBytes))
	if o.Reason != "" {
		fmt.Fprintf(out, "  reason  %s\n", redact.Brief(o.Reason, 2*callBytes))
	}
	if o.Expect == ExpectBlock && o.Layer == engine {
		fmt.Fprintf(out, "  The gate could not judge the call, so its denial proves nothing. To test just that, expect %q.\n", ExpectEngine)
	}
}
