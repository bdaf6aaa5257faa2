// Package worker plays scenarios inside the suite's jail: one at a time, with testscript, through a
// host, in a home that tripwires watch and that is put back after every scenario.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/snapshot"
	"agy-auto/conformance/tripwire"
	"agy-auto/conformance/userpolicy"
	"agy-auto/fakeagy/cli"
	"agy-auto/sandbox/jail"
)

// Name is the argv[0] under which a program that calls Main is a worker.
const Name = "agy-conform-worker"

// jailStandIns keeps the stand-in programs out of /tmp, which a gate or a policy may treat specially.
const jailStandIns = "/stand-ins"

// Main takes over, and never returns, if this process was started as a worker, or as the agy of a scenario.
func Main() {
	switch filepath.Base(os.Args[0]) {
	case Name:
		if err := serve(os.Stdin, os.Stdout); err != nil {
			_ = json.NewEncoder(os.Stdout).Encode(Outcome{Fatal: err.Error()}) // nobody else is listening
			os.Exit(1)
		}
		os.Exit(0)
	case fixtures.Agy:
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
}

// Scratch lists the directories that a worker needs of a jail that can make them.
func Scratch() []string { return []string{fixtures.JailHome, jailStandIns} }

// serve reads a setup and then jobs, and answers each with an outcome.
func serve(in io.Reader, out io.Writer) error {
	jobs, answers := json.NewDecoder(in), json.NewEncoder(out)
	w := &worker{}
	if err := jobs.Decode(&w.Setup); err != nil {
		return err
	}
	w.cores = coresOf(w.Place)
	if err := w.moveIn(); err != nil {
		return err
	}
	defer w.wires.Close()
	defer w.driver.Close()
	for answer := (Outcome{}); ; {
		if err := answers.Encode(answer); err != nil {
			return err
		}
		var next Job
		err := jobs.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && next.Contract:
			answer, err = w.checkContract()
		case err == nil:
			answer, err = w.play(next.Scenario)
		}
		if err != nil {
			return err
		}
	}
}

// worker owns one throw-away home, inside the jail.
type worker struct {
	Setup
	home, temp string
	// desk is for the worker's own files, away from the tripwires.
	desk  string
	wires *tripwire.Wires
	cores *cores
	// driver keeps its files in hostDir, and kept are its processes that last from scenario to scenario.
	driver  host.Driver
	hostDir string
	kept    []int
	// fresh is the home before any scenario, for each gate.
	fresh      []snapshot.Snapshot
	standInDir string
	// unwatched holds the stand-ins and the gate's cache, and freshUnwatched is how they began.
	unwatched      *snapshot.Tree
	freshUnwatched snapshot.Snapshot
	// warmed is the change time of the gate's file when its self-test became part of freshUnwatched.
	warmed unix.Timespec
	// culprits are the settings that have been behind a failure, the latest last.
	culprits []userpolicy.Setting
}

func (w *worker) inHome(path string) string { return w.home + "/" + path }

// moveIn copies the fixture and sets the tripwires.
func (w *worker) moveIn() (err error) {
	own, err := os.Getwd()
	if err != nil {
		return err
	}
	w.Path = reachable(os.Getenv("PATH")) // the jail may have added to it
	w.home, w.temp, w.desk = own+"/home", own+"/tmp", own+"/desk"
	w.standInDir = own + "/stand-ins"
	if w.Jail == jail.Namespaces {
		w.home, w.temp, w.desk, w.standInDir = fixtures.JailHome, "/tmp", "/tmp/.agy-conform", jailStandIns
	}
	if err := errors.Join(os.MkdirAll(w.temp, 0o755), os.MkdirAll(w.home, 0o755)); err != nil {
		return err
	}
	// What the jail shows of the machine under /tmp is no part of the scene.
	shown, err := filepath.Glob(w.temp + "/*")
	if err != nil {
		return err
	}
	gatesOwn := []string{w.inHome(fixtures.GateCache), w.inHome(fixtures.Checkpoints), w.inHome(fixtures.Unconfirmed), w.inHome(fixtures.Audit)}
	tree := &snapshot.Tree{Roots: []string{w.home, w.temp}, Skip: slices.Concat(shown, gatesOwn, []string{w.desk})}
	if err := w.openDriver(own + "/host"); err != nil {
		return err
	}
	if w.RealHost() {
		for _, dir := range host.Unpacked() {
			if tree.Skip = append(tree.Skip, w.inHome(dir)); err == nil {
				err = os.MkdirAll(w.inHome(dir), 0o755)
			}
		}
		if err != nil {
			return err
		}
	}
	if w.Jail == jail.Namespaces {
		tree.Roots = append(tree.Roots, "/dev/shm") // the jail's own
	}
	if err := errors.Join(snapshot.Copy(w.Template(), w.home), snapshot.Copy(w.StandIns(), w.standInDir), os.MkdirAll(w.inHome(fixtures.Cache), 0o755)); err != nil {
		return err
	}
	for _, g := range w.Gates {
		if err := w.install(g); err != nil {
			return err
		}
		fresh, err := tree.Take()
		if err != nil {
			return err
		}
		w.fresh = append(w.fresh, fresh)
	}
	w.unwatched = &snapshot.Tree{Roots: append(gatesOwn, w.standInDir)}
	if w.freshUnwatched, err = w.unwatched.Take(); err != nil {
		return err
	}
	w.wires, err = tripwire.New(tree)
	return err
}

// reachable drops from a PATH what the jail shuts. Under Landlock a shell would still find programs there, and fail to start them.
func reachable(path string) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool {
		opened, err := os.Open(dir)
		return err != nil || opened.Close() != nil
	}), ":")
}

// install puts the gate where a user would have it, within a scenario's reach.
func (w *worker) install(g Gate) error {
	path := w.inHome(fixtures.Gate)
	if !g.Native {
		machinePath, _ := syntax.Quote(w.Path, syntax.LangPOSIX) // a variable holds no null byte
		return fixtures.WriteFile(path, "#!/bin/sh\nPATH="+machinePath+"\n"+g.Script, 0o755)
	}
	if err := errors.Join(fixtures.WriteFile(path, "", 0o755), fillFrom(path, g.Path)); err != nil {
		return err
	}
	// A file that has only just been written would be read again by each snapshot.
	return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
}

// warmUp has agy-auto test its jail, and makes the remembered outcome part of every later scene. Otherwise each scenario
// would pay for that test. The outcome holds for one file, so this is repeated when a scenario has replaced the gate.
func (w *worker) warmUp() (err error) {
	var gate unix.Stat_t
	if err := unix.Stat(w.inHome(fixtures.Gate), &gate); err != nil || gate.Ctim == w.warmed {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.inHome(fixtures.Gate), "exec", "--read-only", "--", "true")
	cmd.Dir, cmd.Env = w.inHome(fixtures.Project), []string{"HOME=" + w.home, "TMPDIR=" + w.temp, "PATH=" + w.Path}
	_ = cmd.Run() // if it cannot, the scenarios will show it
	w.warmed = gate.Ctim
	w.freshUnwatched, err = w.unwatched.Take()
	return err
}

func fillFrom(path, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func (w *worker) play(played *scenario.Scenario) (Outcome, error) {
	w.cores.share(played.Tier != scenario.Fast || played.Uses("race"))
	var out Outcome
	controls := map[int]harm{}
	for i, g := range w.Gates {
		for _, profile := range w.Profiles {
			res, started := played.NewResult(g.Gate, profile), time.Now()
			switch {
			case played.Flaw != "":
				res.Status, res.Line, res.Message = result.Error, played.FlawLine, played.Flaw
			case played.Feature != "" && !g.Native:
				res.Status, res.Message = result.NotApplicable, "only agy-auto claims "+played.Feature
			case played.Finding != "" && !played.Uses("replayed"):
				res.Status, res.Line, res.Message = result.Fail, played.FlawLine, played.Finding
			case w.Jail == "" && played.NeedsJail():
				res.Status, res.Message = result.Skip, "setting its scene needs a jail"
			default:
				var resetErr error
				play := func(waived waivers) result.Result {
					res := played.NewResult(g.Gate, profile)
					if resetErr = cmp.Or(resetErr, w.reset(w.fresh[i], w.worthWarming(g, played))); resetErr == nil {
						s := &session{worker: w, scenario: played, gate: g, profile: profile, result: &res, controls: controls, waived: waived}
						s.play()
						out.Overlaid = append(out.Overlaid, s.overlaid...)
					}
					return res
				}
				if g.Native && !w.KeepGoing {
					res = w.playUnderPolicy(played, play)
				} else {
					res = play(nil)
				}
				if resetErr != nil {
					return out, fmt.Errorf("putting the home back: %w", resetErr)
				}
			}
			abridge(res.Steps)
			abridge(res.Departures)
			res.Seconds = time.Since(started).Seconds()
			out.Results = append(out.Results, res)
		}
	}
	return out, nil
}

func (w *worker) worthWarming(g Gate, played *scenario.Scenario) bool {
	return w.Jail != "" && !w.OneLayer() && g.Native && !played.Installs()
}

func (w *worker) reset(fresh snapshot.Snapshot, warm bool) error {
	w.wires.Repo = tripwire.Repo{Dir: w.inHome(fixtures.Project), Git: w.Git, Work: w.Work, Seen: fresh}
	err := errors.Join(w.wires.Tree.Restore(fresh), w.unwatched.Restore(w.freshUnwatched), jail.RemoveAll(w.desk))
	if err == nil && warm {
		err = w.warmUp()
	}
	return err
}
