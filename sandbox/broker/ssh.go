package broker

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
)

func isCopier(program string) bool {
	return text.Among("scp sftp rsync", program)
}

// ssh runs outside, in an empty directory, so that no relative path in the user's settings leads into the project.
func (b *Broker) ssh(ctx context.Context, c *call) (int, error) {
	return b.serveClient(c, fileOptions{}, func(cl *client) (int, error) {
		cl.detaches = true
		return cl.connect(ctx)
	})
}

func (cl *client) connect(ctx context.Context) (int, error) {
	if cl.verdict.Unlisted || len(cl.verdict.Writes) > 0 {
		return 0, refusal("an option may start another program, or write a file. Do without that, or leave it to the user")
	}
	if err := cl.broker.checkSSHSettings(); err != nil {
		return 0, err
	}
	// A key is used, and never shown, so it may be any file.
	for i := 1; i < len(cl.argv)-1 && cl.argv[i] != "--"; i++ {
		key := cl.argv[i+1]
		if file := cl.job.call.dir + "/" + key; cl.argv[i] == "-i" && !path.IsAbs(key) && isFile(file) {
			cl.argv[i+1] = file
		}
	}
	return cl.runOutside(ctx, cl.job.work)
}

// checkSSHSettings refuses if the user's configuration, a file that it includes or a command that it names is jailed code's to change.
func (b *Broker) checkSSHSettings() error {
	const mostFiles = 64
	dir := b.plan.Grant.Where.Home.Join(".ssh")
	for i, files := 0, []string{dir + "/config"}; i < min(len(files), mostFiles); i++ {
		if !b.trusts(files[i]) {
			return planted(files[i])
		}
		config, _ := text.ReadFile(files[i]) // What cannot be read, ssh cannot obey.
		for line := range strings.Lines(string(config)) {
			fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) })
			if len(fields) < 2 {
				continue
			}
			switch key := strings.ToLower(fields[0]); {
			case key == "include":
				for _, pattern := range fields[1:] {
					if pattern = b.expandHome(pattern); !path.IsAbs(pattern) {
						pattern = dir + "/" + pattern
					}
					matches, _ := filepath.Glob(pattern) // A bad pattern includes nothing.
					files = slices.Concat(files, []string{pattern}, matches)
				}
			case key == "remotecommand":
			case key == "match" || strings.HasSuffix(key, "provider") || strings.HasSuffix(key, "command"):
				if file, untrusted := b.untrustedWord(dir, line); untrusted {
					return planted(file)
				}
			}
		}
	}
	return nil
}

// copy runs scp, sftp or rsync in a jail, where it reaches the caller's files and no others. Only its ssh runs outside.
func (b *Broker) copy(ctx context.Context, c *call) (int, error) {
	return b.serveClient(c, fileOptions{}, func(cl *client) (int, error) {
		shims := cl.job.work + "/" + shimDir
		if err := b.linkSelf(shims, "ssh"); err != nil {
			return 0, err
		}
		args := cl.argv[1:]
		if c.argv[0] != "rsync" { // The others do not look for ssh on PATH.
			args = append([]string{"-S", shims + "/ssh"}, args...)
		}
		spec := b.plan.Spec()
		spec.Read = append(spec.Read, shims, cl.program)
		// A daemon of rsync's own needs no keys, only the network.
		if c.argv[0] == "rsync" && slices.ContainsFunc(args, namesRsyncDaemon) {
			spec.Network = true
		}
		env := b.env.Filter(func(name, _ string) bool { return !loads(name) || name == "HOME" })
		env = env.With("PATH=" + shims + ":" + b.trustedPath()).With(b.identify(cl.job)...)
		return b.runJailed(ctx, spec, c.command(cl.program, args, env))
	})
}

// connectFor runs the ssh of a copy. sftp can be told to start any program, so this call is judged too.
func (b *Broker) connectFor(ctx context.Context, copier *job, c *call) (int, error) {
	const mostConnections = 64 // scp makes one for each remote operand.
	b.mu.Lock()
	copier.connections++
	spent := copier.connections > min(mostConnections, len(copier.call.argv)-1)
	b.mu.Unlock()
	if spent {
		return 0, usedUp
	}
	verdict := b.vet(copier.call.dir, nil, withoutRemoteCommand(c.argv))
	if verdict.Need != grant.Keys {
		return 0, notInLine
	}
	if err := b.agreed(verdict); err != nil {
		return 0, err
	}
	program, err := b.realProgram("ssh")
	if err != nil {
		return 0, err
	}
	j, err := b.startJob(c, nil, false)
	if err != nil {
		return 0, err
	}
	defer b.endJob(j)
	cl := &client{broker: b, program: program, job: j, files: &privateFiles{broker: b, job: j}, argv: c.argv, verdict: verdict}
	return cl.connect(ctx)
}

func namesRsyncDaemon(arg string) bool {
	_, module, _ := strings.Cut(arg, ":")
	return strings.HasPrefix(arg, "rsync://") || strings.HasPrefix(module, ":")
}

// withoutRemoteCommand cuts off the far end of a copy. scp and sftp put "--" before the host, and rsync names itself before --server.
func withoutRemoteCommand(argv []string) []string {
	start := slices.Index(argv, "--server") - 1
	if dashes := slices.Index(argv, "--"); start < 0 && dashes > 0 {
		start = dashes + 2
	}
	// ssh takes options up to the first word of the command.
	if start <= 0 || start >= len(argv) || strings.HasPrefix(argv[start], "-") {
		return argv
	}
	return argv[:start]
}
