// Package launch starts agy for unattended work, and accounts for what was denied.
package launch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agy-auto/activate/doctor"
	"agy-auto/gate/policy"
	"agy-auto/internal/activity"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
)

// Options describe a run.
type Options struct {
	Home agy.Home
	// Project is where agy starts, and all that it may work on.
	Project string
	// Worker names the run to the gate. If it is empty, the run's own id does.
	Worker string
	// Plan makes the run read-only.
	Plan bool
	Args []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Warn receives what the user should know, but does not stop the run.
	Warn func(string)
}

// Outcome is how a run ended.
type Outcome struct {
	// Project and Conversation say where the gate has recorded the run.
	Project, Conversation string
	// Denied has a line for each action that the gate or agy refused.
	Denied []string
	// Hindered says that a command failed after the jail had withheld something from it.
	Hindered bool
	// Failure is set if agy did not exit with 0.
	Failure error
}

// Unsafe lists the findings for which agy was not started.
type Unsafe []doctor.Finding

func (u Unsafe) Error() string {
	var text strings.Builder
	text.WriteString("agy was not started")
	for _, finding := range u {
		text.WriteString("\n" + finding.String())
	}
	return text.String()
}

// Run starts agy if the gate is loaded, untampered and answering, and waits for it.
func Run(opts Options) (Outcome, error) {
	project, err := ProjectRoot(opts.Home, opts.Project)
	if err != nil {
		return Outcome{}, err
	}
	program, err := agy.FindProgram()
	if err != nil {
		return Outcome{}, err
	}
	listed, err := program.Flags()
	if err != nil {
		return Outcome{}, err
	}
	line, err := parseCommandLine(opts.Args, listed, opts.Warn)
	if err != nil {
		return Outcome{}, err
	}
	line.add("add-dir", project)
	if opts.Plan && !line.has("mode") {
		line.add("mode", "plan")
	}
	if err := preflight(opts, project, line); err != nil {
		return Outcome{}, err
	}
	if err := inlinePrompt(opts, project, line); err != nil {
		return Outcome{}, err
	}

	id := strings.ToLower(rand.Text())
	cmd := exec.Command(string(program))
	cmd.Dir, cmd.Stdin = project, opts.Stdin
	cmd.Env = environment(cmd.Environ(), opts, project, id)
	output := watch(cmd, line, opts.Stdout, opts.Stderr)
	cmd.Args = append(cmd.Args, line.words()...)
	outcome := Outcome{Project: project, Conversation: id, Failure: relaySignals(cmd)}
	own := output.finish()

	events, err := activity.Read(opts.Home, project)
	if err != nil {
		return outcome, fmt.Errorf("the gate's denials cannot be read: %w", err)
	}
	for _, e := range events {
		switch {
		case e.Conversation != id:
		case e.Kind == activity.Denied:
			outcome.Denied = append(outcome.Denied, redact.Line("gate: "+e.Call+": "+e.Reason))
		case e.Kind == activity.Withheld && e.Failed:
			outcome.Hindered = true
		}
	}
	for _, action := range own {
		outcome.Denied = append(outcome.Denied, "agy: "+redact.Brief(action, 300))
	}
	return outcome, nil
}

// ProjectRoot resolves dir, and refuses one that holds the home.
func ProjectRoot(home agy.Home, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("the project: %w", err)
	}
	if fspath.Within(string(home), dir) {
		return "", fmt.Errorf("%s holds your whole home, so it cannot be a project; start in one, or pass --project", dir)
	}
	return dir, nil
}

func preflight(opts Options, project string, line *commandLine) error {
	subject := doctor.Subject{Home: opts.Home, Project: project, Launch: doctor.Launch{
		Dir:       project,
		Flags:     line.only("add-dir", "settings").words(),
		Agent:     line.value("agent"),
		Unchecked: line.has(skipPermissions) || line.has("settings"),
	}}
	for _, dir := range line.only("add-dir").args {
		if resolved, err := fspath.Resolve(project, dir.value, true); err == nil {
			subject.Launch.Workspaces = append(subject.Launch.Workspaces, resolved)
		}
	}
	var unsafe Unsafe
	for _, finding := range doctor.Preflight(subject) {
		switch finding.Level {
		case doctor.Fail:
			unsafe = append(unsafe, finding)
		case doctor.Warn:
			opts.Warn(finding.Message)
		}
	}
	if unsafe != nil {
		return unsafe
	}
	return nil
}

func inlinePrompt(opts Options, project string, line *commandLine) error {
	where := policy.Locate(opts.Home, os.Getenv)
	where.Projects = []string{project}
	loaded, err := policy.Load(where)
	if err != nil {
		return err
	}
	for i, arg := range line.args {
		if slices.Contains(promptFlags, arg.flag) {
			if line.args[i].value, err = inline(arg.value, project, loaded.Scope(where), opts.Warn); err != nil {
				return err
			}
		}
	}
	return nil
}

// environment sets the variables that tell the gate of this run, in place of those of a run around it.
func environment(env []string, opts Options, project, id string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == agy.EnvProject || name == agy.EnvRun || name == agy.EnvWorkerTicket || name == agy.EnvWorkerMode
	})
	env = append(env, agy.EnvProject+"="+project, agy.EnvRun+"="+id, agy.EnvWorkerTicket+"="+cmp.Or(opts.Worker, id))
	if opts.Plan {
		env = append(env, agy.EnvWorkerMode+"="+agy.WorkerReadOnly)
	}
	return env
}

// relaySignals runs agy and outlives it, so that the denials are listed however it ends.
func relaySignals(cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	cmd.WaitDelay = time.Second // a background task may hold agy's output open
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // it may have ended already
		}
	}()
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}
