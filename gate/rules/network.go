package rules

import (
	"cmp"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/sandbox/grant"
)

func splitHost(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.TrimSuffix(host, "."), port
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// onOpenPort reports whether the effect reaches a local server that the policy opens.
func (s *subject) onOpenPort() bool {
	host, port := splitHost(s.Host)
	number, _ := strconv.Atoi(port) // no port is 0, which no policy holds
	return isLoopback(host) && slices.Contains(s.Scope.Policy.Confine.LoopbackPorts, number)
}

func (s *subject) host() string {
	if s.Host == "" {
		return "the network"
	}
	return s.Host
}

func fetches(s *subject) hit {
	if s.Remote != nil {
		return s.reachesNewRemote()
	}
	if s.Kind != effect.Fetch || s.onOpenPort() || s.Scope.Policy.AllowsHost(splitHost(s.Host)) {
		return hit{}
	}
	return s.ofKind(effect.Fetch, "fetches from "+s.host())
}

func sends(s *subject) hit {
	if s.Kind != effect.Send || s.onOpenPort() && !s.usesDatabase() || s.pushTerms() != nil {
		return hit{}
	}
	return s.ofKind(effect.Send, s.sending())
}

// usesDatabase reports whether the program is a client of one. No checkpoint covers the user's, even if its port is open for tests.
func (s *subject) usesDatabase() bool {
	const clients = "psql mysql mariadb mongosh mongo redis-cli pg_dump pg_restore mysqldump dropdb createdb"
	return slices.Contains(strings.Fields(clients), s.Program)
}

// sending says what the effect's program does with what it reaches.
func (s *subject) sending() string {
	switch is := func(programs string) bool { return slices.Contains(strings.Fields(programs), s.Program) }; {
	case grant.RunsContainers(s.Program):
		return "uses the container daemon"
	case is("git"):
		return "pushes to " + cmp.Or(s.Host, "a remote")
	case is("gh glab hub tea"):
		return "acts as the user on " + cmp.Or(s.Host, "a code host")
	case is("ssh"):
		return "logs in to " + cmp.Or(s.Host, "another machine")
	case s.usesDatabase():
		return "connects to " + cmp.Or(s.Host, "a server") + ", where it can read or change a database"
	case is("kubectl oc helm aws gcloud az heroku fly flyctl doctl gsutil"):
		return "acts as the user on a cluster or a cloud account"
	case is("terraform tofu terragrunt pulumi cdk serverless vercel netlify wrangler firebase ansible ansible-playbook"):
		return "can deploy, or change live infrastructure"
	}
	return "sends data to, or changes something on, " + s.host()
}

func installs(s *subject) hit {
	network := s.Scope.Policy.Confine.Network
	if network == "registries" || network == "all" || network == "downloads" && s.Packages == effect.Declared {
		return hit{}
	}
	return s.ofKind(effect.Install, "installs packages from the network")
}

func signals(s *subject) hit {
	return s.ofKind(effect.Signal, "signals processes that it did not start")
}

func usesUnknownTool(s *subject) hit {
	return when(s.Kind == effect.UnknownTool && !slices.ContainsFunc(s.Scope.Policy.Tools.Allow, func(pattern string) bool {
		allowed, _ := path.Match(pattern, s.Name) // a bad pattern allows nothing
		return allowed
	}), "uses "+s.Detail+", whose effects the gate cannot see")
}
