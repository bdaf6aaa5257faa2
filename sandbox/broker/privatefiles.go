package broker

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
)

// privateFiles keeps a program that runs outside from opening the files that its arguments name: jailed code could
// swap one for a link at any moment. The program gets private files,
// which the caller's shim fills, and which a jailed cp carries back.
type privateFiles struct {
	broker *Broker
	job    *job
	// outputs pairs each private path that the program may write with the caller's name for it.
	outputs [][2]string
	// count is that of the private paths.
	count int
}

// fileOptions are a program's options whose value is a file.
type fileOptions struct {
	reads, writes []string
	// fields take KEY=VALUE, which is read from a file if it is KEY=@FILE.
	fields []string
	// texts take a value that may look like any of the above.
	texts []string
	// rename, if set, rewrites the other paths.
	rename func(args []string) []string
}

// dir is an empty directory for the program to start in. What it leaves there goes to the caller's.
func (p *privateFiles) dir() (string, error) {
	p.count++
	dir := p.job.work + "/cwd"
	p.outputs = append(p.outputs, [2]string{dir, "."})
	return dir, os.Mkdir(dir, 0o700)
}

// private returns a new path with the same last part as name.
func (p *privateFiles) private(name string) (string, error) {
	p.count++
	dir := p.job.work + "/file" + strconv.Itoa(p.count)
	return path.Join(dir, path.Base(path.Clean("/"+name))), os.Mkdir(dir, 0o700)
}

func (p *privateFiles) input(name string) (string, error) {
	if name == "-" || name == "/dev/stdin" {
		return name, nil
	}
	private, err := p.private(name)
	if err != nil {
		return "", err
	}
	file, err := os.Create(private)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return private, p.job.call.fetch(file, fspath.Under(p.job.call.jailDir, name))
}

func (p *privateFiles) output(name string) (string, error) {
	if name == "-" || name == os.DevNull {
		return name, nil
	}
	private, err := p.private(name)
	p.outputs = append(p.outputs, [2]string{private, name})
	return private, err
}

// replace returns args with a private path for each file that one of the options names.
func (p *privateFiles) replace(args []string, options fileOptions) (_ []string, err error) {
	if args = slices.Clone(args); options.rename != nil {
		args = options.rename(args)
	}
	for i := 0; i < len(args) && args[i] != "--" && err == nil; i++ {
		option, start := splitOption(args[i])
		isField, isInput := slices.Contains(options.fields, option), slices.Contains(options.reads, option)
		if !isField && !isInput && !slices.Contains(options.writes, option) {
			if slices.Contains(options.texts, lastOption(args[i])) {
				i++
			}
			continue
		}
		if start == 0 {
			if i++; i == len(args) {
				break
			}
		}
		if isField {
			key, value, _ := strings.Cut(args[i][start:], "=")
			if !strings.HasPrefix(value, "@") {
				continue
			}
			start += len(key + "=@")
		}
		var private string
		if isField || isInput {
			private, err = p.input(args[i][start:])
		} else {
			private, err = p.output(args[i][start:])
		}
		args[i] = args[i][:start] + private
	}
	return args, err
}

// lastOption returns the last of a cluster of short options such as -am, and any other argument as it is.
func lastOption(arg string) string {
	const longestCluster = 5
	if len(arg) > 2 && len(arg) <= longestCluster && arg[0] == '-' && arg[1] != '-' {
		return "-" + arg[len(arg)-1:]
	}
	return arg
}

// splitOption returns an option's name, and where its value starts if that is part of the same argument.
func splitOption(arg string) (option string, start int) {
	switch name, _, attached := strings.Cut(arg, "="); {
	case strings.HasPrefix(arg, "--") && attached:
		return name, len(name) + 1
	case strings.HasPrefix(arg, "--") || len(arg) <= 2:
		return arg, 0
	case arg[2] == '=':
		return arg[:2], 3
	}
	return arg[:2], 2
}

// vet asks the gate about a call with private files, which are the call's to use as the conversation's artifacts are.
func (p *privateFiles) vet(dir string, line environ.List, argv []string) grant.Verdict {
	g := p.broker.plan.Grant
	if p.count > 0 {
		g.Where.Artifacts = p.job.work
	}
	return p.broker.vetUnder(g, dir, line, argv)
}

// check refuses a call in which the gate finds a file that is not private, but for the directory that it was made in.
func (p *privateFiles) check(v grant.Verdict) error {
	for _, file := range slices.Concat(v.Reads, v.Writes) {
		if !fspath.Within(file, p.job.work) && file != p.job.call.dir && file != os.DevNull && file != "/dev/stdin" {
			return refusal("it names " + file + " in a way that cannot be checked. Give each option and its file as two words")
		}
	}
	return nil
}

// deliver copies what the program has written to where the caller asked for it.
func (p *privateFiles) deliver(ctx context.Context) (err error) {
	for _, output := range p.outputs {
		private, name := output[0], output[1]
		if entries, _ := os.ReadDir(private); len(entries) > 0 {
			err = errors.Join(err, p.inJail(ctx, `mkdir -p -- "$2" && exec cp -RP -- "$1/." "$2"`, private, name))
		} else if isFile(private) {
			err = errors.Join(err, p.inJail(ctx, `exec cp -- "$1" "$2"`, private, name))
		}
	}
	return err
}

// inJail runs a script with the rights of the caller, and a view of the private files.
func (p *privateFiles) inJail(ctx context.Context, script string, args ...string) error {
	b := p.broker
	spec := b.plan.Spec()
	spec.Read = append(spec.Read, p.job.work)
	cmd := p.job.call.command("/bin/sh", append([]string{"-c", script, "sh"}, args...), b.env.With("PATH=/usr/bin:/bin:"+b.trustedPath()))
	cmd.Stdin = nil
	code, err := b.runJailed(ctx, spec, cmd)
	if err == nil && code != 0 {
		err = failure(args[len(args)-1] + " could not be copied")
	}
	return err
}
