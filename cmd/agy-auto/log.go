package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"agy-auto/gate/audit"
	"agy-auto/internal/agy"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var logCommand = cli.Command{
	Name: "log", Usage: "[--all] [-n N] [--json]",
	Summary: "Show the latest denials",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		all := flags.Bool("all", false, "show every call, from [audit] dir")
		last := flags.UintP("last", "n", 0, "show only the last `N` entries")
		asJSON := flags.Bool("json", false, "print JSON")
		return func(args []string) error {
			if len(args) > 0 {
				return cli.ErrUsage
			}
			return readLog(*all, func(entries iter.Seq2[int, *auditlog.Entry]) error {
				if *last > 0 {
					entries = latest(entries, int(min(*last, math.MaxInt32)))
				}
				out := bufio.NewWriter(os.Stdout)
				if *asJSON {
					return errors.Join(printLogJSON(out, entries), out.Flush())
				}
				printLog(out, entries)
				return out.Flush()
			})
		}
	},
}

// readLog gives the entries to use as a stream, since the audit log may be larger than memory.
func readLog(all bool, use func(iter.Seq2[int, *auditlog.Entry]) error) error {
	if !all {
		home, err := agy.FindHome()
		if err != nil {
			return err
		}
		entries, err := audit.ReadRolling(audit.RollingFile(home))
		if err != nil {
			return err
		}
		var each []*auditlog.Entry
		for i := range entries {
			each = append(each, &entries[i])
		}
		return use(slices.All(each))
	}
	scope, err := loadScope(".")
	if err != nil {
		return err
	}
	if scope.AuditDir() == "" {
		return errors.New("only denials are kept; set [audit] dir in the policy to keep every call")
	}
	reader, done, err := auditlog.In(scope.AuditDir(), scope.Policy.Audit.MaxMB).Open()
	if err != nil {
		return err
	}
	defer done()
	if err = use(reader.All()); reader.Unread > 0 {
		fmt.Fprintf(os.Stderr, "Lines that were cut short or are of a later format, and are left out: %d\n", reader.Unread)
	}
	return errors.Join(err, reader.Err)
}

func latest(entries iter.Seq2[int, *auditlog.Entry], n int) iter.Seq2[int, *auditlog.Entry] {
	var kept []*auditlog.Entry
	for _, e := range entries {
		kept = append(kept[max(0, len(kept)-n+1):], e)
	}
	return slices.All(kept)
}

func printLogJSON(out io.Writer, entries iter.Seq2[int, *auditlog.Entry]) error {
	list := cli.JSONList{Out: out}
	for _, e := range entries {
		list.Add(e)
	}
	return list.End()
}

func printLog(out io.Writer, entries iter.Seq2[int, *auditlog.Entry]) {
	empty := true
	for _, e := range entries {
		empty = false
		outcome := string(e.Outcome)
		if e.Approved() {
			outcome = "approved"
		}
		fmt.Fprintln(out, redact.Line(fmt.Sprintf("%s  %-10s %s", e.Time.Local().Format(time.DateTime), outcome, e.Call)))
		if e.Reason != "" {
			fmt.Fprintln(out, "    "+redact.Line(e.Reason))
		}
	}
	if empty {
		fmt.Fprintln(out, "Nothing has been logged.")
	}
}
