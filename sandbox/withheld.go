package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agy-auto/internal/activity"
	"agy-auto/internal/auditlog"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/proxy"
	"agy-auto/sandbox/registry"
)

// Withheld is something that a command really tried to use, and that the jail kept from it.
// What the jail merely lacks is not: `agy-auto run` blames a failure on whatever is listed here.
type Withheld struct {
	Kind WithheldKind
	// Subject is the path, the host or the call.
	Subject string
	// Opens is the narrowest entry of a policy that would allow it. It is zero if none would.
	Opens auditlog.Opening
}

// WithheldKind is the sentence that tells of one or more subjects, which take the place of its %s.
type WithheldKind string

// The kinds.
const (
	MaskedFile WithheldKind = "The jail masks %s, which the command opened: a .env has stand-ins for the values that may be secret, " +
		"and any other credential is empty. What was built or copied from it is not the real thing."
	UncopiedFile WithheldKind = "%s cannot be copied or packed in the jail, which could only make a false copy of a credential. " +
		"Leave it out, as with --exclude, or leave the copy to the user."
	FalseCopy WithheldKind = "The command has failed: %s got the jail's mask in place of a credential. " +
		"A new file that was only the mask has been removed. Leave credentials out of the copy, or leave it to the user."
	RefusedHost    WithheldKind = "The connection to %s was refused: the policy does not allow it."
	RefusedRequest WithheldKind = "%s was refused: the jail can only download packages from a registry."
	RefusedModule  WithheldKind = "The Go module %s was refused: it is not on a known host, " +
		"and the user's own go.mod does not name it. Add it with `go get`."
	RefusedCall WithheldKind = "%s ran without the user's keys or sockets, and could not change a repository. " +
		"Run it as a command of its own, with everyday options only."
)

func (k WithheldKind) about(subjects ...string) string {
	return fmt.Sprintf(string(k), text.Some(subjects))
}

// cause is the kind's name in the audit log.
func (k WithheldKind) cause() string {
	return map[WithheldKind]string{
		MaskedFile: auditlog.MaskedFile, UncopiedFile: auditlog.UncopiedFile, FalseCopy: auditlog.FalseCopy,
		HiddenPath: auditlog.HiddenPath, UnsetVariable: auditlog.UnsetVariable, RefusedCall: auditlog.RefusedCall,
		RefusedHost: auditlog.RefusedHost, RefusedRequest: auditlog.RefusedRequest, RefusedModule: auditlog.RefusedModule,
		UnreachedHost: auditlog.UnreachedHost, ClosedPort: auditlog.ClosedPort,
	}[k]
}

func opening(key, value string) auditlog.Opening { return auditlog.Opening{Key: key, Value: value} }

// asPolicy is the TOML that holds just the opening, if there is one.
func asPolicy(o auditlog.Opening) string {
	table, key, _ := strings.Cut(o.Key, ".")
	switch o.Key {
	case "":
		return ""
	case auditlog.PortsKey:
		return fmt.Sprintf("[%s]\n%s = [%s]", table, key, o.Value)
	}
	return fmt.Sprintf("[%s]\n%s", table, text.TOMLList(key, o.Value))
}

// Withheld lists what has been kept from the command so far.
func (s *Session) Withheld() (list []Withheld) {
	opened := s.broker.Opened()
	if s.process != nil {
		opened, list = append(opened, s.process.Opened()...), s.unreached(s.process.Unreached())
	}
	list = append(list, s.named()...)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(opened))) {
		list = append(list, s.withheldFile(MaskedFile, file))
	}
	list = append(list, s.falseCopies...)
	for _, file := range slices.Sorted(maps.Keys(s.plan.Base.Masks)) {
		if s.plan.Copied(file) {
			list = append(list, s.withheldFile(UncopiedFile, file))
		}
	}
	for _, r := range s.proxy.Refused() {
		if w := withheldRequest(r); !slices.Contains(list, w) {
			list = append(list, w)
		}
	}
	for _, call := range s.broker.Refused() {
		list = append(list, Withheld{Kind: RefusedCall, Subject: call})
	}
	return list
}

func (s *Session) withheldFile(kind WithheldKind, file string) Withheld {
	isCredential := s.latest.Load().Paths.Credential
	if kind == HiddenPath { // The policy's test may open the file, which the jail kept from this command.
		isCredential = func(file string) bool { return slices.Contains(s.plan.Grant.Credentials, file) }
	}
	if _, rel, ok := s.plan.Grant.Where.Project(file); ok {
		file = rel
	} else if isCredential(file) {
		return Withheld{Kind: kind, Subject: file} // It is a login of the user's, which no jail should have.
	}
	return Withheld{kind, file, opening("confine.read", fspath.Literal(file))}
}

// News returns the lines for what has since been withheld from the processes that a command left running, and records it.
func (s *Session) News() []string {
	if s.process == nil {
		return nil
	}
	news := s.untold()
	s.recordWithheld(news, false)
	lines := tellWithheld(news)
	for i := range lines {
		lines[i] = "In the background: " + lines[i]
	}
	return lines
}

func (s *Session) untold() []Withheld {
	news := slices.DeleteFunc(s.Withheld(), func(w Withheld) bool { return slices.Contains(s.told, w) })
	s.told = append(s.told, news...)
	return news
}

// tellWithheld returns a sentence for each kind in the list.
func tellWithheld(list []Withheld) (lines []string) {
	var kinds []WithheldKind
	subjects := map[WithheldKind][]string{}
	for _, w := range list {
		if subjects[w.Kind] = append(subjects[w.Kind], w.Subject); !slices.Contains(kinds, w.Kind) {
			kinds = append(kinds, w.Kind)
		}
	}
	for _, kind := range kinds {
		lines = append(lines, kind.about(subjects[kind]...))
	}
	return lines
}

// recordWithheld keeps the list for the user's review, and in the audit log.
func (s *Session) recordWithheld(list []Withheld, failed bool) {
	g := s.plan.Grant
	if len(g.Where.Projects) == 0 || len(list) == 0 {
		return
	}
	var stops []auditlog.Stop
	for _, w := range list {
		stops = append(stops, auditlog.Stop{Cause: w.Kind.cause(), Subject: w.Subject, Opens: w.Opens})
		// The agent is told either way, and a full disk must not fail a command that has run.
		_ = activity.Record(g.Where.Home, g.Where.Projects[0], activity.Event{
			Conversation: g.Conversation, Kind: activity.Withheld, Call: s.command,
			Subject: w.Subject, Detail: w.Kind.about(w.Subject), Opens: asPolicy(w.Opens), Failed: failed,
		})
	}
	if audit := s.latest.Load().Audit; audit != nil {
		_ = audit(auditlog.Entry{ // If the log cannot be written, the hook denies the next call.
			Time: time.Now().UTC(), Outcome: auditlog.Withheld, Layer: "jail", Tool: "run_command", Call: s.command,
			Reason: strings.Join(tellWithheld(list), " "), Project: g.Where.Projects[0], Conversation: g.Conversation, Stops: stops,
		})
	}
}

func withheldRequest(r proxy.Refusal) Withheld {
	w := Withheld{RefusedHost, r.Host, opening("fast_allow.allowed_domains", r.Host)}
	if (registry.Place{Host: r.Host}).Loopback() {
		w.Opens = opening(auditlog.PortsKey, r.Port)
	}
	switch r.Kind {
	case proxy.NotADownload:
		w.Kind, w.Subject = RefusedRequest, r.Request
	case proxy.UnknownModule:
		w.Kind, w.Subject = RefusedModule, r.Request
	}
	return w
}
