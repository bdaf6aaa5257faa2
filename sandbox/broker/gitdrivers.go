package broker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/git"
	"agy-auto/internal/text"
)

// routeDrivers names each shim by its setting's place in the configuration.
func (h *gitHelpers) routeDrivers() (err error) {
	g, dir := h.g, h.g.job.work+"/"+driverDir
	if g.access == readOnly && g.args.is("config var") {
		return nil // A listing of the configuration runs no driver, and must show the real ones.
	}
	for i, s := range g.config {
		if !h.routes(s) {
			continue
		}
		if strings.Contains(string(s.Key), "=") {
			return errors.New("cannot confine the driver " + string(s.Key))
		}
		name := strconv.Itoa(i)
		h.settings = append(h.settings, string(s.Key)+"="+driverCommand(dir+"/"+name, s))
		err = errors.Join(err, g.broker.linkSelf(dir, name))
	}
	return err
}

// routes reports whether git must leave a setting's command to the broker.
func (h *gitHelpers) routes(s git.Setting) bool {
	if isLFS(s) {
		return s.Key.Name() == "process" && h.g.downloads()
	}
	isLocalRemote := s.File == nil // These are the broker's own.
	return s.Value != "" && (s.Key.Is(git.Driver|git.Hook) || isLocalRemote)
}

// placeholders returns those, such as %f, that git fills in in a driver's command.
func placeholders(s git.Setting) []string {
	var known []string
	switch {
	case s.Key.Name() == "driver":
		known = []string{"%O", "%A", "%B", "%L", "%P", "%S", "%X", "%Y"}
	case s.Key.Name() == "clean" || s.Key.Name() == "smudge":
		known = []string{"%f"}
	}
	return slices.DeleteFunc(known, func(placeholder string) bool { return !strings.Contains(s.Value, placeholder) })
}

func driverCommand(shim string, s git.Setting) string {
	command := text.Quote(shim)
	if len(placeholders(s)) > 0 {
		command = strings.ReplaceAll(command, "%", "%%")
	}
	return strings.Join(append([]string{command}, placeholders(s)...), " ")
}

// runDriver runs a filter, merge driver or text converter as unknown code, like a hook.
func (h *gitHelpers) runDriver(ctx context.Context, c *call) (int, error) {
	g, args := h.g, c.argv[1:]
	i, err := strconv.Atoi(c.argv[0])
	if err != nil || i < 0 || i >= len(g.config) {
		return 0, errors.New("no such driver")
	}
	s := g.config[i]
	switch {
	case !h.routes(s) || len(args) < len(placeholders(s)):
		return 0, errors.New("no such driver")
	case isLFS(s):
		return g.runLFSFilter(ctx, c)
	case s.Key.Is(git.Hook):
		return h.runHookCommand(ctx, c, s.Value)
	}
	script, pairs := s.Value, []string{"%%", "%"}
	for _, placeholder := range placeholders(s) {
		pairs, args = append(pairs, placeholder, text.Quote(args[0])), args[1:]
	}
	if len(args) == 0 {
		script = strings.NewReplacer(pairs...).Replace(script)
	}
	spec := g.plan.Spec()
	spec.Read = append(spec.Read, g.job.work+"/tmp")
	return h.runScript(ctx, c, spec, script, args)
}
