package agy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"agy-auto/internal/redact"
)

// Program is the path of agy's executable. None of its methods calls a model.
type Program string

// FindProgram returns the agy on PATH.
func FindProgram() (Program, error) {
	path, err := exec.LookPath("agy")
	if err != nil {
		return "", errors.New("agy is not on PATH")
	}
	return Program(path), nil
}

func (p Program) ask(dir string, args ...string) (stdout, stderr []byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, string(p), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &out, &errOut, time.Second
	// A server that agy leaves running may hold the pipes open.
	if err = cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, nil, fmt.Errorf("`agy %s`: %w: %s", strings.Join(args, " "), err, redact.Brief(strings.TrimSpace(errOut.String()), 300))
	}
	return out.Bytes(), errOut.Bytes(), nil
}

// Version asks agy which release it is.
func (p Program) Version() (Version, error) {
	out, _, err := p.ask("", "--version")
	if err != nil {
		return Version{}, err
	}
	return ParseVersion(string(out))
}

// Flags returns the names, without dashes, of the flags that agy --help lists.
func (p Program) Flags() (map[string]bool, error) {
	stdout, stderr, err := p.ask("", "--help")
	flags := map[string]bool{}
	for line := range strings.Lines(string(stdout) + "\n" + string(stderr)) {
		// Only the words that open a line count: a description may name any flag.
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			if !strings.HasPrefix(word, "-") {
				break
			}
			name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
			flags[name] = true
		}
	}
	return flags, err
}

// LoadedHook is a hook as agy lists it.
type LoadedHook struct {
	Name, Source string
	Enabled      bool
	Actions      []struct{ Event, Matcher, Command string }
}

// Hooks returns the hooks that agy loads when started in dir with these flags.
func (p Program) Hooks(dir string, flags ...string) ([]LoadedHook, error) {
	out, _, err := p.ask(dir, append([]string{"-p", "/hooks", "--output-format", "json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Command *struct{ Data struct{ Hooks []LoadedHook } }
	}
	if json.Unmarshal(out, &reply) != nil || reply.Command == nil {
		return nil, fmt.Errorf("`agy -p /hooks` gave no list of hooks: %s", redact.Brief(string(out), 300))
	}
	return reply.Command.Data.Hooks, nil
}
