package broker

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"agy-auto/internal/fspath"
	"agy-auto/sandbox/environ"
	"agy-auto/sandbox/jail"
)

// The names of the directories in which the gate's binary stands in for another program.
const (
	shimDir   = "agy-shims"
	hookDir   = "agy-hooks"
	signerDir = "agy-signers"
	driverDir = "agy-drivers"
)

// The broker's answer is two bytes: one of these, and an exit code.
const (
	done       = 'D'
	runLocally = 'Y'
)

// maxCall is the size of the largest call that the broker reads.
const maxCall = 8 << 20

// streams are a program's standard input, output and error.
type streams [3]*os.File

// call is a shim's request to run a program.
type call struct {
	// role is the directory of the shim that was started, and argv[0] its name.
	role, dir string
	argv      []string
	env       environ.List
	streams   streams
}

// IsGitHelper reports whether argv0 names a program such as git-upload-pack, a link to systemGit, in a jail that has moved that.
func IsGitHelper(argv0 string) bool {
	return strings.HasPrefix(filepath.Base(argv0), "git-") && fspath.Exists(jail.Displaced(systemGit))
}

// RunGitHelper becomes the real one.
func RunGitHelper() int {
	fmt.Fprintln(os.Stderr, os.Args[0]+":", syscall.Exec(jail.Displaced(systemGit), os.Args, os.Environ()))
	return 127
}

// IsShim reports whether argv0 names a program that the gate's binary stands in for: git, gh, mkdir, or one that git starts.
func IsShim(argv0 string) bool {
	role, _ := shimOf(argv0)
	return role == shimDir || role == hookDir || role == signerDir || role == driverDir
}

func shimOf(argv0 string) (role, name string) {
	role, name = filepath.Base(filepath.Dir(argv0)), filepath.Base(argv0)
	if name == "git" || name == "gh" || name == "mkdir" {
		role = shimDir
	}
	return role, name
}

// RunShim is a shim's main function.
func RunShim() int {
	role, name := shimOf(os.Args[0])
	dir, _ := syscall.Getwd()
	c := call{role: role, dir: dir, argv: append([]string{name}, os.Args[1:]...), env: os.Environ()}
	code, handled := 0, false
	if name == "mkdir" {
		c.argv = mkdirArgs(c.argv, os.Getenv(envMade))
	} else {
		code, handled = c.send()
	}
	if !handled {
		err := fmt.Errorf("no answer from %s", os.Getenv(environ.BrokerSocket))
		// Outside the broker's reach, only a process that is in the jail may carry on.
		if code == 0 || os.Getenv(environ.BrokerToken) == "" {
			err = c.becomeProgram()
		}
		fmt.Fprintln(os.Stderr, name+":", err)
		code = 127
	}
	return code
}

// send returns the call's exit code if the broker ran it. Otherwise code is 0
// if the broker said to go ahead.
func (c *call) send() (code int, handled bool) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: os.Getenv(environ.BrokerSocket)})
	if err != nil {
		return 1, false
	}
	defer conn.Close()
	socket, err := conn.File()
	if err != nil || jail.SendFiles(socket, 0, 0, 1, 2) != nil {
		return 1, false
	}
	body := strings.Join(slices.Concat([]string{c.role, c.dir, strconv.Itoa(len(c.argv))}, c.argv, c.env), "\x00")
	var answer [2]byte
	_, _ = socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)) // Then no answer comes.
	if _, err := io.ReadFull(socket, answer[:]); err != nil {
		return 1, true
	}
	return int(answer[1]), answer[0] == done
}

// receive reads a call from confined code, which may send anything.
func receive(socket *os.File) (c call, ok bool) {
	_, files, err := jail.ReceiveFiles(socket)
	if err != nil || len(files) != len(c.streams) {
		for _, file := range files {
			file.Close()
		}
		return c, false
	}
	c.streams = streams(files)
	var size [4]byte
	if _, err := io.ReadFull(socket, size[:]); err != nil || binary.BigEndian.Uint32(size[:]) > maxCall {
		return c, false
	}
	body := make([]byte, binary.BigEndian.Uint32(size[:]))
	_, err = io.ReadFull(socket, body)
	return c, err == nil && c.decode(string(body))
}

func (c *call) decode(body string) bool {
	fields := strings.Split(body, "\x00")
	if len(fields) < 4 {
		return false
	}
	n, err := strconv.Atoi(fields[2])
	if err != nil || n < 1 || n > len(fields)-3 || !filepath.IsAbs(fields[1]) {
		return false
	}
	c.role, c.dir, c.argv, c.env = fields[0], filepath.Clean(fields[1]), fields[3:3+n], fields[3+n:]
	return true
}

// becomeProgram runs the program that the shim stands in for, with the rights that it already has.
func (c *call) becomeProgram() error {
	program, err := lookPath(c.argv[0], c.env.Get("PATH"), func(dir string) bool { return filepath.Base(dir) != shimDir })
	if target, _ := filepath.EvalSymlinks(program); c.argv[0] == "git" && (err != nil || target == systemGit) && fspath.Exists(jail.Displaced(systemGit)) {
		program, err = jail.Displaced(systemGit), nil
	}
	if err != nil {
		return err
	}
	return syscall.Exec(program, c.argv, c.env)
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
