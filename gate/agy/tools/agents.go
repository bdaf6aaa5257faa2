package tools

import (
	"slices"
	"strings"

	"agy-auto/gate/agy/hook"
	"agy-auto/gate/agy/settings"
	"agy-auto/gate/effect"
)

// subagents lets a subagent start when its own calls will come to the gate, in the same project.
func (a *analysis) subagents() error {
	hookless := settings.HooklessAgents(a.world.Home, a.world.Projects)
	for _, subagent := range append(a.args.Objects("Subagents"), a.args) {
		name := strings.TrimSpace(subagent.Text("TypeName"))
		a.Summary += name
		for _, agent := range hookless {
			// A plugin's agent may be called with the plugin's name before its own.
			if slices.ContainsFunc(agent.Names, func(own string) bool { return strings.EqualFold(own, name[strings.LastIndex(name, ":")+1:]) }) {
				a.emit(effect.Effect{Kind: effect.ControlAgent, Detail: "starting the agent in " + agent.File + ", which skips hooks"})
			}
		}
		a.refuseHookless(subagent)
		// Workspace is a mode, such as "inherit", or a directory that becomes the subagent's project.
		if dir := subagent.Text("Workspace"); strings.ContainsAny(dir, "/~.") {
			if err := a.touch(effect.Effect{Kind: effect.List, Extent: effect.Tree}, dir); err != nil {
				return err
			}
			if resolved := a.world.directory(dir); !slices.Contains(a.world.Projects, resolved) {
				a.emit(effect.Effect{Kind: effect.UnknownTool, Name: "invoke_subagent", Detail: "a subagent with the workspace " + dir})
			}
		}
	}
	return nil
}

func (a *analysis) refuseHookless(agent hook.Object) {
	for name := range agent.Fields {
		plain := strings.ToLower(strings.ReplaceAll(name, "_", ""))
		if plain == "hooks" || plain == "inheritcustomizations" && !agent.Bool(name) {
			a.emit(effect.Effect{Kind: effect.ControlAgent, Detail: "an agent with hooks of its own, or none"})
		}
	}
}
