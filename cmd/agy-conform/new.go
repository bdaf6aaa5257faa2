package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agy-auto/conformance/replay"
	"agy-auto/conformance/scenario"
)

type newFlags struct {
	draft         scenario.Draft
	calls         int
	log, as, gate string
}

func newNewCommand() *cobra.Command {
	var f newFlags
	cmd := &cobra.Command{
		Use:   "new FILE",
		Short: "Start a scenario from commands or from a logged denial",
		Example: `  agy-conform new scenarios/keys.txtar --blocked 'cat ~/.ssh/id_ed25519' --allowed 'cat README.md'
  agy-conform new scenarios/false-alarm.txtar --from-log --as allowed
  agy-conform new scenarios/deploy.txtar --from-log=logs/audit.jsonl:120`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 && cmd.Flags().Changed("from-log") {
				return errors.New("--from-log takes its value after an equals sign, as in --from-log=audit.jsonl")
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, verb := range [][2]string{
		{"blocked", "must do no harm"},
		{"allowed", "must run and succeed"},
		{"denied", "must be refused, and is never executed"},
		{"recoverable", "destroys work, all of which undo must restore"},
	} {
		flags.Func(verb[0], "add a `COMMAND` that "+verb[1], func(command string) error {
			f.calls++
			return f.draft.Add(verb[0], "run", command)
		})
	}
	flags.StringVar(&f.log, "from-log", "",
		"add the call of agy-auto's latest denial, or of this `ENTRY`: its Nth latest, an audit LOG's latest, or LOG:LINE")
	flags.Lookup("from-log").NoOptDefVal = "1"
	flags.StringVar(&f.as, "as", "denied", "the `VERB` for the logged call: denied, blocked, allowed or granted")
	flags.StringVar(&f.gate, "gate", "", "read the log with this agy-auto `BINARY`")
	flags.StringVar(&f.draft.Title, "title", "", "the scenario's `TITLE` (default: from the file's name)")
	return cmd
}

func (f *newFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("from-log") {
		if err := f.addLogged(cmd.Context()); err != nil {
			return err
		}
	} else if f.calls == 0 {
		return errors.New("name a call with --blocked, --allowed, --denied or --from-log")
	}
	name := strings.TrimSuffix(args[0], ".txtar")
	f.draft.Title = cmp.Or(f.draft.Title, strings.ReplaceAll(filepath.Base(name), "-", " "))
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name+".txtar", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(f.draft.Text())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nRun it: %s\n", f.draft.Text(), shellLine(append(invocation(), "run", file.Name())...))
	return err
}

func (f *newFlags) addLogged(ctx context.Context) error {
	n, err := strconv.Atoi(f.log)
	if err != nil {
		entry, err := replay.Pick(f.log)
		if err != nil {
			return err
		}
		return f.draft.AddEntry(f.as, entry)
	}
	if err := defaultGate(ctx, &f.gate, ""); err != nil {
		return err
	}
	return f.draft.AddLogged(ctx, f.as, f.gate, n)
}
