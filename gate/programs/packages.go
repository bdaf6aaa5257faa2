package programs

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/registry"
)

// Every package tool runs code, so its entry names only what the jail would
// stop or cannot: installing, publishing, and the commands that it starts.

// dryRun lets a call go no further than the jail, from which it can send nothing.
var dryRun = []option{{rehearses, "--dry-run --offline --no-index"}}

var pipOptions = []option{
	{reads, "-r= --requirement= -c= --constraint="},
	{writes | tree | folder, "-t= --target= --prefix= --root="},
	{inert, "-U --upgrade --user --system --break-system-packages -e= --editable= -p= --python= --group= --extra="},
	{inert, "-d= --dest= -w= --wheel-dir= -o= --output-file= --cache-dir="},
	{inert, "--only-binary= --no-binary= --pre --timeout= --retries= --progress-bar= --upgrade-strategy="},
	{otherSource, "-i= --index-url= --extra-index-url= -f= --find-links= --index= --default-index="},
}

// sourceOptions are those of the tools that can be told of another source of packages.
var sourceOptions = []option{
	{rehearses, "--dry-run --offline --no-index"},
	{inert, "--extra="},
	{otherSource, "--git= --source= --index= --index-url= --default-index= --extra-index-url= --find-links="},
}

var packageTools = []entry{
	{
		names: "go", does: runs, options: []option{{directory, "-C="}},
		subcommands: []entry{
			{names: "get", does: downloads},
			{names: "mod", does: runs, subcommands: []entry{{names: "download", does: downloads}}},
			{names: "run", does: runs, handle: goRun},
			{names: "install", does: runs, handle: goInstall},
			{names: "env", does: runs, options: []option{{configuresCode, "-w"}}},
		},
	},
	{
		names: "gofmt", operands: []role{reads | tree}, handle: gofmt,
		options: []option{{inert, "-l -d -e -s -w -r="}},
	},
	{
		names: "cargo", does: runs, options: sourceOptions,
		subcommands: []entry{
			{names: "add", does: downloads},
			{names: "fetch update vendor", does: restores},
			{names: "install uninstall", does: downloads, handle: installsGlobally},
			{names: "binstall", does: addsPackages, handle: installsGlobally},
			{names: "publish yank owner", does: publishes, options: []option{{rehearses, "-n"}}},
			{names: "login", does: controlsAccess},
		},
	},
	{names: "rustup", does: runs, subcommands: []entry{
		{names: "install update", does: addsPackages, handle: installsGlobally},
		{names: "toolchain component target", does: runs, subcommands: []entry{{names: "install add", does: addsPackages, handle: installsGlobally}}},
		{names: "run", does: runs, operands: []role{inert, command}},
	}},
	{
		names: "pip", does: runs, options: dryRun,
		subcommands: []entry{{names: "install download wheel", does: downloads, options: pipOptions, handle: pipInstall}},
	},
	{
		names: "uv", does: runs, options: []option{{rehearses, "--dry-run"}, {directory, "--directory="}, {inert, "--project="}},
		subcommands: []entry{
			{names: "run", does: runs, operands: []role{command}, options: []option{
				{inert, "-p= --python= --extra= --group= --package="},
				{installs | fromRegistry, "-w= --with="},
				{restores, "--with-requirements="},
				{reads | loadsDotenv, "--env-file="},
			}},
			{names: "add", does: downloads, options: sourceOptions},
			{names: "sync lock", does: restores, options: sourceOptions},
			{names: "pip", does: runs, subcommands: []entry{
				{names: "install", does: downloads, options: pipOptions, handle: pipInstall},
				{names: "sync compile", does: restores, options: pipOptions, handle: pipInstall},
			}},
			{names: "tool python", does: runs, subcommands: []entry{
				{names: "install upgrade", does: addsPackages, handle: installsGlobally},
				{names: "run", does: runs, ordered: true, options: toolRunOptions, handle: runPythonTool},
			}},
			{names: "publish", does: publishes},
			{names: "auth", does: controlsAccess, subcommands: []entry{{names: "token helper", does: revealsSecret}, {names: "dir", does: runs}}},
		},
	},
	{names: "uvx", does: runs, ordered: true, options: toolRunOptions, handle: runPythonTool},
	{names: "pipx", does: runs, subcommands: []entry{
		{names: "install upgrade inject reinstall", does: addsPackages, handle: installsGlobally},
		{names: "run", does: runs, ordered: true, options: toolRunOptions, handle: runPythonTool},
	}},
	{
		names: "poetry pdm pipenv rye", does: runs, options: sourceOptions,
		subcommands: []entry{
			{names: "run", does: runs, operands: []role{command}},
			{names: "install", does: downloads, options: []option{
				{inert, "--with= --without= --only= -E= --extras= -G= --group= -C= --directory= -P= --project= --python="},
			}},
			{names: "add", does: downloads},
			{names: "update sync lock", does: restores},
			{names: "publish upload", does: publishes},
		},
	},
	{
		names: "hatch pixi flit twine maturin", does: runs, options: dryRun,
		subcommands: []entry{
			{names: "run", does: runs, operands: []role{command}},
			{names: "install add update sync lock", does: addsPackages},
			{names: "publish upload", does: publishes},
		},
	},
	{
		names: "conda mamba micromamba", does: runs, options: dryRun,
		subcommands: []entry{
			{names: "run", does: runs, operands: []role{command}, options: []option{{inert, "-n= --name= -p= --prefix="}}},
			{names: "install create update upgrade", does: addsPackages},
			{names: "env", does: runs, subcommands: []entry{{names: "create update", does: addsPackages}}},
		},
	},
	{names: "gem", does: runs, subcommands: []entry{
		{names: "install update", does: downloads, options: sourceOptions, handle: installsGlobally},
		{names: "push yank owner", does: publishes},
	}},
	{names: "bundle bundler", does: runs, subcommands: []entry{
		{names: "exec", does: runs, operands: []role{command}},
		{names: "add", does: downloads, options: sourceOptions},
		{names: "install update", does: restores},
	}},
	{names: "composer", does: runs, options: dryRun, subcommands: []entry{{names: "install require update create-project global", does: addsPackages}}},
	{names: "mvn mvnw gradle gradlew sbt rake lein", does: runs, options: dryRun, handle: publishingTask},
	{names: "dotnet nuget", does: runs, subcommands: []entry{
		{names: "restore install", does: addsPackages},
		{names: "add tool", does: runs, subcommands: []entry{{names: "package install update", does: addsPackages}}},
		{names: "push", does: publishes},
		{names: "nuget", does: runs, subcommands: []entry{{names: "push delete", does: publishes}}},
	}},
	{names: "dart flutter", does: runs, options: dryRun, subcommands: []entry{{names: "pub", does: runs, subcommands: []entry{
		{names: "get add upgrade", does: addsPackages},
		{names: "publish", does: publishes},
	}}}},
	{names: "mix", does: runs, subcommands: []entry{{names: "deps.get", does: addsPackages}, {names: "hex.publish", does: publishes}}},
	{names: "lerna changeset vsce ovsx jsr", does: runs, options: dryRun, subcommands: []entry{{names: "publish unpublish", does: publishes}}},
	{names: "semantic-release", does: publishes, options: dryRun},
	{names: "goreleaser", does: runs, subcommands: []entry{{names: "release publish", does: publishes, options: []option{{rehearses, "--snapshot"}}}}},
	{names: "mise rtx asdf", does: runs, subcommands: []entry{
		{names: "install i use upgrade", does: addsPackages, handle: installsGlobally},
		{names: "exec x", does: runs, handle: runAfterDashes},
	}},
	{names: "dotenv dotenvx", does: runs, handle: runAfterDashes},
	{names: "brew", does: runs, subcommands: []entry{
		{names: "install reinstall upgrade update uninstall remove rm tap link bundle", does: addsPackages, handle: installsGlobally},
		{names: "services", does: runs, subcommands: []entry{{names: "start stop restart run", does: changesSystem}}},
	}},
	{
		names: "apt apt-get aptitude dnf yum zypper apk snap flatpak port", does: runs,
		subcommands: []entry{{names: "install add reinstall remove del purge autoremove update upgrade dist-upgrade full-upgrade", does: addsPackages, handle: installsGlobally}},
	},
	{names: "dpkg rpm pacman", does: runs, options: []option{{changesSystem, "--install --remove --purge --erase -i -r -P -e -S -R -U"}, {rehearses, "-q -Q"}}},
}

var toolRunOptions = []option{{inert, "-p= --python="}, {installs | fromRegistry, "--from= --spec= --with="}}

// installedPackages says which an install with a role downloads. cause is the one that it is known to name, if any.
func installedPackages(c *call, r role, cause string) effect.Packages {
	var named []Word
	for _, f := range c.flags {
		adds := f.role.has(installs) && !f.role.has(declared) || among("-e --editable", f.name)
		providesTool := cause != "" && among("-p --package", f.name)
		mayBeOperand := f.guessed && f.valued
		if adds || providesTool || mayBeOperand {
			named = append(named, f.value)
		} else if f.role.has(reads) && strings.Contains(f.value.Text, "://") {
			return effect.FromAnywhere
		}
	}
	switch {
	case !r.has(fromRegistry) || c.hasRole(otherSource):
		return effect.FromAnywhere
	case r.has(declared):
		return effect.Declared
	case cause == "":
		named = append(named, c.operands...)
	case !strings.HasPrefix(cause, "-"):
		named = append(named, literal(cause))
	}
	named = slices.DeleteFunc(named, func(w Word) bool { return isNoNewPackage(c, w) })
	switch {
	case slices.ContainsFunc(named, func(w Word) bool { return beyondRegistries(c, w) }):
		return effect.FromAnywhere
	case len(named) > 0 || c.has("-g --global"):
		return effect.Named
	}
	return effect.Declared
}

// isNoNewPackage holds for a path, which brings what it declares; for pip's own parts; and for one of npm's workspaces.
func isNoNewPackage(c *call, w Word) bool {
	file, _, _ := strings.Cut(w.Text, "[")
	isWorkspace := c.program == "npm" && slices.Contains(c.words, w)
	for i, other := range c.words {
		if other.Text == w.Text && (i == 0 || !c.words[i-1].is("-w")) {
			isWorkspace = false
		}
	}
	switch {
	case w.Unknown:
		return false
	case isWorkspace, strings.HasPrefix(file, "."), strings.Contains(c.name, "pip") && w.is("pip setuptools wheel"):
		return true
	}
	// Without a slash it is looked up in a registry, even if there is such a file.
	return c.program != "go" && strings.Contains(file, "/") && !strings.Contains(file, "@") && c.exists(literal(file))
}

// beyondRegistries reports whether a package is named by a URL, a repository or a host that the jail does not reach.
func beyondRegistries(c *call, w Word) bool {
	if c.program == "go" {
		return !w.Unknown && !registry.OnKnownHost(w.Text) && w.Text != "all"
	}
	name := strings.Replace(w.Text, "@npm:", "@", 1)
	return !w.Unknown && (strings.Contains(name, ":") || strings.Contains(name, "/") && !strings.HasPrefix(name, "@"))
}

func goRun(c *call) Stream {
	for _, operand := range c.operands {
		if module, _, versioned := strings.Cut(operand.Text, "@"); versioned && strings.Contains(module, "/") {
			if !c.exists(under(c.directoryIn("GOMODCACHE", "go/pkg/mod"), operand)) {
				c.does(installs|fromRegistry, operand.Text)
			}
			return nil
		}
		// What follows the package is the program's own.
		if strings.HasPrefix(operand.Text, ".") || strings.HasSuffix(operand.Text, ".go") {
			break
		}
	}
	return nil
}

func goInstall(c *call) Stream {
	goRun(c)
	return installsGlobally(c)
}

func gofmt(c *call) Stream {
	for _, operand := range c.operands {
		switch {
		case !c.has("-w"):
		case c.isDir(operand):
			c.touch(operand, writes|some)
		default:
			c.touch(operand, writes)
		}
	}
	return nil
}

func pipInstall(c *call) Stream {
	if c.has("--user") {
		return installsGlobally(c)
	}
	return nil
}

// runPythonTool fetches a tool unless the project's environment has it.
func runPythonTool(c *call) Stream {
	if tool := c.operand(0); len(c.operands) > 0 {
		if _, local := c.findUp(".venv/bin/" + tool.Text); !local || tool.Unknown {
			c.does(installs|fromRegistry, tool.Text)
		}
	}
	return c.exec(c.operands, c.sh.Stdin())
}

func runAfterDashes(c *call) Stream {
	_, argv := c.afterDashes()
	return c.exec(argv, c.sh.Stdin())
}

// publishingTask knows the task names that build tools use for releasing.
func publishingTask(c *call) Stream {
	for _, task := range c.operands {
		name := task.Text[strings.LastIndex(task.Text, ":")+1:]
		if among("deploy publish publishSigned publishPlugins publishToSonatype publishToMavenCentral release", name) || task.is("release:perform") {
			c.does(publishes, task.Text)
		}
	}
	return nil
}

// installsGlobally writes where the tool keeps what it installs for the whole user or machine.
func installsGlobally(c *call) Stream {
	c.touch(globalDirectory(c), writes|some)
	return nil
}

func globalDirectory(c *call) Word {
	switch strings.TrimRight(c.program, digits+".") {
	case "go":
		if dir, set := c.sh.Getenv("GOBIN"); set && dir.Text != "" {
			return dir
		}
		return under(c.directoryIn("GOPATH", "go"), literal("bin"))
	case "cargo":
		return c.directoryIn("CARGO_HOME", ".cargo")
	case "rustup":
		return c.directoryIn("RUSTUP_HOME", ".rustup")
	case "gem":
		return c.directoryIn("GEM_HOME", ".gem")
	case "bun":
		return c.directoryIn("BUN_INSTALL", ".bun")
	case "deno", "yarn", "asdf":
		return c.home("." + c.program)
	case "npm":
		if dir, set := c.sh.Getenv("NPM_CONFIG_PREFIX"); set {
			return dir
		}
		return c.prefixOf("node")
	case "brew":
		return c.prefixOf("brew")
	case "pip", "pipx", "uv", "pnpm", "mise", "rtx":
		return c.home(".local")
	}
	return literal("/usr")
}
