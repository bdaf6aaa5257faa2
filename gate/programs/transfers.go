package programs

import (
	"path"
	"runtime"
	"strings"
)

// transfer is one source of cp, mv or ln with the path that it gets.
type transfer struct{ from, to Word }

// transfers pairs each source with its new path, which may be inside the last operand.
func transfers(c *call) []transfer {
	sources := c.operands
	target, inside := c.value("-t --target-directory")
	if !inside {
		if len(sources) < 2 {
			// One unknown word may hold both ends.
			if c.operand(0).Unknown {
				return []transfer{{sources[0], sources[0]}}
			}
			return nil
		}
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
		inside = (len(sources) > 1 || c.isDir(target) || strings.HasSuffix(target.Text, "/")) && !replacesTarget(c, target)
	}
	pairs := make([]transfer, len(sources))
	for i, source := range sources {
		pairs[i] = transfer{source, target}
		if inside {
			pairs[i].to = pathInside(c, target, source)
		}
	}
	return pairs
}

// replacesTarget reports whether a flag makes a directory, or a link to one, the target itself.
func replacesTarget(c *call, target Word) bool {
	if c.program == "ln" && c.has("-n -h --no-dereference") && c.isLink(target) {
		return true
	}
	return c.has("-T --no-target-directory")
}

// pathInside is the path that source gets in dir.
func pathInside(c *call, dir, source Word) Word {
	if !source.Unknown {
		if base := path.Base(source.Text); base != ".." {
			return under(dir, literal(base))
		}
		return dir
	}
	if dir.Scratch {
		return dir
	}
	return c.pathsUnder([]Word{dir}, false)
}

// arrives reports the write of a file or a directory at its new path.
func arrives(c *call, t transfer, how role) {
	switch {
	case !c.isDir(t.from) || how.has(itself) && c.isLink(t.from):
		how &^= tree
	case c.isDir(t.to):
		// Two trees merge, and the links in the old one are written through.
		how |= some
	}
	c.touch(t.to, writes|how)
	c.sh.Copied(c.at(t.from), c.at(t.to))
}

func copyFiles(c *call) Stream {
	c.altersNodes = c.altersNodes || c.has("--remove-destination -s --symbolic-link -l --link")
	if c.has("-s --symbolic-link") {
		return linkFiles(c)
	}
	extent := c.extent()
	for i, source := range c.operands[:max(len(c.operands)-1, 0)] {
		// BSD's cp takes "dir/" for what is in it.
		if runtime.GOOS == "darwin" && !source.Unknown && strings.HasSuffix(source.Text, "/") {
			c.operands[i].Text += "."
		}
	}
	source := reads | extent
	follows := c.has("-L --dereference")
	keepsLinks := !follows && !c.has("-H") && (extent.has(tree) || c.has("-d -P --no-dereference"))
	if follows {
		source |= throughLinks
	}
	if c.has("-l --link") {
		source |= writes
	}
	for _, t := range transfers(c) {
		c.touch(t.from, source)
		if spares(c, t.to) {
			continue
		}
		if resolved, ok := c.resolve(t.from); ok && !keepsLinks {
			t.from = literal(resolved)
		}
		arrives(c, t, extent)
	}
	return nil
}

// spares reports whether cp is told to leave an existing file alone.
func spares(c *call, target Word) bool {
	overruled := c.has("-f --force -i --interactive --update --remove-destination") || c.unlisted != ""
	return c.has("-n --no-clobber") && !overruled && c.exists(target) && !c.isDir(target)
}

// moveFiles also reads its sources: a moved credential would lose the name that guards it.
func moveFiles(c *call) Stream {
	for _, t := range transfers(c) {
		source := itself
		if t.from.Unknown || c.isDir(t.from) {
			source |= tree
		}
		c.touch(t.from, reads|source)
		arrives(c, t, tree|itself)
		c.touch(t.from, deletes|source)
	}
	return nil
}

func linkFiles(c *call) Stream {
	if len(c.operands) == 1 && !c.has("-t --target-directory") {
		c.operands = append(c.operands, literal("."))
	}
	for _, t := range transfers(c) {
		if !c.has("-s --symbolic --symbolic-link") {
			// A hard link is the file itself, under a name that no rule knows.
			c.touch(t.from, reads|writes)
			arrives(c, t, itself)
			continue
		}
		if resolved, ok := c.resolve(t.from); ok && c.has("-r --relative") {
			t.from = literal(resolved)
		}
		if c.hasRole(recursive) {
			c.run("-s")
		}
		c.touch(t.to, writes|itself)
		c.sh.Symlinked(t.to, t.from)
	}
	return nil
}

func installFiles(c *call) Stream {
	if c.has("-d --directory") {
		c.touchAll(c.operands, writes|folder)
		return nil
	}
	return copyFiles(c)
}
