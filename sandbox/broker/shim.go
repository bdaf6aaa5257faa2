package broker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/ipc"
)

// This file runs in the jail, with no more rights than any jailed code.

// IsGitHelper reports whether argv0 names a program such as git-upload-pack, a link to systemGit, in a jail that has moved that.
func IsGitHelper(argv0 string) bool {
	return strings.HasPrefix(filepath.Base(argv0), "git-") && fspath.Exists(jail.Displaced(systemGit))
}

// RunGitHelper becomes the real one.
func RunGitHelper() int {
	return complain(os.Args[0], syscall.Exec(jail.Displaced(systemGit), os.Args, os.Environ()))
}

// IsShim reports whether argv0 names a program that the gate's binary stands in for:
// a brokered one, mkdir, corepack, lsof, fuser, or one that git or ssh starts.
func IsShim(argv0 string) bool {
	role, _ := shimOf(argv0)
	return slices.Contains([]string{shimDir, hookDir, signerDir, driverDir, terminalDir, promptDir}, role)
}

func shimOf(argv0 string) (role, name string) {
	role, name = filepath.Base(filepath.Dir(argv0)), filepath.Base(argv0)
	if grant.Brokered(name) || text.Among("mkdir corepack lsof fuser", name) {
		role = shimDir
	}
	return role, name
}

// RunShim is a shim's main function. It returns only if the call has been answered, or if nobody can run it.
func RunShim() int {
	role, name := shimOf(os.Args[0])
	dir, _ := syscall.Getwd() // The broker serves no call without one.
	r := request{Role: role, Dir: dir, Argv: append([]string{name}, os.Args[1:]...), Env: os.Environ()}
	switch name {
	case "lsof", "fuser":
		if answerPortQuery(r.Argv, r.Env.Get(envServers)) {
			return 0
		}
	case "mkdir":
		r.Argv = mkdirArgs(r.Argv, r.Env.Get(envMade))
	case "corepack":
		r.Argv = corepackArgs(r.Argv, r.Env.Get(envCorepack))
	default:
		if code, answered := r.send(); answered {
			return code
		}
	}
	return complain(name, r.becomeProgram())
}

// notFound is a shell's exit code for a program that it cannot start.
const notFound = 127

func complain(name string, err error) int {
	fmt.Fprintln(os.Stderr, name+":", err)
	return notFound
}

// send asks the broker to run the call. If it is not answered, it is the shim's to run.
func (r *request) send() (code int, answered bool) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: r.Env.Get(environ.BrokerSocket)})
	conn := &ipc.Conn{UnixConn: socket}
	if err == nil {
		defer conn.Close()
		err = conn.Send(msgCall, *r, os.Stdin, os.Stdout, os.Stderr)
	}
	if err != nil && r.Env.Get(environ.BrokerToken) != "" {
		return complain(r.Argv[0], err), true // This process may be outside the jail, where it must run nothing.
	}
	if err != nil {
		return 0, false
	}
	for {
		var name string
		var variables []string
		switch m, err := conn.Receive(); {
		case err != nil:
			return 1, true // The call may have run.
		case m.Kind == msgExited && m.Decode(&code) == nil:
			return code, true
		case m.Kind == msgRunLocally && m.Decode(&variables) == nil:
			r.Env = r.Env.With(variables...)
			return 0, false
		case m.Kind == msgFetch && m.Decode(&name) == nil && len(m.Files) == 1:
			_ = conn.Send(msgFetched, fill(m.Files[0], name)) // If this fails, so does the next Receive.
		}
	}
}

// fill copies a file as the caller sees it.
func fill(target *os.File, name string) (copied bool) {
	source, err := os.Open(name)
	if err == nil {
		defer source.Close()
		_, err = io.Copy(target, source)
	}
	if err = errors.Join(err, target.Close()); err != nil {
		complain(filepath.Base(os.Args[0]), err)
	}
	return err == nil
}

// becomeProgram runs the program that the shim stands in for, with the rights that it already has.
func (r *request) becomeProgram() error {
	program, err := lookPath(r.Argv[0], r.Env.Get("PATH"), func(dir string) bool { return filepath.Base(dir) != shimDir })
	target, _ := filepath.EvalSymlinks(program)
	if r.Argv[0] == "git" && (err != nil || target == systemGit) && fspath.Exists(jail.Displaced(systemGit)) {
		program, err = jail.Displaced(systemGit), nil
	}
	if err != nil {
		return err
	}
	if filepath.Base(r.Env.Get("GIT_EXEC_PATH")) == shimDir {
		r.Env = r.Env.Without("GIT_EXEC_PATH")
	}
	return syscall.Exec(program, r.Argv, r.Env)
}

// lookPath finds a program in those directories of a search path that trusted accepts.
func lookPath(name, searchPath string, trusted func(dir string) bool) (string, error) {
	for _, dir := range filepath.SplitList(searchPath) {
		if trusted(dir) {
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return program, nil
			}
		}
	}
	return "", exec.ErrNotFound
}
