package main

import (
	"strconv"
	"time"
)

// tracked times what the gate adds to changes where git tracks every file. The bare lines run in a twin of the project.
func (b *bench) tracked() {
	const (
		edit   = "echo more >>src/main.py && echo done"
		commit = "echo more >>src/main.py && git add src && git commit -qm More && echo done"
	)
	table("Tracked files", "Jail adds: an edit", "An edit, `git add` and `git commit`", "That line outside", "Hook: `git add -A`", "`git checkout FILE`", "`git reset --hard`")
	for _, files := range []int{0, 20_000, 100_000} {
		h, twin := b.newHome(), b.newHome()
		for _, each := range []*home{h, twin} {
			each.grow(files)
			each.shell("git add -A && git commit -q --allow-empty -m Grown && sync")
		}
		time.Sleep(3 * time.Second) // as in newHomeWithTool
		s := inTurns(20, afterThought(twin.inShell(edit), h.inShell(h.rewrite(edit)), twin.inShell(commit), h.inShell(h.rewrite(commit)))...)
		hooks := inTurns(9, h.runCommand("git add -A", confined), h.runCommand("git checkout src/main.py", confined), h.runCommand("git reset --hard", confined))
		row(strconv.Itoa(files+3), added(s[1], s[0]), added(s[3], s[2]), ms(s[2].median()), ms(hooks[0].median()), ms(hooks[1].median()), ms(hooks[2].median()))
		h.shell("agy-auto stop")
	}
}
