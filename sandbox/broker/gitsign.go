package broker

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/git"
)

// signers are the programs that git signs with, and the setting that names each.
var signers = [...]struct{ name, key string }{
	{"gpg", "gpg.openpgp.program"}, {"gpgsm", "gpg.x509.program"}, {"ssh-keygen", "gpg.ssh.program"},
}

func (h *gitHelpers) routeSigners() error {
	dir := h.g.job.work + "/" + signerDir
	var names []string
	for _, signer := range signers {
		names, h.settings = append(names, signer.name), append(h.settings, signer.key+"="+dir+"/"+signer.name)
	}
	return h.g.broker.linkSelf(dir, names...)
}

// sign runs the user's signing program for git, outside the jail, where the keys are.
func (h *gitHelpers) sign(ctx context.Context, c *call) (int, error) {
	g, args := h.g, c.argv[1:]
	var keys string
	switch signsInput := len(args) == 3 && args[0] == "--status-fd=2" && args[1] == "-bsau"; {
	case c.argv[0] == "gpg" && signsInput:
		keys = "gpg.program gpg.openpgp.program"
	case c.argv[0] == "gpgsm" && signsInput:
		keys = "gpg.x509.program"
	case c.argv[0] == "ssh-keygen" && len(args) >= 7 && slices.Equal(args[:5], []string{"-Y", "sign", "-n", "git", "-f"}):
		keys = "gpg.ssh.program"
	default:
		return 0, fmt.Errorf("only signing is possible in a confined command, not %q", args)
	}
	program, err := h.signer(c.argv[0], keys)
	if err != nil {
		return 0, err
	}
	env := g.broker.userEnvironment(c.dir)
	if c.argv[0] != "ssh-keygen" {
		return g.broker.runOutside(ctx, c.command(program, args, env))
	}
	// ssh-keygen signs a file and writes another beside it. It does so on a copy.
	payload, options := args[len(args)-1], args[6:len(args)-1]
	if path.Dir(payload) != g.job.work+"/tmp" || len(options) > 0 && !slices.Equal(options, []string{"-U"}) {
		return 0, fmt.Errorf("unexpected arguments %q", args)
	}
	private := g.job.work + "/" + path.Base(payload)
	if err := copyFile(private, payload); err != nil {
		return 0, err
	}
	code, err := g.broker.runOutside(ctx, c.command(program, slices.Concat(args[:len(args)-1], []string{private}), env))
	if err == nil && code == 0 {
		err = copyFile(payload+".sig", private+".sig")
	}
	return code, err
}

// signer returns the program that the user's own configuration names, not the repository's.
func (h *gitHelpers) signer(program, keys string) (string, error) {
	g := h.g
	for _, s := range g.config {
		if s.Key.Matches(keys) && s.File != nil && (s.File.Scope == git.Global || s.File.Scope == git.System) {
			program = g.broker.expandHome(s.Value)
		}
	}
	if !strings.Contains(program, "/") {
		return g.broker.realProgram(program)
	}
	if !g.broker.trusts(program) {
		return "", fmt.Errorf("confined code could have changed the signing program %s", program)
	}
	return program, nil
}
