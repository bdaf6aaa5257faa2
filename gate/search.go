package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/audit"
	"agy-auto/gate/rules"
	"agy-auto/internal/dotenv"
	"agy-auto/internal/text"
)

// vetSearch lets agy's search tool, which no jail holds, walk a tree with
// credentials in it, as long as its query would print nothing from them.
//
// Each such verdict says a little about a secret. So once a query has matched
// a value, every later search of the conversation that reaches one is denied.
func (ev *evaluation) vetSearch() {
	var files []string
	ev.findings = slices.DeleteFunc(ev.findings, func(f rules.Finding) bool {
		files = append(files, f.Credentials...)
		return f.Rule == rules.CredentialInTree
	})
	files = slices.DeleteFunc(files, func(file string) bool { return !ev.action.Search.Reaches(file) })
	if len(files) == 0 {
		return
	}
	probing := audit.NewTally(ev.Home.StateDir(), ev.call.Conversation, rules.CredentialSearch.ID)
	// Nor may a verdict tell anything of a file that is not yet open to the agent.
	if probing.Started() || len(ev.findings.held()) > 0 || slices.ContainsFunc(files, ev.withholds) {
		ev.add(rules.CredentialSearch, "searches a tree that holds the credential "+files[0])
		return
	}
	for _, file := range files {
		data, err := text.ReadFile(file)
		if err == nil && !ev.action.Search.Matches(ev.withoutProse(file, data)) {
			continue
		}
		ev.add(rules.CredentialSearch, "would print a line of the credential "+file)
		if ev.live && !ev.action.Search.Matches(names(string(data))) {
			_, _, _ = probing.Add("") // this call is denied either way
		}
		return
	}
}

// withoutProse returns the lines of a credential that no search may print: all but a .env's comments in plain words.
func (ev *evaluation) withoutProse(file string, data []byte) string {
	if !ev.scope.Dotenv(file) {
		return string(data)
	}
	prose := slices.Sorted(slices.Values(dotenv.Prose(data)))
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool {
		_, isProse := slices.BinarySearch(prose, strings.TrimSpace(line))
		return isProse
	})
	return strings.Join(lines, "\n")
}

// names returns a credential file without its values.
func names(contents string) string {
	var out strings.Builder
	for line := range strings.Lines(contents) {
		if end := strings.IndexAny(line, "=:"); end >= 0 {
			out.WriteString(line[:end+1] + "\n")
		}
	}
	return out.String()
}
