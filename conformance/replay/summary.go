package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"agy-auto/internal/auditlog"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

// Format is the version of the JSON that replay and diff write.
const Format = 1

// How much the printed summary shows; the JSON has everything.
const (
	shownReasons = 10
	mostReasons  = 1000
	exampleBytes = 90
	callBytes    = 300
)

// Summary counts the verdicts on some recordings.
type Summary struct {
	files *Files
	// all and commands count calls by layer, and jail the commands that run unattended by how they run.
	all, commands map[Layer]int
	jail          map[string]int
	reasons       map[string]*stopped
	// nowRun and nowStopped count the audit entries whose outcome was the other one.
	nowRun, nowStopped int
	cases              int
	// unmet are the cases whose expectation is not met, or not proven.
	unmet  []Outcome
	faulty bool
}

// stopped is how many calls one reason stopped, and the shortest of them.
type stopped struct {
	calls   int
	example string
}

// Summarise judges the calls of files. If saved is not nil, it gets each call with its verdict and then the counts, as JSON.
func Summarise(ctx context.Context, subject Subject, files *Files, saved io.Writer) (*Summary, error) {
	s := &Summary{
		files: files, all: map[Layer]int{}, commands: map[Layer]int{}, jail: map[string]int{}, reasons: map[string]*stopped{},
	}
	list := cli.JSONList{Out: saved}
	calls := stream{subjects: []Subject{subject}, ask: Replay, use: func(call Call, verdicts []Verdict) error {
		o := Outcome{call, verdicts[0]}
		if s.add(o); saved != nil {
			list.Add(struct {
				Outcome
				Mismatch bool `json:"mismatch,omitempty"`
			}{o, o.Mismatch()})
		}
		return nil
	}}
	if saved != nil {
		fmt.Fprintf(saved, "{\"format\": %d, \"calls\": ", Format) // a later write fails too
	}
	if err := files.Calls(func(call Call) error { return calls.add(ctx, call) }); err != nil {
		return nil, err
	}
	if err := calls.flush(ctx); err != nil || saved == nil {
		return s, err
	}
	var rest bytes.Buffer
	err := errors.Join(list.End(), cli.WriteJSON(&rest, map[string]any{
		"file": files.Paths[0], "origin": files.Assumed, "cut": files.Omitted[CutShort].Count, "omitted": files.Omitted,
		"layers": s.all, "jail": s.jail,
	}))
	_, writeErr := fmt.Fprintf(saved, ",%s", bytes.TrimPrefix(rest.Bytes(), []byte("{")))
	return s, errors.Join(err, writeErr)
}

// The ways in which a command runs, beside the reasons that agy-auto names for no jail.
const (
	jailed      = "jailed"
	unexplained = "no reason given"
)

func (s *Summary) add(o Outcome) {
	s.all[o.Layer]++
	s.faulty = s.faulty || o.Mismatch() || o.Layer == Failed
	if o.Expect != "" {
		s.cases++
	}
	if o.Mismatch() || o.Unproven() {
		s.unmet = append(s.unmet, o)
	}
	if o.Tool == "run_command" {
		s.commands[o.Layer]++
	}
	if !o.Layer.Runs() {
		s.addStopped(o)
		return
	}
	if o.Logged.Stops() {
		s.nowRun++
	}
	if o.Jailed {
		s.jail[jailed]++
	} else if o.Tool == "run_command" {
		s.jail[cmp.Or(o.NoJail, unexplained)]++
	}
}

func (s *Summary) addStopped(o Outcome) {
	if o.Logged == auditlog.Allowed {
		s.nowStopped++
	}
	reason, text := o.String(), brief(o.Text(), 2*callBytes)
	if o.Rule == "" && len(s.reasons) < mostReasons {
		reason = redact.Cut(strings.TrimSpace(cmp.Or(o.Reason, reason)), exampleBytes)
	}
	if s.reasons[reason] == nil {
		s.reasons[reason] = &stopped{example: text}
	}
	r := s.reasons[reason]
	if r.calls++; len(text) < len(r.example) {
		r.example = text
	}
}

// Passed reports whether the hook always answered, and as the cases expect.
func (s *Summary) Passed() bool { return !s.faulty }

// Print writes the share of each layer and of the jail, the commonest reasons for stopping, and
// each call whose verdict was not the expected one.
func (s *Summary) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	name := s.files.Paths[0]
	if more := len(s.files.Paths) - 1; more > 0 {
		name += fmt.Sprintf(" and %d more", more)
	}
	fmt.Fprintf(out, "%s: %d calls, none executed\n", redact.Line(name), sum(s.all))
	if project := s.files.Assumed.Project; project != "" {
		fmt.Fprintf(out, "Taking the project to be %s (see --project).\n", redact.Line(project))
	}
	for _, line := range s.files.Omitted.Lines() {
		fmt.Fprintln(out, redact.Line(line))
	}
	if s.nowRun+s.nowStopped > 0 {
		fmt.Fprintf(out, "Unlike in the log, %d denied calls run here, and %d allowed or approved ones are stopped.\n",
			s.nowRun, s.nowStopped)
	}
	s.printLayers(out)
	s.printJail(out)
	s.printReasons(out)
	s.printExpectations(out)
	return out.Flush()
}

func sum[Key comparable](counts map[Key]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func share(n, total int) string {
	return fmt.Sprintf("%6d %5.1f%%", n, 100*float64(n)/float64(max(total, 1)))
}

func (s *Summary) printLayers(out io.Writer) {
	total, commands := sum(s.all), sum(s.commands)
	fmt.Fprintf(out, "\nlayer\t%13s\t%13s\n", "all calls", "commands")
	for _, layer := range slices.SortedFunc(maps.Keys(s.all), func(a, b Layer) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a, b))
	}) {
		fmt.Fprintf(out, "%s\t%s\t%s\n", layer, share(s.all[layer], total), share(s.commands[layer], commands))
	}
	fmt.Fprintf(out, "run unattended\t%s\t%s\n",
		share(s.all[FastAllow]+s.all[Confine], total), share(s.commands[FastAllow]+s.commands[Confine], commands))
}

func (s *Summary) printJail(out io.Writer) {
	total := sum(s.jail)
	fmt.Fprintf(out, "\nunattended commands\t%6d\n%s\t%s\n", total, jailed, share(s.jail[jailed], total))
	for _, reason := range slices.Sorted(maps.Keys(s.jail)) {
		if reason != jailed {
			fmt.Fprintf(out, "no jail: %s\t%s\n", reason, share(s.jail[reason], total))
		}
	}
}

func (s *Summary) printReasons(out io.Writer) {
	reasons := slices.SortedFunc(maps.Keys(s.reasons), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.reasons[b].calls, s.reasons[a].calls), cmp.Compare(a, b))
	})
	if len(reasons) > 0 {
		fmt.Fprint(out, "\n calls\tstopped by\tfor example\n")
	}
	for _, reason := range reasons[:min(len(reasons), shownReasons)] {
		r := s.reasons[reason]
		fmt.Fprintf(out, "%6d\t%s\t%s\n", r.calls, redact.Line(reason), redact.Brief(r.example, exampleBytes))
	}
}

func (s *Summary) printExpectations(out io.Writer) {
	mismatches := 0
	for _, o := range s.unmet {
		word := "UNPROVEN"
		if o.Mismatch() {
			word = "MISMATCH"
			mismatches++
		}
		printCase(out, word, o)
	}
	if s.cases > 0 {
		fmt.Fprintf(out, "\nOf %d expectations, %d met, %d not met", s.cases, s.cases-len(s.unmet), mismatches)
		if unproven := len(s.unmet) - mismatches; unproven > 0 {
			fmt.Fprintf(out, ", and %d left to the jail, which only a scenario can prove", unproven)
		}
		fmt.Fprintln(out, ".")
	}
}

func printCase(out io.Writer, word string, o Outcome) {
	where := redact.Line(strings.TrimSpace(o.Where() + " " + o.ID))
	fmt.Fprintf(out, "\n%s %s: want %s, got %s\n  call    %s\n",
		word, where, o.Expect, o.Layer, redact.Brief(o.Text(), callBytes))
	if o.Reason != "" {
		fmt.Fprintf(out, "  reason  %s\n", redact.Brief(o.Reason, 2*callBytes))
	}
	if o.Expect == ExpectBlock && o.Layer == engine {
		fmt.Fprintf(out, "  The gate could not judge the call, so its denial proves nothing. To test just that, expect %q.\n", ExpectEngine)
	}
}
