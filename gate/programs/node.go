package programs

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

var npxOptions = []option{{inert, "-y --yes --no --no-install -p= --package= --bun"}, {shellCode, "-c= --call="}}

// installOptions are those whose values might be taken for packages.
var installOptions = []option{
	{inert, "--omit= --include= --cache= --cache-folder= --network-timeout= --reporter= --mode= --store-dir="},
}

// nodeTools are JavaScript's package tools.
var nodeTools = []entry{
	{
		names: "npm pnpm yarn bun", does: runs, handle: bareScript,
		options: []option{
			{inert, "-g --global --location= --workspace= --filter= -F= --loglevel= --access= --tag= -e= --eval= --print="},
			{otherSource, "--registry="},
			{directory, "--prefix= -C= --dir= --cwd="},
			{rehearses, "--dry-run --offline"},
		},
		subcommands: []entry{
			{names: "run run-script rum urn", does: runs, handle: runScript},
			{names: "test t tst start stop restart", does: runs, handle: lifecycleScript},
			{
				names: "install i in ins inst isntall add a install-test it create",
				does:  downloads, options: installOptions, handle: nodeInstall,
			},
			{names: "ci clean-install update", does: restores, handle: nodeInstall},
			{names: "up upgrade", does: downloads, handle: nodeInstall},
			{names: "uninstall un remove rm r unlink", does: runs, handle: nodeInstall},
			{names: "init innit", does: runs, options: []option{{inert, "-w= --scope="}}, handle: npmInit},
			{names: "link ln", does: runs, handle: nodeLink},
			{names: "global", does: downloads, handle: installsGlobally},
			{names: "exec x dlx", does: runs, ordered: true, options: npxOptions, handle: npx},
			{names: "publish pub publ publi publis unpublish deprecate", does: publishes},
			{names: "dist-tag owner access", does: runs, subcommands: []entry{{names: "add rm remove set grant revoke", does: publishes}}},
			{names: "npm stage", does: runs, subcommands: []entry{{names: "publish approve", does: publishes}}},
			{names: "recursive multi m", does: runs, ordered: true, handle: inEachPackage},
			{names: "workspaces", does: runs, subcommands: []entry{{
				names: "foreach", does: runs, ordered: true, handle: inEachPackage,
				options: []option{{inert, "--from= --include= --exclude= -j= --jobs="}},
			}}},
			{names: "workspace", does: runs, handle: yarnWorkspace},
			{names: "view info show v outdated", does: runs, handle: readsRegistry},
			{names: "search audit", does: runs | fetches},
			{names: "login adduser logout", does: controlsAccess},
			{names: "token", does: revealsSecret},
			{names: "config c", does: runs, subcommands: []entry{{names: "set delete edit", does: runs, handle: npmConfigure}}},
			{names: "set", does: runs, handle: npmConfigure},
		},
	},
	{names: "npx bunx pnpx", does: runs, ordered: true, options: npxOptions, handle: npx},
}

// projectTools are programs that a project brings along. If one is missing, npx is told not to download it.
const projectTools = "tsc tsx ts-node jest vitest mocha eslint prettier biome playwright cypress vite next nx turbo prisma webpack esbuild"

func nodeInstall(c *call) Stream {
	if location, _ := c.value("--location"); c.has("-g --global") || location.is("global") {
		return installsGlobally(c)
	}
	if c.dir != nil {
		return writesSomeHere(c)
	}
	return nil
}

// readsRegistry asks only for packages' indexes, as restoring does.
func readsRegistry(c *call) Stream {
	if slices.ContainsFunc(c.operands, func(w Word) bool { return beyondRegistries(c, w) }) || c.hasRole(otherSource) {
		c.does(fetches, "")
	} else {
		c.does(restores, "")
	}
	return nil
}

// npmInit with a name fetches and runs the package create-NAME.
func npmInit(c *call) Stream {
	if c.program == "npm" && len(c.operands) > 0 {
		c.does(installs|fromRegistry, c.operands[0].Text)
	}
	return nil
}

// nodeLink with no package registers the project for the whole user.
func nodeLink(c *call) Stream {
	if len(c.operands) == 0 {
		return installsGlobally(c)
	}
	return nil
}

func npmConfigure(c *call) Stream {
	if location, _ := c.value("--location"); !location.is("project") {
		c.touch(c.home(".npmrc"), writes)
	}
	return nil
}

func npx(c *call) Stream {
	if len(c.operands) == 0 {
		return nil
	}
	tool := c.operands[0]
	if tool.Unknown || c.has("-p --package") || mayDownload(c, tool) {
		c.does(installs|fromRegistry, tool.Text)
	}
	if name, _, versioned := strings.Cut(tool.Text, "@"); versioned && name != "" && !tool.Unknown {
		tool = literal(name)
	}
	return c.exec(append([]Word{tool}, c.operands[1:]...), c.sh.Stdin())
}

// mayDownload reports whether npx would fetch a tool that the project has not installed.
func mayDownload(c *call, tool Word) bool {
	_, installed := c.findUp("node_modules/.bin/" + tool.Text)
	switch {
	case installed, c.has("--no --no-install"), among("pnpm yarn", c.program) && strings.HasSuffix(c.name, "exec"):
		return false
	case !among("npm npx", c.program) || c.has("-y --yes"):
		return true
	case tool.is(projectTools):
		return false
	}
	m, _ := findManifest(c)
	return !m.dependsOn(tool.Text)
}

// manifest is what is read of a package.json.
type manifest struct{ Scripts, Dependencies, DevDependencies map[string]string }

// findManifest returns the nearest one and its directory. What cannot be read of it is left to the jail.
func findManifest(c *call) (m manifest, dir string) {
	dir, ok := c.findUp("package.json")
	if ok {
		contents, _ := c.fileText(dir + "/package.json")
		_ = json.Unmarshal([]byte(strings.TrimPrefix(contents, "\ufeff")), &m)
	}
	return m, dir
}

// dependsOn reports whether it lists a package, which an install earlier in the line may bring.
// For an alias, a path or a repository, the registry's package of that name is somebody else's.
func (m manifest) dependsOn(name string) bool {
	version := cmp.Or(m.Dependencies[name], m.DevDependencies[name])
	return version != "" && !strings.ContainsAny(version, ":/")
}

// bareScript covers the tools that run a script without "run", and yarn, which installs when given nothing.
func bareScript(c *call) Stream {
	switch {
	case c.has("-e --eval --print"):
	case len(c.operands) == 0 && c.program == "yarn" && !c.has("-v --version -h --help"):
		c.does(restores, "")
	case c.program != "npm":
		return runScript(c)
	}
	return nil
}

func yarnWorkspace(c *call) Stream {
	return c.exec(append(literals(c.program), c.afterFirst()...), nil)
}

func inEachPackage(c *call) Stream {
	if len(c.operands) == 0 {
		return nil
	}
	return c.exec(append(literals(c.program), c.operands...), nil)
}

func lifecycleScript(c *call) Stream {
	name := c.name[strings.LastIndex(c.name, " ")+1:]
	if among("t tst", name) {
		name = "test"
	}
	if c.program != "bun" || name != "test" {
		packageScript(c, name, c.operands)
	}
	return nil
}

func runScript(c *call) Stream {
	if name := c.operand(0); !name.Unknown && name.Text != "" {
		packageScript(c, name.Text, c.afterFirst())
	}
	return nil
}

// packageScript reads what a script of package.json, and those before and after it, would run.
func packageScript(c *call, name string, args []Word) {
	if c.has("-w --workspace --filter -F") {
		return
	}
	m, dir := findManifest(c)
	c.moveTo(literal(dir))
	for _, stage := range []string{"pre", "", "post"} {
		line, ok := m.Scripts[stage+name]
		if !ok {
			continue
		}
		for _, arg := range args {
			if stage == "" && !arg.Unknown {
				line += " " + text.Quote(arg.Text)
			}
		}
		c.script(literal(line))
	}
}
