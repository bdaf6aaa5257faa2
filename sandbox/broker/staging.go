package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
)

// staging keeps a program that runs outside from opening the files that its arguments name: jailed code could
// swap one for a link at any moment. The program gets private files,
// which the caller's shim fills, and which a jailed cp carries back.
type staging struct {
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
	// rename, if set, rewrites the paths that are not staged.
	rename func(args []string) []string
}

// dir is an empty directory for the program to start in. What it leaves there goes to the caller's.
func (s *staging) dir() (string, error) {
	s.count++
	dir := s.job.work + "/cwd"
	s.outputs = append(s.outputs, [2]string{dir, "."})
	return dir, os.Mkdir(dir, 0o700)
}

// private returns a new path with the same last part as name.
func (s *staging) private(name string) (string, error) {
	s.count++
	dir := s.job.work + "/file" + strconv.Itoa(s.count)
	return path.Join(dir, path.Base(path.Clean("/"+name))), os.Mkdir(dir, 0o700)
}

func (s *staging) input(name string) (string, error) {
	if name == "-" || name == "/dev/stdin" {
		return name, nil
	}
	private, err := s.private(name)
	if err != nil {
		return "", err
	}
	file, err := os.Create(private)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return private, s.job.call.shim.fetch(file, fspath.Under(s.job.call.jailDir, name))
}

func (s *staging) output(name string) (string, error) {
	if name == "-" || name == os.DevNull {
		return name, nil
	}
	private, err := s.private(name)
	s.outputs = append(s.outputs, [2]string{private, name})
	return private, err
}

// replace returns args with a private path for each file that one of the options names.
func (s *staging) replace(args []string, options fileOptions) (_ []string, err error) {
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
			private, err = s.input(args[i][start:])
		} else {
			private, err = s.output(args[i][start:])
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
func (s *staging) vet(dir string, line environ.List, argv []string) grant.Verdict {
	g := s.broker.plan.Grant
	if s.count > 0 {
		g.Where.Artifacts = s.job.work
	}
	return s.broker.vetUnder(g, dir, line, argv)
}

// check refuses a call in which the gate finds a file that has not been staged, but for the directory that it was made in.
func (s *staging) check(v grant.Verdict) error {
	for _, file := range slices.Concat(v.Reads, v.Writes) {
		if !fspath.Within(file, s.job.work) && file != s.job.call.dir && file != os.DevNull && file != "/dev/stdin" {
			return refusal("it names " + file + " in a way that cannot be checked. Give each option and its file as two words")
		}
	}
	return nil
}

// deliver copies what the program has written to where the caller asked for it.
func (s *staging) deliver(ctx context.Context) (err error) {
	for _, output := range s.outputs {
		private, name := output[0], output[1]
		if entries, _ := os.ReadDir(private); len(entries) > 0 {
			err = errors.Join(err, s.inJail(ctx, `mkdir -p -- "$2" && exec cp -RP -- "$1/." "$2"`, private, name))
		} else if isFile(private) {
			err = errors.Join(err, s.inJail(ctx, `exec cp -- "$1" "$2"`, private, name))
		}
	}
	return err
}

// inJail runs a script with the rights of the caller, and a view of the private files.
func (s *staging) inJail(ctx context.Context, script string, args ...string) error {
	b := s.broker
	spec := b.plan.Spec()
	spec.Read = append(spec.Read, s.job.work)
	cmd := s.job.call.command("/bin/sh", append([]string{"-c", script, "sh"}, args...), b.env.With("PATH=/usr/bin:/bin:"+b.trustedPath()))
	cmd.Stdin = nil
	code, err := b.runJailed(ctx, spec, cmd)
	if err == nil && code != 0 {
		err = failure{fmt.Errorf("%s could not be copied", args[len(args)-1])}
	}
	return err
}
