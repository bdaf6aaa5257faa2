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

// These lists are kept apart from the program table, so that a wrong entry there cannot exempt a line from the jail.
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
	line, form, reach := ev.action, ev.action.Form, ev.jailReach()
	judgedInJail := ev.lasting().reliedOn || line.NamesTemp()
	switch {
	case ev.findings.needJail() || judgedInJail:
		return nil
	case ungrantable && ev.mayLeaveJail(reach):
		return NotGrantable
	case !form.Literal:
		return nil
	}
	pathFree, gaps := !namesFiles(line), ev.offer().gaps
	usesVariables := form.SetsVariables || len(form.Expands) > 0
	safeFromJail := func() bool { return pathFree && reach.safePath() == "" || !reach.busy() }
	switch {
	case pathFree && line.Persistent && usesVariables && line.InvokesOnly(variableBuiltins):
		return ShellVariables
	case pathFree && onlyAsksGate(line, ev.scope.Projects) && !reach.canMoveStart():
		return GateCommand
	case pathFree && onlyViewsMachine(line, gaps):
		return MachineProcesses
	case len(line.Command) > grant.LongestArgument: // Only a rewrite can run it.
		return nil
	case ev.rewritePrompts() && safeFromJail():
		return RewritePrompts
	case gaps.Has(jail.BreaksPrograms) && safeFromJail():
		return ProgramsFail
	}
	return nil
}

// mayLeaveJail reports whether a line for which no jail can be opened may run with none.
func (ev *evaluation) mayLeaveJail(reach jailReach) bool {
	line, agreed := ev.action, len(ev.agreed()) > 0
	switch {
	case ev.personLeavesJail():
		return true
	case !line.Form.Literal || !agreed && !line.InvokesOnly(filters, fileTools):
		return false
	case !reach.canRedirect(line):
		return true
	}
	return (agreed || reach.gainsPlaceBy(line)) && !reach.busy()
}

const gateProgram = "agy-auto"

func onlyAsksGate(line *tools.Action, projects []string) bool {
	return line.Invokes(gateProgram) && line.InvokesOnly(filters, []string{gateProgram}) &&
		!line.Any(func(e effect.Effect) bool { return instructsGate(e, projects) })
}

// instructsGate reports whether an effect calls the gate for more than an answer, or about a project that may be a link.
func instructsGate(e effect.Effect, projects []string) bool {
	if e.Kind != effect.Invoke || e.Argv[0] != gateProgram {
		return false
	}
	for i, arg := range e.Argv {
		project, named := strings.CutPrefix(arg, "--project=")
		named = named || i > 0 && e.Argv[i-1] == "--project"
		if named && project != "." && !slices.Contains(projects, project) {
			return true
		}
	}
	asks := func(question string) bool { return strings.HasPrefix(strings.Join(e.Argv[1:], " ")+" ", question+" ") }
	return !slices.ContainsFunc(gateQuestions, asks)
}

func onlyViewsMachine(line *tools.Action, gaps jail.Gaps) bool {
	// Where the jail has processes of its own, whose ids are those that the agent's kill takes, a line must ask for the machine's.
	meansMachine := line.Form.AsksMachine || gaps.Has(jail.NoPrivateProcesses)
	oversteps := func(e effect.Effect) bool {
		return e.Kind == effect.Invoke && slices.Contains(processViewers, e.Argv[0]) && !onlyViews(e.Argv)
	}
	return meansMachine && line.Invokes(processViewers...) && line.InvokesOnly(filters, processViewers) &&
		len(line.Form.Expands) == 0 && !line.Any(oversteps)
}

// rewritePrompts reports whether agy would ask about a rewritten line, which none of the user's allow rules match.
func (ev *evaluation) rewritePrompts() bool {
	grants := ev.AutoApproves && (ev.Version == agy.Version{} || ev.Version.HonoursAutoApprove())
	return !grants && !ev.permissions.AlwaysProceed
}
