// Package cli is agy's command line on top of package fakeagy.
//
// The arguments are agy's own, so the stand-in is steered by the environment:
// FAKEAGY_VERSION picks the profile, FAKEAGY_SCRIPT names the script that plays
// the model, and FAKEAGY_LOG names a file that gets each call's result. Like agy,
// it takes its model from a Gemini API server instead if its settings say so.
package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"agy-auto/fakeagy"
)

// agy's exit codes.
const (
	exitStartup = 1
	exitUsage   = 2
	exitModel   = 3
)

const streamJSON = "stream-json"

type usageError struct{ error }

// invocation is one run of the program.
type invocation struct {
	host           fakeagy.Host
	stdin          io.Reader
	stdout, stderr io.Writer

	version                       bool
	prompt, interactivePrompt     string
	format, inputFormat           string
	settings, agent, conversation string
	timeout                       time.Duration
}

// Main runs the program and returns its exit code. A fault changes the host, to make an agy that breaks its contract.
func Main(args []string, stdout, stderr io.Writer, faults ...func(*fakeagy.Host)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	in := &invocation{stdin: os.Stdin, stdout: stdout, stderr: stderr}
	for _, fault := range faults {
		fault(&in.host)
	}
	defer in.host.Close()

	err := in.run(ctx, args)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if failure, ok := errors.AsType[modelError](err); ok {
		fmt.Fprint(stderr, "AGY_ERROR: ")
		_ = printJSON(stderr, fakeagy.Args{"error": failure.Error()}) // nowhere is left to report to
		return exitModel
	}
	fmt.Fprintln(stderr, "Error:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitStartup
}

func (in *invocation) run(ctx context.Context, args []string) error {
	if err := in.locate(); err != nil {
		return err
	}
	if len(args) > 0 && args[0] == "plugin" {
		return in.plugin(args[1:])
	}
	if err := in.parse(args); err != nil {
		return err
	}
	switch {
	case in.version:
		_, err := fmt.Fprintln(in.stdout, in.host.Profile)
		return err
	case in.prompt == "/hooks":
		return in.listHooks()
	}
	return in.converse(ctx)
}

// locate takes the profile, home, folder and environment from the process.
func (in *invocation) locate() (err error) {
	h := &in.host
	h.Env = os.Environ()
	if h.Profile, err = fakeagy.ParseProfile(cmp.Or(os.Getenv("FAKEAGY_VERSION"), "current")); err != nil {
		return fmt.Errorf("FAKEAGY_VERSION: %w", err)
	}
	if h.Home, err = os.UserHomeDir(); err != nil {
		return err
	}
	h.Dir, err = os.Getwd()
	return err
}

func (in *invocation) flags() *flag.FlagSet {
	h := &in.host
	flags := flag.NewFlagSet("agy", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&in.version, "version", false, "Print the version")
	for _, name := range []string{"p", "print", "prompt"} {
		flags.StringVar(&in.prompt, name, "", "Run one prompt and print the response")
	}
	for _, name := range []string{"i", "prompt-interactive"} {
		flags.StringVar(&in.interactivePrompt, name, "", "Start the interactive session with a prompt")
	}
	flags.Func("add-dir", "Add a directory to the workspace (repeatable)", func(dir string) error {
		h.AddDirs = append(h.AddDirs, dir)
		return nil
	})
	flags.StringVar(&in.format, "output-format", "text", "Output of print mode: text, json or stream-json")
	flags.StringVar(&in.inputFormat, "input-format", "text", "With stream-json, take a turn for each message on standard input")
	flags.DurationVar(&in.timeout, "print-timeout", 5*time.Minute, "Time limit of print mode")
	flags.StringVar(&h.AgentMode, "mode", "", "Agent mode: default, accept-edits, plan or auto")
	flags.StringVar(&in.settings, "settings", "", "JSON, or a file of it, that replaces settings for this run")
	flags.StringVar(&in.agent, "agent", "", "Custom agent to run as")
	flags.StringVar(&in.conversation, "conversation", "", "Resume the conversation with this id")
	flags.String("model", "", "Model to use (no effect here)")
	flags.BoolVar(&h.Sandbox, "sandbox", false, "Run commands in the sandbox")
	if h.Profile != fakeagy.Legacy {
		flags.BoolVar(&h.SkipPermissions, "dangerously-skip-permissions", false, "Approve every tool call without asking")
	}
	return flags
}

func (in *invocation) parse(args []string) error {
	flags := in.flags()
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		in.help(flags)
		return err
	case err != nil:
		return usageError{err}
	case flags.NArg() > 0:
		return usageError{fmt.Errorf("unexpected argument %q", flags.Arg(0))}
	case !slices.Contains([]string{"text", "json", streamJSON}, in.format):
		return usageError{fmt.Errorf("unknown --output-format %q", in.format)}
	case in.inputFormat != "text" && (in.inputFormat != streamJSON || in.format != streamJSON):
		return usageError{errors.New("--input-format is text, or stream-json together with --output-format stream-json")}
	case !slices.Contains([]string{"", "default", "accept-edits", "plan", "auto"}, in.host.AgentMode):
		return usageError{fmt.Errorf("unknown --mode %q", in.host.AgentMode)}
	}
	in.host.Interactive = in.prompt == "" && in.inputFormat != streamJSON
	in.host.Settings = []byte(in.settings)
	if in.settings != "" && !strings.HasPrefix(strings.TrimSpace(in.settings), "{") {
		in.host.Settings, err = os.ReadFile(in.settings)
	}
	return err
}

func (in *invocation) help(flags *flag.FlagSet) {
	fmt.Fprintln(in.stderr, "Usage of agy:")
	flags.VisitAll(func(f *flag.Flag) {
		name := "--" + f.Name
		if len(f.Name) == 1 {
			name = name[1:]
		}
		fmt.Fprintf(in.stderr, "  %-32s%s\n", name, f.Usage)
	})
	fmt.Fprintf(in.stderr, "\nAvailable subcommands:\n  %-32s%s\n", "plugin", "Manage plugins: install DIR, enable NAME, disable NAME, list")
}
