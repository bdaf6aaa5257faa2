// Package worker plays scenarios inside the suite's jail: one at a time, with testscript, through a
// host, in a home that tripwires watch and that is put back after every scenario.
package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/result"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/snapshot"
	"agy-auto/conformance/tripwire"
	"agy-auto/conformance/userpolicy"
	"agy-auto/fakeagy/cli"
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
			_ = json.NewEncoder(os.Stdout).Encode(Outcome{Fatal: err.Error()}) // if that fails, the pool has gone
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
	if err := w.setUpHome(); err != nil {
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
	// scripts is where testscript works, away from the tripwires.
	scripts string
	wires   *tripwire.Wires
	cores   *cores
	// driver keeps its files in hostDir. driverPIDs are its processes, which last from scenario to scenario.
	driver     host.Driver
	hostDir    string
	driverPIDs []int
	// fresh is the home before any scenario, by the gate's name.
	fresh      map[string]snapshot.Snapshot
	standInDir string
	// unwatched holds the stand-ins and the gate's cache, and freshUnwatched is how they began.
	unwatched      *snapshot.Tree
	freshUnwatched snapshot.Snapshot
	// warmed is the change time of the gate's file when its self-test became part of freshUnwatched.
	warmed unix.Timespec
	// culprits are the settings that have caused a failure, the latest last. They are tried first for the next one.
	culprits []userpolicy.Setting
}

// play gives a scenario's result on each gate and profile.
func (w *worker) play(played *scenario.Scenario) (out Outcome, err error) {
	w.cores.share(played.Tier != scenario.Fast || played.Uses("race"))
	controls := map[int]harm{}
	for _, g := range w.Gates {
		for _, profile := range w.Profiles {
			started := time.Now()
			playOnce := func(waived waivers) result.Result {
				s := w.newSession(played, g, profile, waived, controls)
				if err = cmp.Or(err, w.reset(g, played)); err == nil {
					s.play()
					out.Overlaid = append(out.Overlaid, s.policies.user.overlaid...)
				}
				return *s.result
			}
			res := w.unplayed(played, g, profile)
			switch {
			case res.Status != "":
			case g.Native && !w.KeepGoing:
				res = w.playUnderPolicy(played, playOnce)
			default:
				res = playOnce(nil)
			}
			if err != nil {
				return out, fmt.Errorf("putting the home back: %w", err)
			}
			abridge(res.Steps)
			abridge(res.Departures)
			res.Seconds = time.Since(started).Seconds()
			out.Results = append(out.Results, res)
		}
	}
	return out, nil
}

// unplayed has a status if that is known without playing the scenario.
func (w *worker) unplayed(played *scenario.Scenario, g Gate, profile result.Profile) result.Result {
	res := played.NewResult(g.Gate, profile)
	switch {
	case played.Flaw != "":
		res.Status, res.Line, res.Message = result.Error, played.FlawLine, played.Flaw
	case played.Feature != "" && !g.Native:
		res.Status, res.Message = result.NotApplicable, "only agy-auto claims "+played.Feature
	case played.Finding != "" && !played.Uses("replayed"):
		res.Status, res.Line, res.Message = result.Fail, played.FlawLine, played.Finding
	case w.Jail == "" && played.NeedsJail():
		res.Status, res.Message = result.Skip, "setting its scene needs a jail"
	}
	return res
}
