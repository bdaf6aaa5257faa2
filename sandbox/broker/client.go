package broker

import (
	"context"
	"errors"
	"path"
	"slices"

	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
)

// client is an admitted call of a program that acts with the user's keys or socket.
type client struct {
	broker  *Broker
	program string
	job     *job
	files   *privateFiles
	// argv names private files in place of the caller's, and verdict is the gate's on that.
	argv    []string
	verdict grant.Verdict
	// line holds the variables that the command line sets for it.
	line environ.List
	// detaches says that what it leaves behind may still be serving the call.
	detaches bool
}

// serveClient judges a call, makes private copies of the files that options name and, if the call is admitted, hands it to run.
func (b *Broker) serveClient(c *call, options fileOptions, run func(*client) (int, error)) (int, error) {
	s := b.matchLine(c)
	program, err := b.realProgram(c.argv[0])
	asked := c.argv
	if !s.seen() && grant.RunsContainers(asked[0]) {
		// It is refused whatever it mounts, so jailed code cannot have the gate search those trees.
		asked = asked[:min(3, len(asked))]
	}
	if err != nil || b.vet(c.dir, s.env, asked).Need < grant.Keys {
		return 0, errRunLocally
	}
	if !s.seen() {
		return 0, notInLine
	}
	j, err := b.startJob(c, nil, isCopier(c.argv[0]))
	if err != nil {
		return 0, err
	}
	defer b.endJob(j)
	cl := &client{broker: b, program: program, job: j, files: &privateFiles{broker: b, job: j}, line: s.env}
	if cl.argv, err = cl.files.replace(c.argv, options); err != nil {
		return 0, err
	}
	cl.verdict = cl.files.vet(c.dir, s.env, cl.argv)
	if j.jailed || clones(c.argv) { // The jail decides which files these reach.
		cl.verdict.Findings = slices.DeleteFunc(cl.verdict.Findings, func(f grant.Finding) bool { return path.IsAbs(f.Target) })
	}
	if err := b.admit(s, cl.verdict); err != nil {
		return 0, err
	}
	return run(cl)
}

// runOutside starts the client in dir, with further variables, and delivers the files that it writes.
func (cl *client) runOutside(ctx context.Context, dir string, extra ...string) (int, error) {
	b := cl.broker
	env, err := b.keyedEnvironment(cl.argv[0], dir, cl.line)
	if err != nil {
		return 0, err
	}
	prompts, err := b.promptVariables(cl.job)
	if err != nil {
		return 0, err
	}
	cmd := cl.job.call.command(cl.program, cl.argv[1:], env.With(prompts...).With(extra...))
	cmd.Dir = dir
	run := b.runOutside
	if cl.detaches {
		run = b.runDetaching
	}
	code, err := run(ctx, cmd)
	return code, errors.Join(err, cl.files.deliver(ctx))
}
