package programs

import (
	"path"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/fspath"
)

// remotes works out which other repositories a call of git reaches.
type remotes struct{ *call }

func (c *call) remotes() remotes { return remotes{c} }

// address is where a configured remote lives; ok is false for any other word.
func (rs remotes) address(name Word) (address Word, ok bool) {
	if name.Unknown {
		return name, false
	}
	if address, ok = rs.git.config.get("remote." + name.Text + ".url"); !ok {
		return name, false
	}
	for _, s := range rs.git.config.overrides {
		if s.key.Matches("remote.* url.*") {
			return address, false
		}
	}
	return address, true
}

// chosen is the first operand, or else the remote that the branch follows.
func (rs remotes) chosen() Word {
	if len(rs.operands) > 0 {
		return rs.operands[0]
	}
	if remote, ok := rs.value("--repo"); ok {
		return remote
	}
	if remote, ok := rs.git.config.get("branch." + rs.git.refs().Branch() + ".remote"); ok {
		return remote
	}
	return literal("origin")
}

func (rs remotes) chosenForPush() Word {
	if len(rs.operands) == 0 && !rs.has("--repo") {
		branch := "branch." + rs.git.currentBranch()
		for _, key := range []string{branch + ".pushremote", "remote.pushdefault", branch + ".remote"} {
			if remote, ok := rs.git.config.get(key); ok {
				return remote
			}
		}
		return literal("origin")
	}
	return rs.chosen()
}

// describe returns the configured remote of this name, or else all of them.
func (rs remotes) describe(name Word) *effect.Remote {
	remote := &effect.Remote{Repository: rs.git.Repository}
	if _, configured := rs.address(name); configured {
		remote.Name = name.Text
	}
	for _, s := range rs.git.config.all() {
		if of, _ := s.key.Subsection(); s.key.Matches("remote.*.url remote.*.pushurl") && (remote.Name == "" || of == remote.Name) {
			remote.Addresses = append(remote.Addresses, s.value.Text)
		}
	}
	return remote
}

// transfer reports a transfer with the repository at an address: how is fetches or sends.
func (rs remotes) transfer(address Word, how role) {
	file, isFile := strings.CutPrefix(address.Text, "file://")
	colon := strings.Index(address.start(), ":")
	switch {
	case strings.Contains(address.start(), "::"):
		rs.run(address.Text)
		rs.does(how, address.Text)
	case address.Unknown || !isFile && colon > 0 && !strings.Contains(address.Text[:colon], "/"):
		rs.reach(address, how)
	case how == sends:
		// The other repository's hooks run here.
		rs.run(address.Text)
		rs.touch(literal(file), writes|some)
	default:
		rs.runsForRepository("from " + address.Text)
		rs.touch(literal(file), reads|tree)
	}
}

// fetchesLocally reports a fetch from a bundle or a repository on the disk, whose commits the agent may have made.
// A configured remote is the user's, unless it lies among the working files.
func (rs remotes) fetchesLocally(address Word, configured bool) {
	name, isFile := strings.CutPrefix(address.Text, "file://")
	if !isFile && strings.Contains(address.start(), ":") || address.is(".") || rs.program == "ls-remote" {
		return
	}
	if address.Unknown {
		rs.runsForRepository("from " + address.Text) // The broker will see it.
		return
	}
	// git tries these endings, from the top of the work tree.
	for _, ending := range [...]string{"", ".git", ".bundle"} {
		place := under(rs.git.top(), literal(name+ending))
		resolved, _ := rs.resolve(place)
		isAgents := !configured || rs.git.Tree == "" || fspath.Within(resolved, rs.git.Tree)
		if isAgents && rs.exists(place) || !configured && strings.ContainsAny(name, "/.") {
			rs.does(imports, address.Text)
			return
		}
	}
}

// fetchesFromAll reports whether the call reaches more remotes than the one that it chooses.
func (rs remotes) fetchesFromAll() bool {
	_, isGroup := rs.git.config.get("remotes." + rs.operand(0).Text)
	byDefault := len(rs.operands) == 0 && rs.git.config.isSet("fetch.all")
	namesSeveral := strings.HasPrefix(rs.name, "git remote") && len(rs.operands) > 1
	return isGroup || byDefault || namesSeveral || rs.has("--all") || rs.name == "git remote update"
}

func (rs remotes) isOwn(remote Word) bool {
	address, _ := rs.address(remote)
	dir := path.Clean(rs.at(literal(strings.TrimPrefix(address.Text, "file://"))).Text)
	return address.is(".") || !address.Unknown && (dir == rs.git.Tree || dir == rs.git.Dir)
}
