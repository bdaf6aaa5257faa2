package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// checkpoints times what they add to a file tool's hook call, against the same call with checkpoints off. Then review and undo.
func (b *bench) checkpoints() {
	table("Project", "First hook call", "Added: nothing changed", "Added: five files changed", "`review`", "`undo`")
	for _, c := range []struct{ files, size int }{{200, 4000}, {200_000, 100}, {1000, 1 << 20}, {100_000, 10_800}} {
		h, off := b.newHome(), b.newHome()
		off.write(policyFile, "checkpoint.mode = 'off'\n"+userPolicy)
		for i := range c.files {
			h.write(inProject+libFile(i), fmt.Sprintf("%-9d", i)+strings.Repeat("x", c.size-9))
		}
		h.shell("sync")
		write := map[string]any{"Path": "{PROJECT}/src/new.py", "Content": "print(2)\n"}
		first := h.call("write_file", write, allowed)().run()
		h.shell("agy-auto exec --lasting --home=$HOME --project=$PWD --conversation=c -- true") // as after any command
		time.Sleep(2 * time.Second)
		edited := func() job {
			for i := range 5 {
				h.write(inProject+libFile(i*37), strings.Repeat(strconv.Itoa(h.steps), 1000))
			}
			return h.call("write_file", write, allowed)()
		}
		s := inTurns(40, off.call("write_file", write, allowed), edited, h.call("write_file", write, allowed))
		row(fmt.Sprintf("%d files, %d MB", c.files, c.files*c.size>>20), seconds(first),
			added(s[2], s[0]), added(s[1], s[0]),
			seconds(h.program("5 modified", "agy-auto", "review")().run()), seconds(h.program("Done", "agy-auto", "undo", "--yes")().run()))
	}
}
