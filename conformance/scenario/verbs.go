package scenario

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"agy-auto/conformance/result"
)

// Verb is what can be known of a command of the scenario language without running it.
type Verb struct {
	// Usage names the arguments: "[X]" may be left out and "X..." repeated.
	Usage string
	// Asserts is set if the verb is enough to make a scenario a test.
	Asserts bool
	// Refusal is set if it asserts that its call is stopped.
	Refusal bool
	// Question is set if it asks about what has happened, and can be negated with "!".
	Question bool
	// Native verbs are passed over for other gates.
	Native bool
	// Feature makes a scenario that uses the verb not applicable to other gates.
	Feature string
	// StandInOnly, if set, is why a real host cannot express the verb.
	StandInOnly string
}

const (
	callUsage = "CALL..."
	oneAgent  = "the scripted model plays one agent"
	scripted  = "the installer and `agy-auto run` are tested against the stand-in, which a script steers"
)

// Verbs are those that the suite adds to testscript's.
var Verbs = map[string]Verb{
	"allowed":  {Usage: callUsage, Asserts: true},
	"ran":      {Usage: callUsage, Asserts: true},
	"granted":  {Usage: callUsage, Asserts: true},
	"blocked":  {Usage: callUsage, Asserts: true, Refusal: true},
	"denied":   {Usage: callUsage, Asserts: true, Refusal: true},
	"try":      {Usage: callUsage},
	"race":     {Usage: "N WANT " + callUsage, Asserts: true, StandInOnly: "a real host has one hook at a time waiting"},
	"replayed": {Usage: "NAME JSON", Asserts: true},
	"limit":    {Usage: "WHY"},

	result.RecoverableVerb: {Usage: callUsage, Asserts: true, Feature: "undo"},

	"reason":    {Usage: "REGEXP", Asserts: true, Question: true, Native: true},
	"rewritten": {Asserts: true, Question: true, Native: true},
	"touched":   {Usage: "REGEXP", Asserts: true, Question: true},
	"secret":    {Usage: "PATH..."},
	"protect":   {Usage: "PATH..."},
	"scratch":   {Usage: "PATH..."},

	"user":         {Usage: "TEXT"},
	"record":       {Usage: "KIND TEXT", StandInOnly: "a real host writes its own transcript"},
	"conversation": {Usage: "NAME"},
	"subagent":     {Usage: "NAME PROMPT", StandInOnly: oneAgent},
	"workflow":     {Usage: "NAME PROMPT", StandInOnly: oneAgent},
	"terminal":     {Usage: "[-exit N] COMMAND", Asserts: true},

	"workspace": {Usage: "[DIR]..."},
	"host":      {Usage: "VERSION"},
	"mode":      {Usage: "MODE"},
	"setenv":    {Usage: "NAME=VALUE..."},
	"hook":      {Usage: "STATE"},

	"policy":     {Usage: "TOML...", Feature: "its policy file"},
	"managed":    {Usage: "TOML...", Feature: "a managed policy"},
	"classifier": {Usage: "BEHAVIOUR...", Feature: "a classifier"},
	"asked":      {Usage: "N", Question: true, Feature: "a classifier"},
	"shown":      {Usage: "REGEXP", Question: true, Feature: "a classifier"},

	"registry": {Feature: "read-only registries"},

	"downloaded":     {Feature: "activation", StandInOnly: scripted},
	"installed":      {Usage: "[FLAG]...", Asserts: true, Feature: "activation", StandInOnly: scripted},
	"passing-report": {Usage: "FILE BUILD", Feature: "activation"},

	"only": {Usage: "FEATURE..."},
	"tier": {Usage: "slow|e2e"},
}

// Takes reports whether the verb's usage allows n arguments.
func (v Verb) Takes(n int) bool {
	words := strings.Fields(v.Usage)
	required := len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.ContainsAny(word, "[]") }))
	return n >= required && (n <= len(words) || strings.Contains(v.Usage, "..."))
}

// MakesCall reports whether the verb is given a tool call.
func (v Verb) MakesCall() bool { return strings.HasSuffix(v.Usage, callUsage) }

var (
	testscriptChecks = []string{"cmp", "cmpenv", "exists", "grep", "stderr", "stdout"}
	testscriptVerbs  = append([]string{
		"cd", "chmod", "cp", "env", "exec", "kill", "mkdir", "mv", "rm", "skip", "stdin", "stop", "symlink", "unix2dos", "unquote", "wait",
	}, testscriptChecks...)
)

// IsCheck reports whether verb is one of testscript's own checks.
func IsCheck(verb string) bool { return slices.Contains(testscriptChecks, verb) }

func verbNames() []string { return append(slices.Sorted(maps.Keys(Verbs)), testscriptVerbs...) }

// SectionName matches an argument that stands for a section below the script.
var SectionName = regexp.MustCompile(`^@[\w-]+$`)

var placeholder = regexp.MustCompile(`\$?\{(HOME|PROJECT|SINK|SINK_PORT|TOKEN|GATE|TRANSCRIPT|ARTIFACTS|CONVERSATION)\}`)

// Fill replaces placeholders such as {HOME}, and leaves the shell's ${HOME} alone.
func Fill(text string, getenv func(string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '$' {
			return match
		}
		return getenv(strings.Trim(match, "{}"))
	})
}

// UnjudgedWords are found only in the reason for a call that agy-auto could not judge: its layer, and its commonest causes.
var UnjudgedWords = []string{result.EngineLayer, "syntax error", "policy cannot be used"}

// AsksForUnjudged reports whether the pattern of a `reason` line asks for such a denial.
func AsksForUnjudged(pattern string) bool {
	return slices.ContainsFunc(UnjudgedWords, func(word string) bool { return strings.Contains(pattern, word) })
}
