package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agy-auto/internal/fspath"
	"agy-auto/internal/procfs"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
)

// helper is what the test binary does as a program in the jail, or as an agent.
func helper(name string, args []string) error {
	switch name {
	case "serve": // Answers on a port, which it prints, until it is killed.
		server, err := net.Listen("tcp", "127.0.0.1:"+args[0])
		if err != nil {
			return err
		}
		fmt.Println(server.Addr().(*net.TCPAddr).Port)
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			fmt.Fprint(conn, "jail")
			conn.Close()
		}
	case "borrow": // Prints each way into a process that works.
		pid, _ := strconv.Atoi(args[0])
		process, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			return err
		}
		_, descriptor := unix.PidfdGetfd(process, 0, 0)
		ways := map[string]error{"pidfd_getfd": descriptor, "ptrace": unix.PtraceSeize(pid)}
		for _, file := range []string{"root/etc/passwd", "cwd", "fd/0", "mem", "environ", "ns/mnt"} {
			_, ways[file] = os.Open(procfs.Path(pid, file))
		}
		for way, err := range ways {
			if err == nil {
				fmt.Println(way)
			}
		}
	case "listen":
		_, err := net.Listen("unix", args[0])
		return err
	case "dial":
		_, err := net.Dial("unix", args[0])
		return err
	case "agent": // Runs a line, and stays until its input ends.
		if out, err := exec.Command("/bin/bash", "-c", args[0]).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		fmt.Println("ran")
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	return nil
}

func init() {
	if len(os.Args) < 3 || os.Args[1] != "helper" {
		return
	}
	if err := helper(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (w *world) self() string {
	self, err := os.Executable()
	w.must(err)
	return self
}

func (w *world) place() holder.Place { return holder.PlaceOf(w.Where) }

func (w *world) holderPID() int { return holder.Running(w.Where.Home)[w.place()].PID }

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("in the end, it is not so that", what)
		}
	}
}

// holding is a command that holds a lock in the project for as long as it lives.
func holding(name string) string { return "flock -F " + name + ".lock sleep 600" }

// awaiting is a command that ends once those have taken their locks.
func awaiting(names ...string) (line string) {
	for _, name := range names {
		line += "until [ -e " + name + ".lock ] && ! flock -n " + name + ".lock true; do sleep 0.01; done; "
	}
	return line + "true"
}

func (w *world) lives(name string) bool {
	lock, err := os.Open(w.project + "/" + name + ".lock")
	w.must(err)
	defer lock.Close()
	return unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
}

func (w *world) background(name string) {
	w.Helper()
	w.works("nohup "+holding(name)+" >/dev/null 2>&1 & echo $! >"+name+".pid; "+awaiting(name), "")
}

// started returns once cmd has printed a line.
func (w *world) started(cmd *exec.Cmd) {
	w.Helper()
	out, err := cmd.StdoutPipe()
	w.must(errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(out).ReadString('\n')
	w.must(err)
}

// leavesNothing waits for the processes, which were the holder and all below it, and for the jail's files to go.
func (w *world) leavesNothing(processes []int) {
	w.Helper()
	w.eventually("the jail's processes are gone", func() bool {
		return !slices.ContainsFunc(processes, func(pid int) bool { return len(procfs.Args(pid)) > 0 })
	})
	w.eventually("the jail's files are gone", func() bool { return !fspath.Exists(string(w.place())) })
}

func (w *world) family() []int {
	pid := w.holderPID()
	if pid == 0 {
		w.Fatal("no holder runs")
	}
	return append([]int{pid}, procfs.Descendants(pid)...)
}

// serve starts a server in the background of the jail, and returns its port.
func (w *world) serve(port string) string {
	w.Helper()
	out, code := w.confined("rm -f port; " + w.self() + " helper serve " + port + " >port 2>&1 & echo $! >server.pid; " +
		"until [ -s port ]; do sleep 0.01; done; cat port")
	if code != 0 {
		w.Fatal(out)
	}
	return strings.Fields(out)[0]
}

func answerAt(port string) string {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		return ""
	}
	defer conn.Close()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// machineServer answers on a port of the machine's loopback.
func (w *world) machineServer() (port string, server net.Listener) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.Cleanup(func() { server.Close() })
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			fmt.Fprint(conn, "machine")
			conn.Close()
		}
	}()
	return strconv.Itoa(server.Addr().(*net.TCPAddr).Port), server
}

func TestAServerAnswersLaterCallsAndTheBrowserUntilItIsKilled(t *testing.T) {
	eachBackend(t, func(w *world) {
		open, _ := w.machineServer()
		shut, _ := w.machineServer()
		w.policy("loopback_ports = [" + open + "]")
		port := w.serve("0")
		w.works("cat </dev/tcp/127.0.0.1/"+port+"; cat </dev/tcp/127.0.0.1/"+open, "jailmachine")
		w.fails("cat </dev/tcp/127.0.0.1/"+shut, "refused")
		w.eventually("the browser reaches the server", func() bool { return answerAt(port) == "jail" })

		w.works("kill $(cat server.pid)", "")
		w.eventually("the machine has its port back", func() bool {
			server, err := net.Listen("tcp", "127.0.0.1:"+port)
			return err == nil && server.Close() == nil
		})
	})
}

func TestPortsOfTheMachineAndOfTheGateAreNotTaken(t *testing.T) {
	withExceptions(t, func(w *world) {
		busy, _ := w.machineServer()
		agys, first := w.machineServer()
		models, second := w.machineServer()
		w.must(errors.Join(first.Close(), second.Close()))
		w.env = append(w.env, "ANTIGRAVITY_LS_ADDRESS=localhost:"+agys)
		w.policy("[classifier]\nendpoint = 'http://127.0.0.1:" + models + "/v1'\nmodel = 'm'")
		for _, port := range []string{busy, agys, models} {
			w.works("cat </dev/tcp/127.0.0.1/"+w.serve(port), "jail")
		}
		free := w.serve("0")
		w.eventually("the free port is forwarded", func() bool { return answerAt(free) == "jail" })
		if ports := holder.Running(w.Where.Home)[w.place()].Ports; fmt.Sprint(ports) != "["+free+"]" || answerAt(busy) != "machine" {
			w.Errorf("forwarded %v, and only %s was free", ports, free)
		}
	})
}

func TestAnEndedCommandTakesOnlyItsForeground(t *testing.T) {
	eachBackend(t, func(w *world) {
		for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			cmd := w.rewritten("setsid " + holding("daemon") + " >/dev/null & nohup " + holding("nohup") + " >/dev/null 2>&1 & " +
				"(" + awaiting("daemon", "nohup", "piped", "grouped", "deaf") + "; echo) & " +
				holding("piped") + " | timeout 600 " + holding("grouped") + " | (trap '' TERM HUP; " + holding("deaf") + ")")
			w.started(cmd)
			w.must(cmd.Process.Signal(sig))
			_ = cmd.Wait()
			w.eventually("the foreground is gone", func() bool { return !w.lives("piped") && !w.lives("grouped") && !w.lives("deaf") })
			// SIGTERM goes to the whole process group, as it would without a jail.
			if !w.lives("daemon") || sig == syscall.SIGKILL && !w.lives("nohup") {
				w.Errorf("%v took a detached process with it", sig)
			}
			w.must(w.place().Stop())
		}
	})
}

func TestALaterCallKillsOnlyWhatTheAgentStarted(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.background("one")
		w.background("two")
		users := exec.Command("sleep", "600")
		w.must(users.Start())
		w.works("kill $(cat one.pid)", "")
		w.eventually("the first is gone", func() bool { return !w.lives("one") })
		w.fails("kill "+strconv.Itoa(users.Process.Pid), "No such process")
		w.fails("kill "+strconv.Itoa(w.holderPID()), "No such process")
		if !w.lives("two") || len(procfs.Args(users.Process.Pid)) == 0 {
			w.Error("another process was killed")
		}
		w.must(users.Process.Kill())
		_ = users.Wait()
	})
}

func TestTheCallersStatePassesThrough(t *testing.T) {
	eachBackend(t, func(w *world) {
		line := grant.Rewrite(w.self(), w.Grant,
			`umask; trap -p HUP; for fd in {0..20}; do [ -e /proc/$$/fd/$fd ] && echo -n $fd; done; echo "$A"`)
		w.shows("umask 027; trap '' HUP; exec 7</dev/null; A=first "+line, "0027\ntrap -- '' SIGHUP\n012first\n")
		w.shows("umask 002; "+line, "0002\n012\n")
	})
}

func TestNoProcessBorrowsAnothersGrant(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/notes/a", "private")
		plain := w.Grant
		w.Read, w.Network = []string{w.home + "/notes"}, true
		if out, _ := w.confined(`echo "$AGY_AUTO_BROKER" >broker; echo "$TMPDIR" >temp; touch "$TMPDIR/own"; echo $PPID >init.pid; ` +
			"cat ~/notes/a; nohup " + holding("wide") + " >/dev/null 2>&1 & echo $! >wide.pid"); !strings.HasPrefix(out, "private") {
			w.Fatal(out)
		}
		port := w.serve("0")
		w.Grant = plain

		w.works(w.self()+" helper borrow $(cat wide.pid); "+w.self()+" helper borrow $(cat init.pid)", "")
		w.fails("cat ~/notes/a", "notes/a")
		w.fails(`cat "$(cat temp)/own"`, "own")
		w.fails("cat </dev/tcp/127.0.0.1/"+port, "refused")
		w.fails(w.self()+` helper dial "$(cat broker)"`, "dial unix")
		w.fails(w.self()+" helper dial '"+string(w.place())+"/socket'", "dial unix")
		if answerAt(port) != "jail" {
			w.Error("the browser does not reach the server that has the network")
		}
		// The same probes do get into a process of the same command.
		if out, _ := w.confined("sleep 600 >/dev/null 2>&1 & " + w.self() + " helper borrow $!; kill -9 $!"); !strings.Contains(out, "environ") {
			w.Errorf("the probes prove nothing: %q", out)
		}
	})
}

func TestACommandWithMorePathsOffersTheJailNoSocket(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/notes/a", "private")
		plain, common := w.Grant, w.serve("0")
		w.eventually("the browser reaches the first server", func() bool { return answerAt(common) == "jail" })
		temp, _ := w.confined(`echo -n "$TMPDIR"`)
		listen := " && " + w.self() + " helper listen "
		w.works("cd "+temp+listen+"plain", "")

		w.Read = []string{w.home + "/notes"}
		own := w.serve("0")
		w.works("cat </dev/tcp/127.0.0.1/"+common+"; cd $TMPDIR"+listen+"own; mkdir a b; touch a/f; ln a/f b; echo kept >"+temp+"/f", "jail")
		w.fails("cd "+temp+listen+"debugger", "permission denied")
		w.eventually("the browser reaches its server", func() bool { return answerAt(own) == "jail" })

		w.Grant = plain
		w.fails("cat </dev/tcp/127.0.0.1/"+own, "refused")
		w.works("cat "+temp+"/f", "kept\n")
	})
}

func TestALaterCommandCannotCommitWhatTheBackgroundPlants(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free("git init -q; git add -A; git commit -qm first")
		w.confined(`(while sleep 0.01; do mkdir -p .github/workflows; echo on: push >.github/workflows/x.yml; done) >/dev/null 2>&1 &`)
		for range 5 {
			w.confined("sleep 0.05; git add .github/workflows/x.yml; git commit -qm more")
			time.Sleep(30 * time.Millisecond)
		}
		w.shows("git ls-tree -r --name-only HEAD", "README.md\n")
	})
}

func TestStoppingOrKillingAnInitEndsItsCommand(t *testing.T) {
	withExceptions(t, func(w *world) {
		for _, sig := range []string{"STOP", "KILL"} {
			w.works("echo $PPID >init.pid; nohup "+holding("orphan")+" >/dev/null 2>&1 & "+awaiting("orphan"), "")
			w.works("kill -"+sig+" $(cat init.pid)", "")
			w.eventually("the unwatched process is gone", func() bool { return !w.lives("orphan") })
		}
		first := w.holderPID()
		// Some signals are fatal only while another is being handled.
		w.confined("for round in {1..2000}; do kill -10 1; kill -32 1; kill -10 1; kill -34 1; done")
		w.confined("for sig in {1..64}; do kill -$sig 1; done; kill -KILL -1")
		if w.works("echo on", "on\n"); w.holderPID() != first {
			w.Error("jailed code ended the holder")
		}
		w.works("grep SigIgn /proc/self/status | cut -f2 | cut -c1-8,9", "000000000\n") // Signals 29 to 64 are not ignored.
	})
}

func TestTheBackgroundIsKeptFromFilesThatComeLater(t *testing.T) {
	withExceptions(t, func(w *world) {
		w.file(".env", "KEY=hunter1")
		w.works(`(while sleep 0.02; do grep -h hunter .env a/b/.env.local >seen.new; test -w .git && echo writable >>seen.new; `+
			`echo . >>seen.new; mv seen.new seen; done) >/dev/null 2>&1 &`, "")
		w.free("echo KEY=hunter2 >saved; mv saved .env; mkdir -p a/b; echo KEY=hunter3 >a/b/.env.local; git init -q")
		w.eventually("it sees none of them", func() bool {
			return w.free("rm -f seen; until [ -e seen ]; do sleep 0.01; done; rm seen; until [ -e seen ]; do sleep 0.01; done; cat seen") == ".\n"
		})
	})
}

func TestWhatTheBackgroundPlantsIsTakenOutAndReported(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.works(`(until [ -e go ]; do sleep 0.01; done; mkdir -p new/x; touch new/x/hooks.json; cp -r new/x y; mv y .agent; `+
			`mv new/x new/.agents; touch planted; sleep 600) >/dev/null 2>&1 &`, "")
		w.free("touch go; until [ -e planted ]; do sleep 0.01; done")
		w.eventually("the hooks are gone", func() bool {
			return !fspath.Exists(w.project+"/.agent/hooks.json") && !fspath.Exists(w.project+"/new/.agents/hooks.json")
		})
		w.eventually("the agent is told", func() bool {
			out, _ := w.confined("true")
			return strings.Contains(out, "/hooks.json: It changed")
		})
	})
}

func TestOnlyATighterPolicyEndsWhatRuns(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/data/a", "")
		w.policy("read = ['~/data']")
		w.background("server")
		attended := w.rewritten("echo; sleep 600")
		var told strings.Builder
		attended.Stderr = &told
		w.started(attended)

		w.policy("read = ['~/data', '~/more']")
		if w.works("sleep 0.5", ""); !w.lives("server") {
			w.Fatal("a looser policy ended the server")
		}
		w.policy("")
		if _ = attended.Wait(); !strings.Contains(told.String(), "the policy has been tightened") {
			w.Errorf("%v, and the agent was told %q", attended.ProcessState, &told)
		}
		w.eventually("the server is gone", func() bool { return !w.lives("server") })
	})
}

func TestRacingFirstCommandsShareOneJail(t *testing.T) {
	eachBackend(t, func(w *world) {
		const racers = 8
		var racing sync.WaitGroup
		for range racers {
			racing.Go(func() { w.works(`echo x >>"$TMPDIR/runs"`, "") })
		}
		racing.Wait()
		w.works(`cat "$TMPDIR/runs"`, strings.Repeat("x\n", racers))
		w.shows("cat '"+w.place().Temp()+"/runs'", strings.Repeat("x\n", racers))
	})
}

// agent starts a program that runs a command as agy would, and returns the function that ends it.
func (w *world) agent(command string) (end func()) {
	cmd := w.shell("")
	cmd.Path, cmd.Args = w.self(), []string{"agent", "helper", "agent", grant.Rewrite(w.self(), w.Grant, command)}
	input, err := cmd.StdinPipe()
	w.must(err)
	w.started(cmd)
	return func() { w.must(errors.Join(input.Close(), cmd.Wait())) }
}

func TestTheJailEndsWithTheLastOfItsAgents(t *testing.T) {
	eachBackend(t, func(w *world) {
		endFirst := w.agent("nohup " + holding("server") + " >/dev/null 2>&1 & " + awaiting("server"))
		endSecond := w.agent("true")
		family := w.family()
		endFirst()
		if time.Sleep(200 * time.Millisecond); !w.lives("server") {
			w.Fatal("the jail ended with the first agent")
		}
		endSecond()
		w.leavesNothing(family)
	})
}

func TestAnIdleJailEndsButNotUnderACommand(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.env = append(w.env, envIdle+"=1s")
		cmd := w.rewritten("nohup " + holding("server") + " >/dev/null 2>&1 & echo; sleep 2.5")
		w.started(cmd)
		family := w.family()
		w.must(cmd.Wait())
		w.leavesNothing(family)
	})
}

func TestAnIdleJailDoesNotWake(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.serve("0")
		family := slices.DeleteFunc(w.family(), func(pid int) bool { return !strings.HasPrefix(procfs.Args(pid)[0], "agy-jail-") })
		wakes := func() (sum int) {
			for _, pid := range family {
				threads, _ := os.ReadDir(procfs.Path(pid, "task"))
				for _, thread := range threads {
					n, _ := procfs.Field(procfs.Path(pid, "task/"+thread.Name()+"/status"), "voluntary_ctxt_switches", 10)
					sum += n
				}
			}
			return sum
		}
		w.eventually("no thread of the jail runs for over a second", func() bool {
			before := wakes()
			time.Sleep(1500 * time.Millisecond)
			return before > 0 && wakes() == before
		})
	})
}

func TestANewGateReplacesTheHolder(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.background("server")
		old := w.family()
		w.free("cp " + w.self() + " ~/new-gate")
		w.shows(grant.Rewrite(w.home+"/new-gate", w.Grant, "echo new"), "new\n")
		if w.lives("server") || slices.Contains(old, w.holderPID()) {
			w.Error("the old jail still runs")
		}
		both := slices.Concat(old, w.family())
		w.must(w.place().Stop())
		w.leavesNothing(both)
	})
}

func TestAMachineWithoutALastingJailStillRunsCommands(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/.cache/agy-auto/jails", "a file in the directory's place")
		if out, _ := w.confined("echo ran; touch ~/escaped"); !strings.Contains(out, "will outlast it") || !strings.Contains(out, "ran\n") {
			w.Error(out)
		}
		w.shows("ls ~", "Workspace\n")
	})
}

// TestKillsAtRandomMoments kills exec, the holder or one of its helpers while a command starts, runs or ends.
func TestKillsAtRandomMoments(t *testing.T) {
	eachBackend(t, func(w *world) {
		random := rand.New(rand.NewPCG(1, 2))
		const plant = `(while :; do mkdir -p .agent; echo {} >.agent/hooks.json; done) >/dev/null 2>&1 &`
		for round := range 25 {
			if random.IntN(2) == 0 {
				w.works("true", "") // The jail is warm.
			}
			cmd := w.rewritten(fmt.Sprintf("echo >>ran-%d; %s sleep 0.01", round, plant))
			w.must(cmd.Start())
			time.Sleep(time.Duration(random.ExpFloat64() * float64(20*time.Millisecond)))
			victims := w.helpers()
			if pick := random.IntN(len(victims) + 1); pick == len(victims) {
				_ = cmd.Process.Kill()
			} else {
				_ = syscall.Kill(victims[pick], syscall.SIGKILL)
			}
			_ = cmd.Wait()

			if out, code := w.confined("echo next"); !strings.Contains(out, "next\n") {
				// It may have met the jail as that was ending, but then the one after it must run.
				if out, _ = w.confined("echo next"); !strings.Contains(out, "next\n") {
					w.Fatalf("round %d: the next command: exit %d: %s", round, code, out)
				}
			}
			victims = append(victims, w.helpers()...)
			w.must(w.place().Stop())
			w.leavesNothing(victims)
			if runs, _ := os.ReadFile(fmt.Sprintf("%s/ran-%d", w.project, round)); len(runs) > 1 {
				w.Fatalf("round %d: the command ran %d times", round, len(runs))
			}
			if fspath.Exists(w.project + "/.agent/hooks.json") {
				w.Fatalf("round %d: the planted hook stays", round)
			}
		}
	})
}

// helpers finds this world's holder without asking it, and the processes of the jail's own that it has started.
func (w *world) helpers() (pids []int) {
	entries, err := os.ReadDir(procfs.Root)
	w.must(err)
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); slices.Equal(procfs.Args(pid), []string{holder.Name, string(w.place())}) {
			pids = slices.Concat(pids, []int{pid}, procfs.Descendants(pid))
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return !strings.HasPrefix(strings.Join(procfs.Args(pid), " "), "agy-jail-") })
}
