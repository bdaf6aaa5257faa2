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
	remote := c.remotes().chosenForPush()
	refspecs := c.afterFirst()
	if len(refspecs) == 0 {
		for _, s := range c.git.config.all() {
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
	if c.git.config.isSet("remote." + remote.Text + ".mirror") {
		c.does(rewrites, "to a mirror")
	}
	address, configured := c.remotes().address(remote)
	if pushAddress, ok := c.git.config.get("remote." + remote.Text + ".pushurl"); ok {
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
		c.remotes().transfer(address, sends)
		return nil
	}
	send.Remote = c.remotes().describe(remote)
	if send.Remote.Sources = pushedSources(c, refspecs); configured && c.hasOnly(plainPushFlags) {
		send.Remote.Branches = pushedBranches(c, remote, refspecs)
	}
	c.sh.Emit(send)
	return nil
}

// pushedSources returns the revisions that a push may send.
func pushedSources(c *call, refspecs []Word) (sources []string) {
	mode, _ := c.git.config.get("push.default")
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
			sources = append(sources, cmp.Or(c.git.currentBranch(), "HEAD"))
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
func pushedBranches(c *call, remote Word, refspecs []Word) (branches []string) {
	mode, _ := c.git.config.get("push.default")
	if len(refspecs) == 0 {
		if mode.Unknown || mode.is("matching nothing") {
			return nil
		}
		refspecs = literals(c.git.currentBranch())
	}
	_, mapped := c.git.config.get("remote." + remote.Text + ".push")
	for _, refspec := range refspecs {
		source, target, named := strings.Cut(refspec.Text, ":")
		switch upstream, follows := c.git.config.get("branch." + source + ".merge"); {
		case refspec.Unknown || source == "" || c.git.refs().Target("refs/tags/"+source) != "":
			return nil
		case named:
		case source == "HEAD" || source == "@":
			target = c.git.currentBranch()
		case mapped || strings.HasPrefix(c.git.refs().Target("refs/heads/"+source), "ref:"):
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

// plainRequestFlags say what a pull request holds, and call on nobody else.
const plainRequestFlags = "-t --title -b --body -F --body-file -d --draft -f --fill --fill-first --fill-verbose " +
	"-B --base -H --head -l --label -a --assignee --dry-run --no-maintainer-edit"

// ghCreateRequest describes a pull request from a branch of the repository that it is made in.
func ghCreateRequest(c *call) Stream {
	findRepository(c)
	repo, _ := c.sh.Getenv("GH_REPO")
	head, named := c.value("-H --head")
	if !named && c.git.Dir != "" {
		head = literal(c.git.currentBranch())
	}
	send := effect.Effect{Kind: effect.Send, Host: hostOf(ghHost(c)), Detail: c.name, Remote: c.remotes().describe(Word{})}
	send.Remote.Sources, send.Remote.Text = []string{head.Text}, requestText(c)
	plain := c.hasOnly(plainRequestFlags) && len(c.operands) == 0 && repo == Word{} && !c.sh.Assigned("GH_HOST")
	if plain && c.git.Dir != "" && !head.Unknown && head.Text != "" && !strings.Contains(head.Text, ":") {
		send.Remote.Branches = []string{head.Text}
	}
	ghFilters(c)
	c.sh.Emit(send)
	return nil
}

// requestText is all that a call of gh pr may post.
func requestText(c *call) string {
	texts := slices.Clone(c.words)
	for _, file := range c.values("-F --body-file") {
		texts = append(texts, c.input(file))
	}
	return joinedBy(texts, "\n").Text
}
