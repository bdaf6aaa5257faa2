package rules

import (
	"net"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/internal/agy"
	"agy-auto/internal/fspath"
)

func changesGate(s *subject) hit {
	if !s.changes {
		return hit{}
	}
	itself := s.Scope.GateFile(s.Path) || s.Link != "" && s.Scope.GateFile(s.Link) || fspath.Fold(s.Path) == fspath.Fold(s.Self)
	// Deleting a tree above the gate is left to delete-outside, whose reason is clearer.
	above := s.Kind == effect.Write && s.Extent != effect.Exact && fspath.Within(s.Scope.Home.GateDir(), s.Path)
	if !itself && s.Extent == effect.Tree && s.rel != "" {
		_, above = s.Scope.Globs.Beneath(s.Scope.GateFilePlaces(), s.Path)
		above = above || fspath.Within(s.Self, s.Path)
	}
	return when(itself || above, s.phrase()+", on which the gate depends")
}

func readsGateState(s *subject) hit {
	if !s.reads && s.Kind != effect.List {
		return hit{}
	}
	return when(s.Scope.GateState(s.Path, s.reads && s.Extent != effect.Exact), s.phrase()+", which is private to agy or the gate")
}

func controlsGate(s *subject) hit {
	switch s.Kind {
	case effect.ShowVariable:
		return when(s.Name == agy.EnvServerToken || s.Name == agy.EnvServerAddress, "uses $"+s.Name+", which opens agy's local server")
	case effect.Fetch, effect.Send:
		_, port, err := net.SplitHostPort(Getenv(s.Env, agy.EnvServerAddress))
		host, asked := splitHost(s.Host)
		return when(err == nil && asked == port && isLoopback(host), "reaches agy's local server")
	}
	return s.ofKind(effect.ControlAgent, "controls the gate or agy itself")
}

// pathlessChanges change something even though they name no path.
var pathlessChanges = []effect.Kind{effect.ChangeRepository, effect.DiscardWork, effect.Send, effect.Install, effect.Signal, effect.UnknownTool}

func changesInPlanMode(s *subject) hit {
	if !s.ReadOnly {
		return hit{}
	}
	changes := s.changes && !fspath.Within(s.Path, s.Scope.Artifacts) || slices.Contains(pathlessChanges, s.Kind)
	return when(changes, "would change something ("+s.String()+"), and this run is read-only")
}
