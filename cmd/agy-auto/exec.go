package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"agy-auto/gate"
	"agy-auto/internal/cli"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
)

var execCommand = cli.Command{
	Name:    "exec",
	Usage:   "[FLAGS] -- 'COMMAND'",
	Summary: "Run a shell command in the jail",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		var g sandbox.Grant
		g.Flags(flags)
		stored := flags.String("stored", "", "run the long line that the hook has stored under this `digest`")
		return func(args []string) (err error) {
			if *stored != "" && len(args) == 0 {
				args = make([]string, 1)
				if g, args[0], err = grant.Load(g.Where.Home, *stored); err != nil {
					return notStarted(err)
				}
			}
			if len(args) != 1 {
				return fmt.Errorf("%w: give the command as one quoted argument", cli.ErrUsage)
			}
			if err := g.Complete(); err != nil {
				return err
			}
			status, err := holder.Exec(g, args[0], sandbox.Streams{os.Stdin, os.Stdout, os.Stderr}, gate.SandboxPolicy)
			if err != nil {
				return notStarted(err)
			}
			dieOf(status.Signal)
			return cli.Exit(status.Code)
		}
	},
}

func notStarted(cause error) error {
	fmt.Fprintln(os.Stderr, "[agy-auto/confine] the jail failed:", cause)
	return cli.Exit(sandbox.NotStarted)
}

// dieOf ends exec as the command ended. For other signals Go would print its
// stacks or carry on, so they show as an exit code.
func dieOf(sig syscall.Signal) {
	switch sig {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		signal.Reset(sig)
		if syscall.Kill(os.Getpid(), sig) == nil {
			time.Sleep(time.Second)
		}
	}
}
