package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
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
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// The names of the directories in which the gate's binary stands in for another program.
const (
	shimDir   = "agy-shims"
	hookDir   = "agy-hooks"
	signerDir = "agy-signers"
	driverDir = "agy-drivers"
	// terminalDir holds the editor and the pager, and promptDir the program that asks for passwords.
	terminalDir = "agy-terminal"
	promptDir   = "agy-prompts"
)

// A message from the broker is one of these, an exit code and a text.
const (
	done       = 'D'
	runLocally = 'L'
	// runUnsigned is runLocally for a git that could not sign: it reads the file whose path follows in place of the user's configuration.
	runUnsigned = 'U'
	// sendFile is no answer yet: it comes with an open file, which the shim fills from the path that follows.
	sendFile = 'F'
	// noBroker is never sent.
	noBroker = 0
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
	// The rest is set in the broker. There, dir is a path outside the jail, and jailDir the caller's name for it.
	jailDir string
	shim    *shimConn
	// input is the standard input, if the broker has read it.
	input []byte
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

// IsShim reports whether argv0 names a program that the gate's binary stands in for:
// a brokered one, mkdir, corepack, lsof, fuser, or one that git or ssh starts.
func IsShim(argv0 string) bool {
	role, _ := shimOf(argv0)
	return slices.Contains([]string{shimDir, hookDir, signerDir, driverDir, terminalDir, promptDir}, role)
}

func shimOf(argv0 string) (role, name string) {
	role, name = filepath.Base(filepath.Dir(argv0)), filepath.Base(argv0)
	if grant.Brokered(name) || name == "mkdir" || name == "corepack" || slices.Contains(portFinders, name) {
		role = shimDir
	}
	return role, name
}

// RunShim is a shim's main function.
func RunShim() int {
	role, name := shimOf(os.Args[0])
	dir, _ := syscall.Getwd()
	c := call{role: role, dir: dir, argv: append([]string{name}, os.Args[1:]...), env: os.Environ()}
	code, err := c.run()
	if err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		code = 127
	}
	return code
}

// run returns only if the broker ran the call, or if nobody can.
func (c *call) run() (code int, err error) {
	if slices.Contains(portFinders, c.argv[0]) {
		if answerPortQuery(c.argv, c.env.Get(envServers)) {
			return 0, nil
		}
		return 0, c.becomeProgram()
	}
	if c.argv[0] == "mkdir" {
		c.argv = mkdirArgs(c.argv, c.env.Get(envMade))
		return 0, c.becomeProgram()
	}
	if c.argv[0] == "corepack" {
		c.argv = corepackArgs(c.argv, c.env.Get(envCorepack))
		return 0, c.becomeProgram()
	}
	switch answer, code, rest := c.send(); {
	case answer == done:
		return code, nil
	case answer == runUnsigned:
		c.env = c.env.Without("GIT_CONFIG_GLOBAL").With("GIT_CONFIG_GLOBAL=" + rest)
	case answer == noBroker && c.env.Get(environ.BrokerToken) != "":
		// This process may be outside the jail.
		return 0, fmt.Errorf("no answer from %s", c.env.Get(environ.BrokerSocket))
	}
	return 0, c.becomeProgram()
}

// send returns the broker's answer.
func (c *call) send() (answer byte, code int, rest string) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.env.Get(environ.BrokerSocket)})
	if err != nil {
		return noBroker, 0, ""
	}
	defer conn.Close()
	socket, err := conn.File()
	if err != nil || jail.SendFiles(socket, 0, 0, 1, 2) != nil {
		return noBroker, 0, ""
	}
	body := strings.Join(slices.Concat([]string{c.role, c.dir, strconv.Itoa(len(c.argv))}, c.argv, c.env), "\x00")
	_, _ = socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)) // If this fails, no reply comes.
	for {
		kind, files, err := jail.ReceiveFiles(socket)
		var head [3]byte
		if err == nil {
			_, err = io.ReadFull(socket, head[:])
		}
		text := make([]byte, binary.BigEndian.Uint16(head[1:]))
		if _, textErr := io.ReadFull(socket, text); err != nil || textErr != nil {
			return done, 1, "" // The call may have run.
		}
		if kind != sendFile || len(files) != 1 {
			return kind, int(head[0]), string(text)
		}
		_, _ = socket.Write([]byte{fill(files[0], string(text))}) // If this fails, no answer comes.
	}
}

// fill copies a file as the caller sees it, and returns an exit code.
func fill(target *os.File, name string) byte {
	source, err := os.Open(name)
	if err == nil {
		defer source.Close()
		_, err = io.Copy(target, source)
	}
	if err = errors.Join(err, target.Close()); err != nil {
		fmt.Fprintln(os.Stderr, filepath.Base(os.Args[0])+":", err)
		return 1
	}
	return 0
}

// shimConn is the broker's end of a shim's connection.
type shimConn struct {
	socket *os.File
	// replies takes each byte that the shim sends after its call, and is closed when the shim has gone.
	replies chan byte
}

func (s *shimConn) tell(kind byte, code int, text string, fds ...int) error {
	if len(text) > math.MaxUint16 {
		return syscall.ENAMETOOLONG
	}
	if err := jail.SendFiles(s.socket, kind, fds...); err != nil {
		return err
	}
	_, err := s.socket.Write(append(binary.BigEndian.AppendUint16([]byte{byte(code)}, uint16(len(text))), text...))
	return err
}

// fetch has the shim copy a file of the caller's. So the broker never opens a path that jailed code names.
func (s *shimConn) fetch(target *os.File, name string) error {
	if err := s.tell(sendFile, 0, name, int(target.Fd())); err != nil {
		return err
	}
	if code, ok := <-s.replies; !ok || code != 0 {
		return failure{fmt.Errorf("%s could not be read", name)}
	}
	return nil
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
	target, _ := filepath.EvalSymlinks(program)
	if c.argv[0] == "git" && (err != nil || target == systemGit) && fspath.Exists(jail.Displaced(systemGit)) {
		program, err = jail.Displaced(systemGit), nil
	}
	if filepath.Base(c.env.Get("GIT_EXEC_PATH")) == shimDir {
		c.env = c.env.Without("GIT_EXEC_PATH")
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
