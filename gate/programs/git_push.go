package programs

import (
	"cmp"
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
)

// plainPushFlags change neither what is pushed nor where.
const plainPushFlags = "-u --set-upstream -n --dry-run -q --quiet -v --verbose --progress --porcelain --atomic " +
	"--thin -4 -6 --ipv4 --ipv6"

func gitPush(c *call) Stream {
	remote := c.pushRemote()
	refspecs := c.afterFirst()
	if len(refspecs) == 0 {
		for _, s := range c.settings() {
			if string(s.key) == "remote."+remote.Text+".push" {
				refspecs = append(slices.Clip(refspecs), s.value)
			}
		}
	}
	for _, refspec := range refspecs {
		if text := refspec.start(); strings.HasPrefix(text, "+") || strings.HasPrefix(text, ":") && refspec.Text != ":" {
			c.does(rewrites, refspec.Text)
		}
	}
	if c.isSet("remote." + remote.Text + ".mirror") {
		c.does(rewrites, "to a mirror")
	}
	address, configured := c.remoteAddress(remote)
	if pushAddress, ok := c.setting("remote." + remote.Text + ".pushurl"); ok {
		address = pushAddress
	}
	send := effect.Effect{Kind: effect.Send, Detail: strings.TrimSpace(c.name + " " + joined(c.operands).Text)}
	switch {
	case configured && isOnNetwork(address):
		send.Host = hostOf(address)
	case configured && !strings.Contains(address.Text, ":"), address == remote && !strings.ContainsAny(remote.Text, ":/."):
	case isOnNetwork(address) && !address.Unknown:
		send.Host, send.Detail = hostOf(address), c.name+" "+address.Text
	default:
		c.reachRepository(address, sends)
		return nil
	}
	send.Remote = c.remote(remote)
	if send.Remote.Sources = c.pushedSources(refspecs); configured && c.hasOnly(plainPushFlags) {
		send.Remote.Branches = c.pushedBranches(remote, refspecs)
	}
	c.sh.Emit(send)
	return nil
}

func (c *call) pushRemote() Word {
	if len(c.operands) == 0 && !c.has("--repo") {
		branch := "branch." + c.currentBranch()
		for _, key := range []string{branch + ".pushremote", "remote.pushdefault", branch + ".remote"} {
			if remote, ok := c.setting(key); ok {
				return remote
			}
		}
		return literal("origin")
	}
	return c.chosenRemote()
}

// hasOnly reports whether the call has no flag but the space-separated ones.
func (c *call) hasOnly(names string) bool {
	return c.unlisted == "" && c.doubt == "" && !slices.ContainsFunc(c.flags, func(f flag) bool { return !among(names, f.name) })
}

// pushedSources returns the revisions that a push may send.
func (c *call) pushedSources(refspecs []Word) (sources []string) {
	mode, _ := c.setting("push.default")
	if c.has("--all --branches") || len(refspecs) == 0 && mode.is("matching") {
		sources = append(sources, git.AllBranches)
	}
	if c.has("--tags") {
		sources = append(sources, git.AllTags)
	}
	if len(refspecs) == 0 && sources == nil {
		refspecs = literals("HEAD")
	}
	for _, refspec := range refspecs {
		switch source, _, _ := strings.Cut(refspec.Text, ":"); {
		case refspec.Unknown: // The broker sees it.
		case source == "HEAD" || source == "@":
			sources = append(sources, cmp.Or(c.currentBranch(), "HEAD"))
		case source == "" || strings.Contains(source, "*"):
			sources = append(sources, git.AllBranches, git.AllTags)
		default:
			sources = append(sources, source)
		}
	}
	return sources
}

// pushedBranches is nil unless the push is known to update only branches.
// The broker checks the guess when git has made its choice.
func (c *call) pushedBranches(remote Word, refspecs []Word) (branches []string) {
	mode, _ := c.setting("push.default")
	if len(refspecs) == 0 {
		if mode.Unknown || mode.is("matching nothing") {
			return nil
		}
		refspecs = literals(c.currentBranch())
	}
	_, mapped := c.setting("remote." + remote.Text + ".push")
	for _, refspec := range refspecs {
		source, target, named := strings.Cut(refspec.Text, ":")
		switch upstream, follows := c.setting("branch." + source + ".merge"); {
		case refspec.Unknown || source == "" || c.refs().Target("refs/tags/"+source) != "":
			return nil
		case named:
		case source == "HEAD" || source == "@":
			target = c.currentBranch()
		case mapped || strings.HasPrefix(c.refs().Target("refs/heads/"+source), "ref:"):
			return nil
		case follows && mode.is("upstream tracking"):
			target = upstream.Text
		default:
			target = source
		}
		target = strings.TrimPrefix(target, "refs/heads/")
		if target == "" || strings.HasPrefix(target, "refs/") || strings.Contains(target, "*") {
			return nil
		}
		branches = append(branches, target)
	}
	return branches
}

// switchNote is a file that only the line's view has, and that names the branch which the line has switched to.
// HEAD itself is left as it is: every git call reads that, and none should hang on whether the switch succeeds.
const switchNote = "/agy-auto-switch"

func (c *call) currentBranch() string {
	if name := c.git.Dir + switchNote; c.exists(literal(name)) {
		branch, _ := c.fileText(name)
		return strings.TrimSpace(branch)
	}
	return c.refs().Branch()
}

// notesSwitch tells the rest of the line which branch a checkout or a switch leads to.
func (c *call) notesSwitch() {
	name, creates := c.value("-b -B -c -C --create --force-create --orphan")
	if !creates {
		if name = c.operand(0); len(c.operands) != 1 || c.dashes || c.has("-d --detach") || !c.mayHaveBranch(name) {
			return
		}
	}
	if !name.Unknown && c.git.Dir != "" {
		c.sh.Wrote(literal(c.git.Dir+switchNote), printsLine(name.Text))
	}
}

// plainRequestFlags say what a pull request holds, and call on nobody else.
const plainRequestFlags = "-t --title -b --body -F --body-file -d --draft -f --fill --fill-first --fill-verbose " +
	"-B --base -H --head -l --label -a --assignee --dry-run --no-maintainer-edit"

// ghCreateRequest describes a pull request from a branch of the repository that it is made in.
func ghCreateRequest(c *call) Stream {
	c.findRepository()
	repo, _ := c.sh.Getenv("GH_REPO")
	head, named := c.value("-H --head")
	if !named && c.git.Dir != "" {
		head = literal(c.currentBranch())
	}
	send := effect.Effect{Kind: effect.Send, Host: hostOf(c.ghHost()), Detail: c.name, Remote: c.remote(Word{})}
	send.Remote.Sources, send.Remote.Text = []string{head.Text}, c.requestText()
	plain := c.hasOnly(plainRequestFlags) && len(c.operands) == 0 && repo == Word{} && !c.sh.Assigned("GH_HOST")
	if plain && c.git.Dir != "" && !head.Unknown && head.Text != "" && !strings.Contains(head.Text, ":") {
		send.Remote.Branches = []string{head.Text}
	}
	c.ghFilters()
	c.sh.Emit(send)
	return nil
}

// requestText is all that a call of gh pr may post.
func (c *call) requestText() string {
	texts := slices.Clone(c.words)
	for _, file := range c.values("-F --body-file") {
		texts = append(texts, c.input(file))
	}
	return joinedBy(texts, "\n").Text
}
