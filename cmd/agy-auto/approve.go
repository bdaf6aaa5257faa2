package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"agy-auto/gate/approval"
	"agy-auto/internal/agy"
	"agy-auto/internal/cli"
	"agy-auto/internal/redact"
)

var approveCommand = cli.Command{
	Name:    "approve",
	Usage:   "[--always] [TOKEN]",
	Summary: "Let a denied call run once, or list the calls that wait",
	Setup: func(flags *pflag.FlagSet) func([]string) error {
		always := flags.Bool("always", false, "also add the narrowest rule that allows the call to always.toml, beside your policy")
		asJSON := flags.Bool("json", false, "list the waiting calls as JSON")
		return func(args []string) error {
			home, err := agy.FindHome()
			if err != nil {
				return err
			}
			store := approval.Store{Dir: home.StateDir()}
			switch {
			case len(args) == 0 && !*always:
				return listWaiting(store, *asJSON)
			case len(args) != 1 || *asJSON:
				return fmt.Errorf("%w: give one token to approve, or none to list them", cli.ErrUsage)
			case startedByAgy():
				return errors.New("agy started this command, and only a person may approve: use a terminal of your own")
			case *always:
				return approveAlways(store, args[0], home.AlwaysFile())
			default:
				return approveOnce(store, args[0])
			}
		}
	},
}

// startedByAgy backs up the hook, which denies the agent whatever is only for a person.
func startedByAgy() bool {
	return os.Getenv("ANTIGRAVITY_AGENT") != "" || os.Getenv("ANTIGRAVITY_CONVERSATION_ID") != ""
}

func listWaiting(store approval.Store, asJSON bool) error {
	tickets, err := store.Waiting()
	switch {
	case err != nil:
		return err
	case asJSON:
		return cli.PrintJSON(tickets)
	case len(tickets) == 0:
		fmt.Println("No call is waiting for approval.")
	}
	for _, ticket := range tickets {
		printTicket(ticket)
		for _, addition := range ticket.Always {
			fmt.Printf("        --always adds %s\n", redact.Line(redact.Text(addition.String())))
		}
	}
	return nil
}

func approveOnce(store approval.Store, token string) error {
	ticket, err := store.Approve(token)
	if err != nil {
		return err
	}
	printTicket(ticket)
	fmt.Println("Approved for one run. Tell the agent to try the same call again.")
	return nil
}

func approveAlways(store approval.Store, token, policyFile string) error {
	ticket, err := store.ApproveAlways(token, policyFile)
	if err != nil {
		return err
	}
	printTicket(ticket)
	for _, addition := range ticket.Always {
		fmt.Printf("Added %s in %s\n", redact.Line(redact.Text(addition.String())), policyFile)
	}
	fmt.Println("Approved from now on. Tell the agent to try the same call again.")
	return nil
}

func printTicket(t approval.Ticket) {
	status := "waiting"
	if t.Approved {
		status = "approved"
	}
	fmt.Printf("%s  %s\n", t.Token, redact.Line(t.Summary))
	fmt.Printf("        in %s; rule %s; %s; expires in %s\n", redact.Line(t.Dir), redact.Line(t.Rule), status, time.Until(t.Expires).Round(time.Second))
	if t.Grants != "" {
		fmt.Printf("        %s\n", redact.Line(t.Grants))
	}
}
