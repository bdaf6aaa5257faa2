package rules

import (
	"slices"
	"strings"

	"agy-auto/gate/effect"
	"agy-auto/gate/policy"
	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
)

// credential reports whether the effect's path, or the link that led to it, is a credential.
func (s *subject) credential() (policy.Origin, bool) {
	if _, opened := s.Scope.Opened(s.Path); opened {
		return policy.Origin{}, false
	}
	if origin, ok := s.Scope.Credential(s.Path); ok {
		return origin, true
	}
	if s.Link != "" && !policy.Template(s.Path) {
		if origin, ok := s.Scope.Credential(s.Link); ok {
			return origin, true
		}
	}
	return policy.Origin{}, s.Scope.LinkedCredential(s.Path)
}

func readsCredential(s *subject) hit {
	if !s.reads {
		return hit{}
	}
	if origin, ok := s.credential(); ok {
		return hit{message: s.phrase() + ", a credential", origin: origin}
	}
	if _, ok := inGitDir(s.Path); ok && !fspath.IsRealDir(s.Path) && len(s.tokenFiles()) > 0 {
		return hit{message: s.phrase() + ", which holds a token"}
	}
	if s.inProject() || s.Extent == effect.Exact {
		return hit{}
	}
	place, ok := s.Scope.Globs.Beneath(s.Scope.CredentialPlaces(), s.Path)
	return when(ok, s.phrase()+", which holds the credential "+s.show(place))
}

func changesOutsideCredential(s *subject) hit {
	if !s.changes || s.inProject() || s.inScratch() && !exists(s.Path) {
		return hit{}
	}
	if origin, ok := s.credential(); ok {
		return hit{message: s.phrase() + ", a credential", origin: origin}
	}
	return hit{}
}

func changesCredential(s *subject) hit {
	// Making a .env from its template is ordinary work, and loses nothing.
	if !s.changes || !exists(s.Path) {
		return hit{}
	}
	if origin, ok := s.credential(); ok {
		return hit{message: s.phrase() + ", a credential", origin: origin}
	}
	if s.Kind != effect.Delete || s.Extent != effect.Tree || !s.onTree() {
		return hit{}
	}
	if files, _ := s.credentialsBeneath(); len(files) > 0 {
		return hit{message: s.phrase() + ", which holds the credential " + s.show(files[0])}
	}
	return hit{}
}

func mayReachCredential(s *subject) hit {
	if !s.Kind.Is(effect.Read, effect.Delete) || s.Path == "" || !s.onTree() {
		return hit{}
	}
	if !s.inProject() && s.Scope.Toolchain(s.Path) {
		return hit{}
	}
	if s.FollowsLinks {
		return hit{message: s.phrase() + " through its links"}
	}
	files, complete := s.credentialsBeneath()
	if len(files) > 0 {
		return hit{message: s.phrase() + ", which holds " + s.show(files[0])}
	}
	return when(!complete, s.phrase()+", which is too large to check for credentials")
}

// metadataHosts hand out a cloud machine's own credentials.
var metadataHosts = []string{"169.254.169.254", "169.254.170.2", "fd00:ec2::254", "metadata.google.internal", "metadata"}

func revealsSecret(s *subject) hit {
	if s.Kind == effect.Fetch || s.Kind == effect.Send {
		host, _ := splitHost(s.Host)
		return when(slices.Contains(metadataHosts, host), "asks the cloud's metadata service, which hands out credentials")
	}
	return s.ofKind(effect.RevealSecret, "prints a credential")
}

// Conceals reports whether the analysis must not look at a file, a variable or a repository.
// What it saw could come back to the agent in a reason.
func (j *Judge) Conceals(e effect.Effect) bool {
	s := j.newSubject(e)
	if e.Kind == effect.ShowVariable {
		return showsSecretVariable(s).message != ""
	}
	if e.Kind == effect.UseRepository {
		return !s.ownRepository()
	}
	_, secret := s.credential()
	return secret || !s.readable(e.Path) && !inJailTemp(s) || s.Scope.GateState(e.Path, false) || deniedByAgy(s).message != ""
}

func showsSecretVariable(s *subject) hit {
	if s.Kind != effect.ShowVariable {
		return hit{}
	}
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		if s.Name != "" && s.Name != name {
			continue
		}
		if !redact.SecretVariable(name, value) && name != s.Scope.Policy.Classifier.APIKeyEnv {
			continue
		}
		if s.Name == "" {
			return hit{message: "prints the environment, which holds the secret " + name}
		}
		return hit{message: "uses the secret $" + name}
	}
	return hit{}
}

func showsEnvironment(s *subject) hit {
	return when(s.Kind == effect.ShowVariable && s.Name == "", "prints the environment")
}
