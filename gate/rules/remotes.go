package rules

import (
	"path"
	"slices"

	"agy-auto/gate/effect"
	"agy-auto/internal/git"
	"agy-auto/internal/redact"
	"agy-auto/sandbox/grant"
)

const pushContents = "push-contents"

func (j *Judge) remotes(r *effect.Remote) grant.Remotes {
	return grant.Remotes{Home: j.Scope.Home, GitDir: r.Repository.Common}
}

// addedEarlier returns the address of a remote that the line adds before the effect, which may use it.
func (s *subject) addedEarlier() (string, bool) {
	for _, e := range s.earlier {
		if e.Kind == effect.AddRemote && (s.Remote.Name == "" || s.Remote.Name == e.Remote.Name) {
			return e.Remote.Addresses[0], true
		}
	}
	return "", false
}

// reachesNewRemote holds back the first use of an address that the agent gave, which could carry data out.
func (s *subject) reachesNewRemote() hit {
	if s.Kind == effect.AddRemote && s.remotes(s.Remote).Has(grant.Displaced, "") {
		return s.ofKind(s.Kind, "adds a remote on "+s.host()+", which may take the place of one that was removed or renamed")
	}
	if s.Kind != effect.ReadRemote {
		return hit{}
	}
	address, added := s.addedEarlier()
	if i := slices.IndexFunc(s.Remote.Addresses, s.remotes(s.Remote).Unseen); i >= 0 {
		address, added = s.Remote.Addresses[i], true
	}
	if !added {
		return hit{}
	}
	return s.ofKind(s.Kind, "is the first use of "+address+", a remote that the agent added")
}

// PushTerms returns what [git] push asks of an effect that it lets run unasked, and nil for any other.
func (j *Judge) PushTerms(e effect.Effect) *grant.PushTerms {
	if j.AsksNetwork || j.SendApproved {
		return nil
	}
	return j.matchingPush(e)
}

func (j *Judge) matchingPush(e effect.Effect) *grant.PushTerms {
	r, settings := e.Remote, j.Scope.Policy.Git
	if e.Kind != effect.Send || r == nil || e.Scripted || len(r.Addresses) == 0 || len(r.Branches) == 0 {
		return nil
	}
	use := j.newSubject(effect.Effect{Kind: effect.UseRepository, Path: r.Repository.Dir, WorkTree: r.Repository.Tree})
	if slices.ContainsFunc(r.Branches, func(branch string) bool { return !settings.AllowsPush(branch) }) ||
		slices.ContainsFunc(r.Addresses, func(address string) bool { return j.remotes(r).Has(grant.Added, address) }) ||
		!use.ownRepository() {
		return nil
	}
	return &grant.PushTerms{Allows: settings.AllowsPush, Objection: func(text string, tips, known []string) string {
		return use.objectToSending(r.Repository, text, tips, known)
	}}
}

func (s *subject) pushTerms() *grant.PushTerms {
	terms := s.PushTerms(s.Effect)
	if terms == nil {
		return nil
	}
	if _, added := s.addedEarlier(); added {
		return nil
	}
	return terms
}

// sendsGuardedContents judges by the remote's branches as they were last fetched. The broker asks the remote itself.
// It judges every push while [git] push is set: otherwise an odd flag would get the same commits past a model, with no person.
func sendsGuardedContents(s *subject) hit {
	if s.Kind != effect.Send || s.Remote == nil || s.Scripted || len(s.Scope.Policy.Git.Push) == 0 {
		return hit{}
	}
	known := "--remotes"
	if s.Remote.Name != "" {
		known += "=" + s.Remote.Name
	}
	if objection := s.objectToSending(s.Remote.Repository, s.Remote.Text, s.Remote.Sources, []string{known}); objection != "" {
		return s.ofKind(effect.Send, objection)
	}
	if s.AsksNetwork && s.matchingPush(s.Effect) != nil {
		return s.ofKind(effect.Send, "asks to send without the broker's check for secrets and guarded changes")
	}
	return hit{}
}

func (s *subject) objectToSending(repo git.Repository, text string, tips, known []string) string {
	if slices.Contains(s.Scope.Policy.Rules.Off, pushContents) {
		return ""
	}
	if redact.Leaks(text) {
		return "posts a text that seems to hold a secret"
	}
	if len(tips) == 0 || repo.Dir == "" {
		return ""
	}
	outgoing, err := git.ReadOutgoing(s.Scope.TrustedGit(), repo.Dir, tips, known)
	switch {
	case err != nil:
		return "sends commits that cannot be checked: " + err.Error()
	case redact.Leaks(outgoing.Text):
		return "sends a commit that seems to hold a secret"
	}
	names := slices.Compact(slices.Sorted(slices.Values(outgoing.Paths)))
	for _, name := range names {
		if _, secret := s.Scope.Credential(path.Join(repo.Tree, name)); secret {
			return "sends a commit with " + name + ", a credential"
		}
	}
	return s.changesGuarded("sends a commit that ", repo.Tree, names).message
}
