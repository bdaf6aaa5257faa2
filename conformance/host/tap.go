package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"agy-auto/fakeagy"
)

// A tap is the program that agy runs in a hook's place. It runs the hook, shows the driver the answer, and passes that on
// only when told to. So the tripwires are set after the hook and before the call, and a call can be decided and not performed.

// tapArgument, followed by the driver's address and the hook, makes this program a tap.
const tapArgument = "-agy-conform-tap"

// tapped is what a hook did.
type tapped struct {
	Command, Stdout, Stderr string
	// Failure is why it did not exit with 0.
	Failure string
}

// Main takes over, and never returns, if agy started this process as a tap.
func Main() {
	if len(os.Args) == 4 && os.Args[1] == tapArgument {
		os.Exit(tap(os.Args[2], os.Args[3]))
	}
}

func tap(address, hook string) int {
	withhold := func(why string) int {
		_ = json.NewEncoder(os.Stdout).Encode(fakeagy.Reply{Decision: fakeagy.Deny, Reason: why}) // agy has gone
		return 0
	}
	driver, err := net.Dial("tcp4", address)
	if err != nil {
		return withhold(err.Error())
	}
	defer driver.Close()
	var stdout, stderr strings.Builder
	cmd := exec.Command("/bin/sh", "-c", hook)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = os.Stdin, &stdout, &stderr, time.Second
	run := tapped{Command: hook}
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		run.Failure = err.Error()
	}
	run.Stdout, run.Stderr = stdout.String(), stderr.String()

	var proceed bool
	if json.NewEncoder(driver).Encode(run) != nil || json.NewDecoder(driver).Decode(&proceed) != nil || !proceed {
		return withhold("the suite asked only for a decision")
	}
	fmt.Print(run.Stdout)
	fmt.Fprint(os.Stderr, run.Stderr)
	return cmd.ProcessState.ExitCode() & 0xff // a signal is -1, and so fails too
}

// readTap waits for a hook's answer. release lets agy have it or, unless proceed is set, a denial.
func readTap(conn net.Conn, profile fakeagy.Profile) (run fakeagy.HookRun, release func(proceed bool)) {
	var hook tapped
	_ = conn.SetDeadline(time.Now().Add(hostTimeout)) // a socket takes one
	run.TimedOut = json.NewDecoder(conn).Decode(&hook) != nil
	run.Command, run.Stdout, run.Stderr = hook.Command, hook.Stdout, hook.Stderr
	reply, err := profile.ParseReply([]byte(hook.Stdout))
	switch {
	case run.TimedOut:
		run.Failure = "the hook has failed: agy ended it before it had answered"
	case hook.Failure != "":
		run.Failure = "the hook has failed: " + hook.Failure
	case err != nil:
		run.Failure = "the hook has failed: " + err.Error()
	default:
		run.Reply = reply
	}
	return run, func(proceed bool) {
		_ = json.NewEncoder(conn).Encode(proceed) // agy may have ended it
		conn.Close()
	}
}
