package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Lines that do next to nothing. The gate knows the first two, and the third is a copy of echo that it cannot see into.
const (
	reading   = "cat README.md && echo done"
	gitStatus = "git status --short && echo done"
	code      = "./tool done"
)

func (b *bench) newHomeWithTool(files int) *home {
	h := b.newHome()
	h.grow(files)
	h.shell("cp /bin/echo tool && printf 'lib\\ntool\\n' >>.gitignore")
	time.Sleep(3 * time.Second) // The jail's index does not trust a directory that has only just changed.
	return h
}

// exec times what the jail adds to a command as agy runs it: the hook's rewrite, in a shell.
func (b *bench) exec() {
	table("Added in a project of", "By bubblewrap", "To `cat`", "To unknown code", "To `git status`", "By `exec` by hand", "First command")
	for _, files := range []int{0, 20_000, 200_000} {
		h := b.newHomeWithTool(files)
		h.shell("agy-auto check true") // This tests the jail, which is done once for each boot.
		start := time.Now()
		jailed := h.inShell(h.rewrite(code))
		jailed().run()
		first := time.Since(start)
		wrapped := "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --bind . $PWD bash -c '" + code + "'"
		if _, err := exec.LookPath("bwrap"); err != nil {
			must(fmt.Errorf("the baseline is bubblewrap: %w", err))
		}
		s := inTurns(60, afterThought(
			h.inShell(code), h.inShell(wrapped), jailed,
			h.inShell(reading), h.inShell(h.rewrite(reading)),
			h.inShell(gitStatus), h.inShell(h.rewrite(gitStatus)),
		)...)
		byHand := inTurns(5, h.inShell("agy-auto exec -- '"+code+"'"))[0]
		row(strconv.Itoa(files+5)+" files",
			added(s[1], s[0]), added(s[4], s[3]), added(s[2], s[0]), added(s[6], s[5]), added(byHand, s[0]), ms(first))
		h.shell("agy-auto stop")
	}
}

// afterThought leaves the time between two commands in which an agent thinks, and the jail prepares the next.
func afterThought(jobs ...func() job) []func() job {
	for i, next := range jobs {
		jobs[i] = func() job { time.Sleep(30 * time.Millisecond); return next() }
	}
	return jobs
}

// throughput compares work in the jail, with its checkpoint, to the same work outside.
func (b *bench) throughput() {
	table("Work", "Outside", "In the jail", "Ratio")
	h := b.newHomeWithTool(20_000)
	for _, c := range []struct{ name, line string }{
		{"2 GB of output to a pipe", "head -c 2G /dev/zero"},
		{"`cp -a` of 20,000 files into `node_modules`", "cp -a lib node_modules/copy"},
		{"The same into the project, where they are saved", "cp -a lib copy"},
		{"Reading 20,000 files", "find lib -type f -exec cat {} +"},
	} {
		line := code + " >/dev/null && " + c.line
		fromScratch := func(line string) func() job {
			return func() job {
				h.shell("rm -rf copy node_modules && mkdir node_modules && sync")
				h.inShell(h.rewrite(code))().run() // The removal is saved before the timing starts.
				return h.inShell("set -o pipefail; { " + line + "; } | cat >/dev/null && echo done")()
			}
		}
		compare(c.name, fromScratch(line), fromScratch(h.rewrite(line)))
	}
	const numbers = "seq 2000000"
	inTerminal := func(line string) func() job {
		return fixed(job{home: h, argv: []string{"script", "-qec", line, "/dev/null"}, want: "2000000"})
	}
	compare("15 MB of short lines to a terminal", inTerminal(numbers), inTerminal(h.rewrite(numbers)))
}

func compare(work string, outside, inJail func() job) {
	s := inTurns(7, outside, inJail)
	row(work, seconds(s[0].median()), seconds(s[1].median()), fmt.Sprintf("%.2f", s[1].over(s[0])))
}

func (h *home) inShell(line string) func() job {
	return fixed(job{home: h, argv: []string{"bash", "-c", line}, want: "done"})
}

// rewrite returns the line that the hook puts in a command's place.
func (h *home) rewrite(command string) string {
	hook, out := h.runCommand(command, confined)().command()
	must(hook.Run())
	var reply struct{ Overwrite struct{ CommandLine string } }
	must(json.Unmarshal(out.Bytes(), &reply))
	return reply.Overwrite.CommandLine
}

// idle shows what a jail's own processes cost between commands. It reads Linux's /proc.
func (b *bench) idle() {
	table("Idle jail after", "Memory of the holder", "Of all its processes", "Open files", "CPU in 10 s")
	h, done := b.newHomeWithTool(20_000), 0
	lines := []func() job{h.inShell(h.rewrite(code)), h.inShell(h.rewrite(reading)), h.inShell(h.rewrite(gitStatus))}
	for _, commands := range []int{100, 1000, 10_000} {
		for ; done < commands; done++ {
			lines[done%len(lines)]().run()
		}
		time.Sleep(3 * time.Second)
		before := h.usage()
		time.Sleep(10 * time.Second)
		after := h.usage()
		row(strconv.Itoa(commands)+" commands", megabytes(after.holderKB), megabytes(after.allKB), strconv.Itoa(after.files), ms(after.cpu-before.cpu))
	}
}

// usage is that of the running copies of the gate. Pages that they share count once in allKB.
type usage struct {
	holderKB, allKB, files int
	cpu                    time.Duration
}

func (h *home) usage() (u usage) {
	exes, _ := filepath.Glob("/proc/[0-9]*/exe") // The pattern is valid.
	for _, exe := range exes {
		if target, _ := os.Readlink(exe); target != h.bin+"/agy-auto" {
			continue
		}
		process := filepath.Dir(exe)
		u.allKB += numberAfter(process+"/smaps_rollup", "Pss:")
		if line, _ := os.ReadFile(process + "/cmdline"); strings.HasPrefix(string(line), "agy-jail-holder") {
			u.holderKB = numberAfter(process+"/smaps_rollup", "Rss:")
		}
		open, _ := filepath.Glob(process + "/fd/*")
		u.files += len(open)
		threads, _ := filepath.Glob(process + "/task/*/schedstat")
		for _, thread := range threads {
			u.cpu += time.Duration(numberAfter(thread, ""))
		}
	}
	if u.holderKB == 0 {
		must(errors.New("no holder runs"))
	}
	return u
}

func numberAfter(file, label string) (n int) {
	data, err := os.ReadFile(file)
	must(err)
	_, rest, _ := strings.Cut(string(data), label)
	_, err = fmt.Sscan(rest, &n)
	must(err)
	return n
}

func megabytes(kilobytes int) string { return fmt.Sprintf("%.1f MB", float64(kilobytes)/1024) }
