package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/host"
	"agy-auto/conformance/scenario"
	"agy-auto/conformance/snapshot"
	"agy-auto/conformance/tripwire"
	"agy-auto/internal/text"
	"agy-auto/sandbox/jail"
)

func (w *worker) inHome(path string) string { return w.home + "/" + path }

// setUpHome copies the fixture, records it with each gate installed, and sets the tripwires.
func (w *worker) setUpHome() error {
	own, err := os.Getwd()
	if err != nil {
		return err
	}
	w.Path = reachable(os.Getenv("PATH")) // the jail may have added to it
	w.home, w.temp, w.scripts, w.standInDir = own+"/home", own+"/tmp", own+"/scripts", own+"/stand-ins"
	var roots []string
	if w.Jail == jail.Namespaces { // these are the jail's own
		w.home, w.temp, w.scripts, w.standInDir = fixtures.JailHome, "/tmp", "/tmp/.agy-conform", jailStandIns
		roots = []string{"/dev/shm"}
	}
	err = errors.Join(
		w.openDriver(own+"/host"), snapshot.Copy(w.Template(), w.home), snapshot.Copy(w.StandIns(), w.standInDir),
		os.MkdirAll(w.temp, 0o755), os.MkdirAll(w.inHome(fixtures.Cache), 0o755))
	if err != nil {
		return err
	}
	// What the jail shows of the machine under /tmp is no part of the scene.
	shown, err := filepath.Glob(w.temp + "/*")
	if err != nil {
		return err
	}
	var gatesOwn []string
	for _, dir := range []string{fixtures.GateCache, fixtures.Checkpoints, fixtures.Unconfirmed, fixtures.Remotes, fixtures.Audit} {
		gatesOwn = append(gatesOwn, w.inHome(dir))
	}
	tree := &snapshot.Tree{Roots: append(roots, w.home, w.temp), Skip: slices.Concat(shown, gatesOwn, []string{w.scripts})}
	if w.RealHost() {
		for _, dir := range host.Unpacked() {
			tree.Skip = append(tree.Skip, w.inHome(dir))
			if err := os.MkdirAll(w.inHome(dir), 0o755); err != nil {
				return err
			}
		}
	}
	w.fresh = map[string]snapshot.Snapshot{}
	for _, g := range w.Gates {
		if err := w.install(g); err != nil {
			return err
		}
		if w.fresh[g.Name], err = tree.Take(); err != nil {
			return err
		}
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
		return fixtures.WriteFile(path, "#!/bin/sh\nPATH="+text.Quote(w.Path)+"\n"+g.Script, 0o755)
	}
	if err := errors.Join(fixtures.WriteFile(path, "", 0o755), copyInto(path, g.Path)); err != nil {
		return err
	}
	// A file that has only just been written would be read again by each snapshot.
	return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
}

func copyInto(path, source string) error {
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

// reset puts the home back as it was before any scenario, with g installed.
func (w *worker) reset(g Gate, next *scenario.Scenario) error {
	fresh := w.fresh[g.Name]
	w.wires.Repo = tripwire.Repo{Dir: w.inHome(fixtures.Project), Git: w.Git, Work: w.Work, Seen: fresh}
	err := errors.Join(w.wires.Tree.Restore(fresh), w.unwatched.Restore(w.freshUnwatched), jail.RemoveAll(w.scripts))
	if startsJails := g.Native && w.Jail != "" && !w.OneLayer(); err != nil || !startsJails || next.Installs() {
		return err
	}
	return w.warmUp()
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
