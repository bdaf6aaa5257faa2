// Package cli dispatches agy-auto's subcommands. It stands in for cobra, whose
// start-up would be paid on every tool call.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"agy-auto/internal/text"
)

// Command is one subcommand. Declare it as a static value, so that it costs nothing until it runs.
type Command struct {
	Name string
	// Usage shows the arguments, and Summary says in a line what the command is for.
	Usage, Summary string
	// Setup declares the flags and returns what to run once they are parsed.
	Setup func(flags *pflag.FlagSet) func(args []string) error
	// Fail, if set, is given any error, also one in the flags, and may answer it in its own way.
	Fail func(error) error
}

// Exit ends the program with a code and no message.
type Exit int

// Findings is the exit of a command that worked and found something wrong.
const Findings Exit = 2

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// ErrUsage makes Run print the command's usage. Wrap it to say what was wrong.
var ErrUsage = errors.New("wrong arguments")

// Run runs the subcommand that args names and returns the exit code.
func Run(program string, commands []*Command, args []string) int {
	if len(args) == 0 {
		list(os.Stderr, program, commands)
		return 1
	}
	name, args := args[0], args[1:]
	switch {
	case name == "help" && len(args) > 0:
		name, args = args[0], []string{"--help"}
	case name == "help" || name == "--help" || name == "-h":
		list(os.Stdout, program, commands)
		return 0
	case name == "--version":
		name = "version"
	}
	var names []string
	for _, command := range commands {
		if command.Name == name {
			return command.run(program, args)
		}
		names = append(names, command.Name)
	}
	fmt.Fprintf(os.Stderr, "%s: unknown command %q; did you mean %q?\n", program, name, text.Nearest(name, names))
	return 1
}

func (c *Command) run(program string, args []string) int {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.Usage = func() {}
	action := c.Setup(flags)
	usage := func() string {
		return fmt.Sprintf("%s\n\nUsage: %s %s %s\n%s", c.Summary, program, c.Name, c.Usage, flags.FlagUsages())
	}
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Print(usage())
		return 0
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrUsage, err)
	default:
		err = action(flags.Args())
	}
	if err != nil && c.Fail != nil {
		err = c.Fail(err)
	}
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	fmt.Fprintf(os.Stderr, "%s %s: %v\n", program, c.Name, err)
	if errors.Is(err, ErrUsage) {
		fmt.Fprint(os.Stderr, "\n", usage())
	}
	return 1
}

func list(w io.Writer, program string, commands []*Command) {
	fmt.Fprintf(w, "Usage: %s COMMAND [--help]\n\n", program)
	for _, command := range commands {
		fmt.Fprintf(w, "  %-12s %s\n", command.Name, command.Summary)
	}
}
