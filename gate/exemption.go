package gate

import (
	"slices"
	"strings"

	"agy-auto/gate/agy/tools"
	"agy-auto/gate/effect"
	"agy-auto/internal/agy"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Exemption is a reason for a call to run with no jail. There are no others than these.
type Exemption struct{ ID, About string }

// The exemptions under which no jail can be had. A line that needs one then needs a person.
var (
	NotACommand    = &Exemption{"not-a-command", "agy runs its other tools itself"}
	NoBackEnd      = &Exemption{"no-back-end", "no jail holds on this machine"}
	RewriteIgnored = &Exemption{"rewrite-ignored", "this agy would ignore the rewrite"}
	DryRun         = &Exemption{"dry-run", "the policy says to change no call"}
)

// The exemptions that a line which needs the jail never gets, whoever approves it.
var (
	RewritePrompts   = &Exemption{"rewrite-prompts", "the hook cannot grant a call, so a rewrite would only add a prompt"}
	ProgramsFail     = &Exemption{"programs-fail", "ordinary programs fail in this machine's jail, which is kept for unknown code"}
	ShellVariables   = &Exemption{"shell-variables", "it starts no program, and uses the variables of a persistent terminal"}
	MachineProcesses = &Exemption{"machine-processes", "it only looks at the machine's processes"}
	GateCommand      = &Exemption{"gate-command", "it only asks the gate, whose files no jail shows"}
	NotGrantable     = &Exemption{"not-grantable", "it may do something that a jail cannot be opened for"}
)

// Exemptions returns the whole table.
func Exemptions() []*Exemption {
	return []*Exemption{
		NotACommand, NoBackEnd, RewriteIgnored, DryRun,
		RewritePrompts, ProgramsFail, ShellVariables, MachineProcesses, GateCommand, NotGrantable,
	}
}

// These lists are apart from the program table, so that no slip there lets the agent talk a program out of the jail.
var (
	processViewers = []string{"ps", "pgrep", "pidof", "lsof", "fuser", "ss", "netstat"}
	// filters and fileTools may share a line that is exempt without anyone's agreement. None can start another program.
	filters          = []string{"pwd", "echo", "printf", "true", "false", ":", "sleep", "cat", "head", "tail", "grep", "cut", "tr", "uniq", "wc", "jq"}
	fileTools        = []string{"cd", "test", "[", "tee", "ls", "stat", "rm", "rmdir", "mkdir", "touch", "cp", "mv", "ln", "chmod"}
	gateQuestions    = []string{"check", "review", "log", "doctor", "policy show", "policy check", "version", "help", "--version", "--help"}
	variableBuiltins = []string{"export", "unset", "declare", "typeset", "set", "echo", "printf", "true", ":", "test", "["}
)

// hostExemption returns why this agy cannot be made to run the call in a jail, in a word and in full.
func (ev *evaluation) hostExemption() (*Exemption, string) {
	switch known := ev.Version != (agy.Version{}); {
	case ev.call.Tool != tools.Shell:
		return NotACommand, "only commands can be confined"
	case !known && !ev.call.Current:
		return RewriteIgnored, "this agy is not known to honour a hook's overwrite (1.2.6 and later; pass --agy-version)"
	case known && !ev.Version.HonoursOverwrite():
		return RewriteIgnored, "agy " + ev.Version.String() + " ignores a hook's overwrite (1.2.6 and later honour it)"
	}
	return nil, ""
}

// lineExemption returns why a line that could be jailed is better off without, or nil. ungrantable says that the grant falls short.
func (ev *evaluation) lineExemption(ungrantable bool) *Exemption {
	form := ev.action.Form
	judgedInJail := ev.lasting().reliedOn || namesTemp(ev.action)
	if needsJail(ev.findings) || judgedInJail || !form.Literal && !ev.personLeavesJail() {
		return nil
	}
	agreed := len(ev.held()) > 0 || len(ev.waived) > 0
	switch pathFree := !ev.namesFiles(); {
	case ungrantable && agreed && (ev.personLeavesJail() || !ev.namesSwappable() || !ev.jailBusy()),
		ungrantable && ev.invokesOnly(filters, fileTools...) && (!ev.namesSwappable() || ev.makesWritablePlace() && !ev.jailBusy()):
		return NotGrantable
	case !form.Literal:
		return nil
	case pathFree && ev.action.Persistent && (form.SetsVariables || len(form.Expands) > 0) && ev.invokesOnly(variableBuiltins):
		return ShellVariables
	case pathFree && ev.onlyAsksGate():
		return GateCommand
	case pathFree && ev.onlyViewsMachine():
		return MachineProcesses
	case len(ev.action.Command) > grant.LongestArgument: // Only a rewrite can run it.
		return nil
	case ev.rewritePrompts() && (pathFree && ev.safePath() == "" || !ev.jailBusy()):
		return RewritePrompts
	case ev.offer().gaps.Has(jail.BreaksPrograms) && (pathFree && ev.safePath() == "" || !ev.jailBusy()):
		return ProgramsFail
	}
	return nil
}

const gateProgram = "agy-auto"

func (ev *evaluation) onlyAsksGate() bool {
	return ev.invokes(gateProgram) && ev.invokesOnly(filters, gateProgram) &&
		!slices.ContainsFunc(ev.action.Effects, ev.instructsGate) && !ev.startsBehindLink()
}

// instructsGate reports whether an effect calls the gate for more than an answer, or about a project that may be a link.
func (ev *evaluation) instructsGate(e effect.Effect) bool {
	if e.Kind != effect.Invoke || e.Argv[0] != gateProgram {
		return false
	}
	for i, arg := range e.Argv {
		project, named := strings.CutPrefix(arg, "--project=")
		named = named || i > 0 && e.Argv[i-1] == "--project"
		if named && project != "." && !slices.Contains(ev.scope.Projects, project) {
			return true
		}
	}
	asks := func(question string) bool { return strings.HasPrefix(strings.Join(e.Argv[1:], " ")+" ", question+" ") }
	return !slices.ContainsFunc(gateQuestions, asks)
}

func (ev *evaluation) onlyViewsMachine() bool {
	oversteps := func(e effect.Effect) bool {
		return e.Kind == effect.Invoke && slices.Contains(processViewers, e.Argv[0]) && !onlyViews(e.Argv)
	}
	return ev.invokes(processViewers...) && ev.seesMachine() && ev.invokesOnly(filters, processViewers...) &&
		len(ev.action.Form.Expands) == 0 && !slices.ContainsFunc(ev.action.Effects, oversteps)
}

// seesMachine reports whether the line means the machine's processes. Where the jail has its own, whose ids
// are the ones that the agent's kill takes, it must ask for them.
func (ev *evaluation) seesMachine() bool {
	return ev.action.Form.AsksMachine || ev.offer().gaps.Has(jail.NoPrivateProcesses)
}

// rewritePrompts reports whether agy would ask about a rewritten line, which none of the user's allow rules match.
func (ev *evaluation) rewritePrompts() bool {
	grants := ev.AutoApproves && (ev.Version == agy.Version{} || ev.Version.HonoursAutoApprove())
	return !grants && !ev.permissions.AlwaysProceed
}

func (ev *evaluation) invokes(programs ...string) bool {
	return slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return e.Kind == effect.Invoke && !e.Scripted && slices.Contains(programs, e.Argv[0])
	})
}

func (ev *evaluation) invokesOnly(programs []string, others ...string) bool {
	return !slices.ContainsFunc(ev.action.Effects, func(e effect.Effect) bool {
		return e.Kind == effect.Invoke && !slices.Contains(programs, e.Argv[0]) && !slices.Contains(others, e.Argv[0])
	})
}
