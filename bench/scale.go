package main

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// scale times the hook on an input and on one ten times its size.
func (b *bench) scale() {
	table("Hook call with", "A tenth of it", "All of it", "Growth", "Peak memory")
	trees := map[int]*home{}
	inTree := func(command string) func(*home, int) func() job {
		return func(h *home, n int) func() job {
			if trees[n] == nil {
				h.grow(n)
				trees[n] = h
			}
			return trees[n].runCommand(command, anyReply)
		}
	}
	for _, c := range []struct {
		name  string
		size  int
		setUp func(h *home, n int) func() job
	}{
		{"a 1 MB heredoc", 1 << 20, func(h *home, n int) func() job {
			return h.runCommand("cat > big.txt <<'EOF'\n"+strings.Repeat("0123456789 line\n", n/16)+"EOF", confined)
		}},
		{"1 MB of commands", 1 << 20, func(h *home, n int) func() job {
			return h.runCommand(repeat(n/32, "wc -l src/file%07d.py >> out\n"), anyReply)
		}},
		{"a 100 MB transcript", 100 << 20, func(h *home, n int) func() job {
			line := userSays(strings.Repeat("word ", 200))
			h.write(transcript, strings.Repeat(line, n/len(line)))
			return h.runCommand("pip install a", withToken)
		}},
		{"1,000 policy rules", 1000, func(h *home, n int) func() job {
			h.write(policyFile, "paths.credential = [\n"+repeat(n/2, "'secret%d/**',\n")+"]\n"+
				repeat(n/2, "[[hard_deny.command_patterns]]\nname = 'tool%d'\nargs = 'drop|delete'\n"))
			return h.runCommand("cat README.md", confined)
		}},
		{"10,000 spent tokens", 10_000, func(h *home, n int) func() job {
			for i := range n {
				h.write(fmt.Sprintf(".gemini/config/agy-auto/state/approvals/spent-%032d", i), "{}")
			}
			return h.runCommand("pip install a", withToken)
		}},
		{"a glob over 200,000 files", 200_000, inTree("wc -l lib/*/*/*.py")},
		{"a search of 200,000 files", 200_000, inTree("grep -r TODO lib")},
		{"`git status` on 200,000 files", 200_000, func(h *home, n int) func() job {
			next := inTree("git status")(h, n)
			trees[n].shell("git add -A")
			return next
		}},
	} {
		small, large := c.setUp(b.newHome(), c.size/10), c.setUp(b.newHome(), c.size)
		s := inTurns(9, small, large)
		row(c.name, ms(s[0].median()), ms(s[1].median()), fmt.Sprintf("%.1f×", s[1].over(s[0])), large().peakMemory())
	}
	h := b.newHome()
	few, many := h.atOnce(6), h.atOnce(64)
	row("64 denials at once", ms(few.median()), ms(many.median()), fmt.Sprintf("%.1f×", many.over(few)), "")
}

func repeat(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// atOnce times batches of n calls that start together.
func (h *home) atOnce(n int) (s sample) {
	for range 9 {
		var batch sync.WaitGroup
		start := time.Now()
		for range n {
			j := h.runCommand("pip install a", withToken)()
			batch.Go(func() { j.run() })
		}
		batch.Wait()
		s = append(s, time.Since(start))
	}
	return s
}
