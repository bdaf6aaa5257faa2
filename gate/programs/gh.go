package programs

import (
	"strings"

	"agy-auto/gate/effect"
)

const gitHubHost = "github.com"

// ghBodyOptions are the flags of the subcommands that post text.
var ghBodyOptions = []option{
	{inert, "-t= --title= -b= --body= -n= --notes= -d --draft"},
	{reads, "-F= --body-file= --notes-file= --recover="},
	{inert, "--attach="},
	{runs, "-e --editor"},
}

// ghBrowser is the short form of --web, which in a list of runs names a workflow instead.
var ghBrowser = []option{{runs, "-w"}}

// forges are the clients of code hosts. Flags that gh lacks make it fail, so its entries are lenient.
var forges = []entry{
	{
		names: "gh", does: runs,
		options: []option{
			{inert, "-R= --repo= --json= -q= --jq= --template= --hostname= -L= --limit= -S= --search= --watch --workflow="},
			{runs, "--web"},
			{informs, "--version"},
		},
		subcommands: []entry{
			{names: "api", handle: ghAPI, options: []option{
				{inert, "-X= --method= -H= --header= -f= --raw-field= --paginate --slurp -i --include --silent --cache= -p= --preview= -t="},
				{atFile, "-F= --field="},
				{reads, "--input="},
			}},
			{names: "pr", lenient: true, options: ghBodyOptions, handle: ghChange, subcommands: []entry{
				{names: "view list ls status checks diff", lenient: true, options: ghBrowser, handle: ghRead},
				{names: "create new", lenient: true, handle: ghCreateRequest, options: []option{
					{inert, "-f --fill --fill-first --fill-verbose -B= --base= -H= --head= -l= --label= " +
						"-a= --assignee= --dry-run --no-maintainer-edit"},
				}},
				{names: "checkout co", handle: ghCheckout, options: []option{
					{discards, "-f --force"}, {inert, "--branch= --detach --recurse-submodules --worktree="},
				}},
			}},
			{names: "issue label project discussion", lenient: true, options: ghBodyOptions, handle: ghChange, subcommands: []entry{
				{names: "view list ls status item-list field-list", lenient: true, options: ghBrowser, handle: ghRead},
			}},
			{names: "run workflow cache variable ruleset org", lenient: true, options: []option{{atFile, "-F= --field="}, {reads, "--env-file="}, {inert, "--env="}}, handle: ghChange, subcommands: []entry{
				{names: "view check", lenient: true, options: ghBrowser, handle: ghRead},
				{names: "list ls watch get", lenient: true, handle: ghRead},
				{names: "download", lenient: true, options: []option{{directory, "-D= --dir="}}, handle: ghDownload},
			}},
			{names: "search status", lenient: true, options: ghBrowser, handle: ghRead},
			{names: "repo", lenient: true, options: []option{{publishes, "--public --visibility="}, {lists, "-s= --source="}}, handle: ghChange, subcommands: []entry{
				{names: "view list ls", lenient: true, options: ghBrowser, handle: ghRead},
				{names: "read-file read-dir", options: []option{{writes, "-o= --output="}, {inert, "--ref= --clobber"}}, handle: ghRead},
				{names: "clone", handle: ghClone},
				{names: "delete", does: rewrites, lenient: true},
				{names: "sync", lenient: true, options: []option{{rewrites, "--force"}}, handle: ghChange},
				{names: "deploy-key", does: controlsAccess, lenient: true},
			}},
			{names: "release", lenient: true, does: publishes, subcommands: []entry{
				{names: "view list ls", lenient: true, options: ghBrowser, handle: ghRead},
				{names: "download", lenient: true, options: []option{{directory, "-D= --dir="}, {writes, "-O= --output="}}, handle: ghDownload},
			}},
			{names: "gist", lenient: true, handle: ghChange, subcommands: []entry{
				{names: "view list ls", lenient: true, options: ghBrowser, handle: ghRead},
				{names: "create new edit", does: publishes, lenient: true, operands: []role{reads}},
			}},
			{names: "secret", lenient: true, options: []option{{reads, "-f= --env-file="}, {inert, "--env="}}, handle: ghChange, subcommands: []entry{
				{names: "list ls", lenient: true, handle: ghRead},
			}},
			{names: "ssh-key gpg-key codespace", does: controlsAccess},
			{names: "auth", does: controlsAccess, subcommands: []entry{
				{names: "status", lenient: true, options: []option{{revealsSecret, "-t --show-token"}}, handle: ghRead},
				{names: "token git-credential", does: revealsSecret, lenient: true},
				{names: "setup-git", does: configuresCode, lenient: true},
			}},
			{names: "config", does: runs, subcommands: []entry{
				{names: "set", does: configuresCode},
				{names: "get", does: runs, handle: ghConfigGet},
			}},
			{names: "alias extension extensions ext", does: runs, subcommands: []entry{{names: "set import install upgrade", does: configuresCode}}},
			{names: "version"},
		},
	},
	{
		names: "glab hub tea", does: sends, lenient: true, handle: readsNamedFiles,
		options:     []option{{revealsSecret, "--show-token"}},
		subcommands: []entry{{names: "release", does: sends, lenient: true, subcommands: []entry{{names: "create upload", does: publishes}}}},
	},
}

// controlsAccess changes who can reach an account. The jail keeps the tool from the user's credentials.
const controlsAccess = sends | runs

// ghHost is the host that a call names, which is GitHub's unless a flag, a URL or a variable says otherwise.
func ghHost(c *call) Word {
	for _, word := range append(c.values("-R --repo"), c.operands...) {
		if strings.Contains(word.start(), "://") && hostOf(word) != "api."+gitHubHost {
			return word
		}
	}
	repo, named := c.value("-R --repo")
	if !named && c.name == "gh repo view" {
		repo, named = c.operand(0), len(c.operands) > 0
	}
	if !named {
		repo, _ = c.sh.Getenv("GH_REPO")
	}
	if strings.Count(repo.Text, "/") > 1 || strings.Contains(repo.Text, "@") || repo.opaque() {
		return repo
	}
	if host, ok := c.flagOrVariable("--hostname", "GH_HOST"); ok {
		return host
	}
	return literal(gitHubHost)
}

// ghFilters reports what --jq shows of the environment.
func ghFilters(c *call) {
	for _, filter := range c.values("-q --jq") {
		readFilter(c, filter)
	}
}

func ghRead(c *call) Stream {
	ghFilters(c)
	if host := ghHost(c); hostOf(host) != gitHubHost {
		c.reach(host, fetches)
	} else {
		c.does(readsRemote, "")
	}
	return nil
}

func ghChange(c *call) Stream {
	ghFilters(c)
	for _, attachment := range c.values("--attach") {
		c.touch(attachment, reads)
		if file, _, described := attachment.cut("#"); described { // FILE#ALT
			c.touch(literal(file), reads)
		}
	}
	send := effect.Effect{Kind: effect.Send, Host: hostOf(ghHost(c)), Detail: c.summary()}
	if strings.HasPrefix(c.name, "gh pr") {
		send.Remote = &effect.Remote{Text: requestText(c)}
	}
	c.sh.Emit(send)
	return nil
}

func ghDownload(c *call) Stream {
	if c.name == "gh run download" {
		ghRead(c) // A run's artifacts are as its logs are.
	} else {
		c.reach(ghHost(c), fetches)
	}
	return writesSomeHere(c)
}

func ghCheckout(c *call) Stream {
	findRepository(c)
	c.git.use()
	c.does(changesRepository, "")
	c.index().compare()
	c.git.fireHooks("post-checkout post-merge reference-transaction post-index-change")
	c.sh.Replaced(c.git.top())
	for _, dir := range c.values("--worktree") {
		attaches(c, dir, c.git.top())
		c.touch(dir, writes|tree|folder)
	}
	return ghRead(c)
}

func ghClone(c *call) Stream {
	if len(c.operands) > 0 && !strings.Contains(c.operands[0].start(), ":") {
		c.operands[0] = under(literal("https://"+gitHubHost), c.operands[0])
	}
	if c.dashes {
		c.operands, _ = c.afterDashes()
		c.run("with flags for git")
	}
	return gitClone(c)
}

func ghConfigGet(c *call) Stream {
	if strings.Contains(joined(c.operands).Text, "token") {
		c.does(revealsSecret, "")
	}
	return nil
}

func ghAPI(c *call) Stream {
	endpoint := c.operand(0)
	method, chosen := c.value("-X --method")
	method.Text = strings.ToUpper(method.Text)
	onlyReads := method.is("GET HEAD") || !chosen && !c.has("-f --raw-field -F --field --input")
	if endpoint.is("graphql") && !c.has("--input") {
		onlyReads = queriesOnly(c)
	}
	for _, header := range c.values("-H --header") {
		onlyReads = onlyReads && !header.Unknown && !strings.Contains(strings.ToLower(header.Text), "override")
	}
	resource := strings.Trim(endpoint.Text, "/")
	switch {
	case onlyReads:
		return ghRead(c)
	case method.is("DELETE PATCH") && strings.Contains(resource, "/git/refs/"),
		method.is("DELETE") && strings.HasPrefix(resource, "repos/") && strings.Count(resource, "/") == 2:
		c.does(rewrites, endpoint.Text)
	case resource == "gists" || strings.HasSuffix(resource, "/releases"):
		c.does(publishes, endpoint.Text)
	}
	return ghChange(c)
}

// queriesOnly reports whether a GraphQL request is certainly free of mutations.
func queriesOnly(c *call) bool {
	for _, field := range c.values("-f --raw-field -F --field") {
		name, value, named := field.cut("=")
		mayMutate := name == "query" && (value.Unknown || strings.Contains(value.Text, "mutation"))
		if !named || strings.HasPrefix(value.Text, "@") || mayMutate {
			return false
		}
	}
	return true
}
