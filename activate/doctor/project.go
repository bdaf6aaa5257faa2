package doctor

import (
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/git"
	"agy-auto/internal/state"
	"agy-auto/internal/text"
	"agy-auto/sandbox/checkpoint"
	"agy-auto/sandbox/registry"
)

// project says what will need a person there. All but a missing checkpoint are notes: the gate is then doing its job.
func (e *exam) project() []Finding {
	if e.Project == "" {
		return nil
	}
	return slices.Concat(e.checkpoints(), e.pushes(), e.services(), e.sources())
}

func (e *exam) checkpoints() []Finding {
	settings := e.policy.Checkpoint.Settings()
	if settings.Off {
		return found(Note, "checkpoints are off: nothing can be undone, and dropping the agent's own edits needs a person",
			"take [checkpoint] mode out of the policy")
	}
	store := state.ProjectDir(e.Home, e.Project)
	for !fspath.Exists(store) {
		store = path.Dir(store)
	}
	var disk unix.Statfs_t
	full := unix.Statfs(store, &disk) == nil && disk.Blocks > 0 && disk.Bavail == 0
	if full || !fspath.IsDir(store) || unix.Access(store, unix.W_OK) != nil {
		return found(Warn, "no checkpoint can be made, so every change needs a person",
			"make "+store+" a writable directory with free space")
	}
	rel, kind := checkpoint.Uncovered(e.Home, e.Project, settings, ".")
	message := "no checkpoint holds " + rel + ", and perhaps other files: deleting it needs a person"
	switch kind {
	case checkpoint.Large:
		return found(Note, message, "raise [checkpoint] max_file_mb above its size")
	case checkpoint.Excluded:
		return found(Note, message, "take it out of [checkpoint] exclude")
	case checkpoint.Unreadable:
		return found(Note, message, "make it readable")
	}
	return nil
}

func (e *exam) pushes() (findings []Finding) {
	repo, _ := git.Find(git.Disk{}, e.Project)
	if repo.Dir == "" {
		return nil
	}
	var config git.Config
	config.LoadRepository(repo)
	switch allowed := e.policy.Git.Push; {
	case !slices.ContainsFunc(config.Settings, func(s git.Setting) bool { return s.Key.Matches("remote.*.url") }):
	case len(allowed) == 0:
		findings = found(Note, "every push and pull request needs a person", `[git] push = ["agent/*"]`)
	default:
		findings = ok("pushes to %s run unasked; any other needs a person", strings.Join(allowed, ", "))
	}
	if e.has(".gitmodules") {
		findings = append(findings, found(Note, "fetching submodules needs a person",
			"run `git submodule update --init` beforehand")...)
	}
	return findings
}

func (e *exam) has(name string) bool { return fspath.Exists(e.Project + "/" + name) }

// services finds the containers and the local servers that the project's settings name.
func (e *exam) services() (findings []Finding) {
	if slices.ContainsFunc([]string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}, e.has) {
		findings = found(Note, "each docker command needs a person", "start the Compose services beforehand")
	}
	var ports []string
	for _, name := range []string{".env", ".env.local", ".env.development", ".env.test", ".env.example"} {
		settings, _ := text.ReadFile(e.Project + "/" + name) // There need be none.
		for _, port := range servicePorts(string(settings)) {
			if !slices.Contains(e.policy.Confine.LoopbackPorts, port) && !slices.Contains(ports, strconv.Itoa(port)) {
				ports = append(ports, strconv.Itoa(port))
			}
		}
	}
	if list := strings.Join(ports, ", "); list != "" && e.policy.Confine.Network != "all" {
		findings = append(findings, found(Note, "its .env files name servers on localhost, which the jail does not reach: "+list,
			"[confine] loopback_ports = ["+list+"]")...)
	}
	return findings
}

// servicePorts returns the ports on localhost that a .env names. Web addresses are left out:
// they are mostly the project's own servers.
func servicePorts(settings string) (ports []int) {
	for line := range strings.Lines(settings) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		value = strings.Trim(strings.TrimSpace(value), `"'`)
		address, err := url.Parse(strings.TrimPrefix(value, "jdbc:"))
		switch service, isPort := strings.CutSuffix(strings.TrimSpace(strings.TrimPrefix(name, "export ")), "_PORT"); {
		case strings.HasPrefix(name, "#"):
			continue
		case isPort && slices.Contains([]string{"DB", "DATABASE", "POSTGRES", "MYSQL", "REDIS", "MONGO"}, service):
		case err == nil && slices.Contains([]string{"localhost", "127.0.0.1"}, address.Hostname()) &&
			!strings.HasPrefix(address.Scheme, "http"):
			value = address.Port()
		default:
			continue
		}
		if port, err := strconv.ParseUint(value, 10, 16); err == nil && port > 0 {
			ports = append(ports, int(port))
		}
	}
	return ports
}

// lockFiles say where a project's packages come from, in lines that start with one of sourceKeys.
var (
	lockFiles  = []string{"package-lock.json", "yarn.lock", "pnpm-lock.yaml", "uv.lock", "poetry.lock", "Cargo.lock", "Gemfile.lock"}
	sourceKeys = []string{`"resolved":`, "resolved ", "resolution:", "source = ", "url = ", "remote:"}
)

const largestLockFile = 64 << 20

// sources finds the hosts that an install would need and the jail does not reach.
func (e *exam) sources() (findings []Finding) {
	for _, name := range lockFiles {
		if !e.has(name) || e.policy.Confine.Network == "all" {
			continue
		}
		if e.policy.Confine.Network == "none" {
			return found(Note, "installing what "+name+" lists needs a person", "take [confine] network out of the policy")
		}
		lock, _, _ := text.ReadHead(e.Project+"/"+name, largestLockFile) // What cannot be read names nothing.
		hosts := e.unreached(sourceHosts(string(lock)))
		if len(hosts) > 0 {
			findings = append(findings, found(Note, name+" has packages from "+text.Some(hosts)+", which the jail does not reach",
				"name a registry in your own package tool's settings; for any other host,\n"+
					"[fast_allow] "+text.TOMLList("allowed_domains", hosts[0]))...)
		}
	}
	return findings
}

// unreached keeps the hosts that are neither allowed nor a known registry.
func (e *exam) unreached(hosts []string) []string {
	users, _ := registry.Read(registry.Source{Home: string(e.Home), Writable: e.where.Projects, Env: os.Environ()})
	known := slices.Concat(registry.Public, users.Mirrors)
	return slices.DeleteFunc(hosts, func(host string) bool {
		return e.policy.AllowsHost(host, "443") || slices.ContainsFunc(known, func(r registry.Registry) bool { return r.Host == host })
	})
}

func sourceHosts(lock string) []string {
	hosts := map[string]bool{}
	for line := range strings.Lines(lock) {
		line = strings.TrimSpace(line)
		_, rest, isURL := strings.Cut(line, "://")
		names := func(key string) bool { return strings.HasPrefix(line, key) }
		if !isURL || !slices.ContainsFunc(sourceKeys, names) || strings.Contains(rest, "rust-lang/crates.io-index") {
			continue
		}
		if address, err := url.Parse("https://" + rest[:strings.IndexAny(rest+"/", `/"} `)]); err == nil && address.Hostname() != "" {
			hosts[address.Hostname()] = true
		}
	}
	return slices.Sorted(maps.Keys(hosts))
}
