package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// job is one process to time.
type job struct {
	home  *home
	argv  []string
	stdin string
	// want must be in its output, so that a quick failure is never timed as a success.
	want string
}

// sample holds the times of a job's runs.
type sample []time.Duration

func (s sample) quantile(q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[int(q*float64(len(sorted)-1))]
}

func (s sample) median() time.Duration { return s.quantile(0.5) }

func (s sample) over(base sample) float64 { return float64(s.median()) / float64(base.median()) }

func added(with, without sample) string { return ms(with.median() - without.median()) }

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func (j job) command() (*exec.Cmd, *bytes.Buffer) {
	h := j.home
	var out bytes.Buffer
	cmd := exec.Command(j.argv[0], j.argv[1:]...)
	cmd.Dir, cmd.Env = h.project, []string{"HOME=" + h.dir, "PATH=" + h.bin + ":" + os.Getenv("PATH")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(j.stdin), &out, &out
	return cmd, &out
}

// run times one job.
func (j job) run() time.Duration {
	cmd, out := j.command()
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if !strings.Contains(out.String(), j.want) || j.want == "" && err != nil {
		must(fmt.Errorf("%v: %w\n%.2000s\nwanted %q", j.argv, err, out, j.want))
	}
	return elapsed
}

// inTurns times jobs one after another, round after round, after a round to warm the caches.
func inTurns(rounds int, jobs ...func() job) []sample {
	samples := make([]sample, len(jobs))
	for round := range rounds + 1 {
		for i, next := range jobs {
			if elapsed := next().run(); round > 0 {
				samples[i] = append(samples[i], elapsed)
			}
		}
	}
	return samples
}

// peakMemory asks GNU time. Go's own figure for a child counts this process's
// memory too, since the two share it until the child starts.
func (j job) peakMemory() string {
	j.argv = append([]string{"/usr/bin/time", "-f", "\npeak %M"}, j.argv...)
	cmd, out := j.command()
	_ = cmd.Run() // without GNU time there is no figure
	_, figure, _ := strings.Cut(out.String(), "\npeak ")
	var kilobytes int
	if _, err := fmt.Sscan(figure, &kilobytes); err != nil {
		return "no GNU time"
	}
	return megabytes(kilobytes)
}

func fixed(j job) func() job { return func() job { return j } }

func table(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
