package sandbox

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// Script is a command as a shell is given it.
type Script struct {
	// Path and Args are those with which agy would have run it.
	Path string
	Args []string
	// file holds a command that is too long to be an argument.
	file string
}

// NewScript prepares a command. Remove the result when it has ended.
func NewScript(g Grant, command string) (s Script, err error) {
	s.Path = shellPath()
	if len(command) > grant.LongestArgument {
		if s.file, err = writeScript(g.Where.Home.CacheDir()+"/scripts", command); err != nil {
			return s, err
		}
		// Unlike a script file, eval leaves $0 and the standard input as -c has them.
		command = `eval "$(command -p cat ` + text.Quote(s.file) + ` || echo exit 125)"`
	}
	s.Args = []string{filepath.Base(s.Path), "-c", command}
	return s, nil
}

// shellPath is the shell that agy runs commands in.
func shellPath() string {
	switch {
	case runtime.GOOS == "darwin":
		return "/bin/zsh"
	case fspath.Exists("/bin/bash"):
		return "/bin/bash"
	}
	bash, _ := exec.LookPath("bash")
	return cmp.Or(bash, "/bin/sh")
}

func writeScript(dir, command string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(command)
	return file.Name(), errors.Join(err, file.Close())
}

// Show lets a jail read the script.
func (s Script) Show(spec jail.Spec) jail.Spec {
	if s.file != "" {
		spec.Read = append(slices.Clip(spec.Read), s.file)
	}
	return spec
}

// Remove follows the command.
func (s Script) Remove() {
	if s.file != "" {
		_ = os.Remove(s.file) // It is in a cache.
	}
}
