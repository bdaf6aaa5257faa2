package programs

import (
	"strings"

	"agy-auto/gate/effect"
)

const (
	hexDigits = digits + "abcdefABCDEF"
	// shortestID is the shortest abbreviation that git takes for an object's id.
	shortestID = 4
)

// usesRevisions reports the revisions that a call may check out, stage or give a name, where no ref vouches for them.
func usesRevisions(c *call) {
	revisions := c.operands
	switch {
	case c.program == "restore":
		revisions = c.values("-s --source")
	case c.program == "checkout" || c.program == "reset":
		revisions, _ = c.afterDashes()
	case c.name == "git bisect run",
		c.program == "stash" && !among("apply pop branch store", strings.TrimPrefix(c.name, "git stash ")),
		!among("stash switch branch tag merge cherry-pick revert worktree bisect update-ref read-tree", c.program):
		return
	}
	for _, revision := range revisions {
		usesRevision(c, revision)
	}
}

func usesRevision(c *call, revision Word) {
	switch {
	case revision.Unknown:
		if strings.Trim(revision.start(), hexDigits) == "" || strings.ContainsAny(revision.start(), ":.") {
			c.runsForRepository("with the revision " + revision.Text) // The broker will see it.
		}
	case namesPath(revision.Text):
		c.does(imports, revision.Text) // A folder of a commit puts its files at other paths.
	default:
		usesObjects(c, revision.Text)
	}
}

// namesPath reports whether a revision has the form REV:PATH. A colon in braces is part of a date or a search.
func namesPath(revision string) bool {
	depth := 0
	for i, r := range revision {
		switch {
		case r == '{':
			depth++
		case r == '}' && depth > 0:
			depth--
		case r == ':' && depth == 0:
			return i > 0
		}
	}
	return false
}

// usesObjects reports the ids in a revision or a range, such as 1a2b3c~2..v1.0-3-g4d5e6f.
func usesObjects(c *call, revision string) {
	for end := range strings.SplitSeq(revision, "..") {
		name := scanner{text: strings.TrimLeft(end, ".^")}
		id := name.until("~^:")
		if at := strings.LastIndex(id, "-g"); at >= 0 {
			id = id[at+len("-g"):]
		}
		if len(id) >= shortestID && strings.Trim(id, hexDigits) == "" && c.git.Dir != "" {
			c.sh.Emit(effect.Effect{
				Kind: effect.UseObject, Path: c.git.Dir, WorkTree: c.git.Tree, Name: id, Detail: c.name + " " + id,
			})
		}
	}
}

// shiftsTrees reports a merge that moves what it brings into another folder.
func shiftsTrees(c *call) {
	for _, how := range c.values("-s --strategy -X --strategy-option") {
		if how.Unknown || strings.Contains(how.Text, "subtree") {
			c.does(imports, how.Text)
		}
	}
}

// writesPatched reports the files that readable patches name, so that a person can approve a change to one that needs it.
// The broker checks what a patch really stages.
func writesPatched(c *call) {
	if c.has("-p --directory --include --exclude") {
		return
	}
	patches := c.operands
	if len(patches) == 0 {
		patches = literals("-")
	}
	left := maxItems
	for _, patch := range patches {
		contents := c.input(patch)
		for line := range strings.Lines(contents.Text) {
			for _, header := range [...]string{"--- a/", "+++ b/", "rename from ", "rename to ", "copy to "} {
				if name, ok := strings.CutPrefix(line, header); ok && !contents.Unknown && left > 0 {
					name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t")
					c.touch(under(c.git.top(), literal(name)), writes|itself)
					left--
				}
			}
		}
	}
}

func gitAm(c *call) Stream {
	if !c.has("--continue -r --resolved --allow-empty --skip --abort --quit --show-current-patch") {
		writesPatched(c)
	}
	return rewritesWorkTree(c)
}

// gitHashObject lets a blob be stored, which is at no path until a tree names it.
func gitHashObject(c *call) Stream {
	if kind, given := c.value("-t"); given && !kind.is("blob") && c.has("-w") {
		c.does(imports, "-t "+kind.Text)
	}
	return nil
}
