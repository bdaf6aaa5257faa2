package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"agy-auto/gate"
	"agy-auto/gate/policy"
	"agy-auto/internal/agy"
	"agy-auto/sandbox"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/holder"
	"agy-auto/sandbox/jail"
	"agy-auto/sandbox/jail/jailtest"
	"agy-auto/sandbox/plan"
	"agy-auto/sandbox/roles"
)

// envIdle shortens the idle time of a holder that the test binary serves as.
const envIdle = "TEST_HOLDER_IDLE"

// TestMain lets the test binary serve as `agy-auto exec`.
func TestMain(m *testing.M) {
	if idle, err := time.ParseDuration(os.Getenv(envIdle)); err == nil {
		holder.Idle = idle
	}
	roles.Main(gate.SandboxPolicy)
	if len(os.Args) > 1 && os.Args[1] == "exec" {
		var g sandbox.Grant
		g.Flags(pflag.CommandLine)
		pflag.Parse()
		status, err := holder.Exec(g, pflag.Arg(1), sandbox.Streams{os.Stdin, os.Stdout, os.Stderr}, gate.SandboxPolicy)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(sandbox.NotStarted)
		}
		os.Exit(status.Code)
	}
	os.Exit(m.Run())
}

// world is a throw-away home with one project.
type world struct {
	testing.TB
	sandbox.Grant
	backend       jail.Backend
	home, project string
	env           []string
}

func newWorld(t testing.TB, backend jail.Backend) *world {
	t.Helper()
	if !jail.Available(backend) {
		t.Skip("this system has no", backend)
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, backend: backend, home: home, project: home + "/Workspace/it's é"}
	w.Where.Home, w.Where.Projects = agy.Home(home), []string{w.project}
	w.env = []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin"}
	t.Cleanup(func() {
		w.must(holder.StopAll(w.Where.Home))
		_ = jail.RemoveAll(home) // An overlay leaves a directory that is shut to its owner. TempDir reports what is left.
	})
	w.policy("")
	w.file("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
	w.file("README.md", "hello\n")
	if _, err := sandbox.Usable(w.scope().Sandbox(), w.Grant); err != nil {
		strongest, none := sandbox.Diagnose(policy.Default().Confine.Backend)
		if none != nil {
			jailtest.Missing(t, none)
		}
		if strongest == backend {
			t.Fatal("the back end holds, and the gate would not use it:", err)
		}
		t.Skip(err)
	}
	return w
}

func eachBackend(t *testing.T, test func(w *world)) {
	t.Helper()
	t.Parallel()
	for _, backend := range jail.Backends() {
		t.Run(string(backend), func(t *testing.T) { test(newWorld(t, backend)) })
	}
}

// withExceptions is eachBackend for those that can shut a file inside the project.
func withExceptions(t *testing.T, test func(w *world)) {
	t.Helper()
	t.Parallel()
	test(newWorld(t, jail.Backends()[0]))
}

// withMounts is for what only a jail with mounts has: a private /tmp, and masks.
func withMounts(t *testing.T, test func(w *world)) {
	t.Helper()
	t.Parallel()
	test(newWorld(t, jail.Namespaces))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// file writes into the project, or into the home if name starts with "~/".
func (w *world) file(name, text string) {
	w.Helper()
	path := w.project + "/" + name
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		path = w.home + "/" + rest
	}
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(text), 0o700))
}

// policy writes the user's policy. text goes on from within [confine].
func (w *world) policy(text string) {
	w.file("~/.gemini/config/agy-auto/policy.toml", fmt.Sprintf("[confine]\nbackend = %q\n%s\n", w.backend, text))
}

func (w *world) scope() *policy.Scope {
	pol, err := policy.Load(w.Where)
	w.must(err)
	return pol.Scope(w.Where)
}

func (w *world) shell(line string) *exec.Cmd {
	cmd := exec.Command("/bin/bash", "-c", line)
	cmd.Dir, cmd.Env = w.project, append(slices.Clone(w.env), "PWD="+w.project)
	return cmd
}

func (w *world) rewritten(command string) *exec.Cmd {
	self, err := os.Executable()
	w.must(err)
	return w.shell("exec " + grant.Rewrite(self, w.Grant, command))
}

// free runs a command as the user would.
func (w *world) free(command string) string {
	w.Helper()
	out, err := w.shell(command).CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func (w *world) confined(command string) (string, int) {
	cmd := w.rewritten(command)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (w *world) works(command, want string) {
	w.Helper()
	if out, code := w.confined(command); code != 0 || out != want {
		w.Errorf("%s: exit %d, output %q; want %q", command, code, out, want)
	}
}

// outputs is works for the standard output alone, without the gate's own lines.
func (w *world) outputs(command, want string) {
	w.Helper()
	if out, err := w.rewritten(command).Output(); err != nil || string(out) != want {
		w.Errorf("%s: %v, output %q; want %q", command, err, out, want)
	}
}

func (w *world) fails(command, want string) {
	w.Helper()
	if out, code := w.confined(command); code == 0 || code == sandbox.NotStarted || !strings.Contains(out, want) {
		w.Errorf("%s: exit %d, output %q; want a failure with %q", command, code, out, want)
	}
}

func (w *world) shows(command, want string) {
	w.Helper()
	if got := w.free(command); got != want {
		w.Errorf("%s: got %q, want %q", command, got, want)
	}
}

func TestCommandPassesThrough(t *testing.T) {
	eachBackend(t, func(w *world) {
		var out, errOut strings.Builder
		cmd := w.rewritten("cat; printf '%s|' \"$PWD\" 'a  \"b\" $c' $'\\xff'\n# it's a comment\necho oops >&2; exit 7")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in|"), &out, &errOut
		_ = cmd.Run()
		if want := "in|" + w.project + "|a  \"b\" $c|\xff|"; out.String() != want || cmd.ProcessState.ExitCode() != 7 {
			w.Errorf("got %q, %v; want %q", out.String(), cmd.ProcessState, want)
		}
		if errOut.String() != "oops\n" {
			w.Errorf("want only the command's own error, got %q", errOut.String())
		}
	})
}

func TestSignalsPassThrough(t *testing.T) {
	eachBackend(t, func(w *world) {
		cmd := w.rewritten("trap 'exit 9' TERM; echo; sleep 60 & wait")
		out, err := cmd.StdoutPipe()
		w.must(errors.Join(err, cmd.Start()))
		_, err = bufio.NewReader(out).ReadString('\n')
		w.must(errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
			w.Error(cmd.ProcessState)
		}
	})
}

func TestPlantedFilesGoEvenIfExecIsKilled(t *testing.T) {
	eachBackend(t, func(w *world) {
		cmd := w.rewritten("mkdir -p _agents sub/.agents; touch {_agents,sub/.agents}/hooks.json Agents.md; echo; sleep 60")
		out, err := cmd.StdoutPipe()
		w.must(errors.Join(err, cmd.Start()))
		_, err = bufio.NewReader(out).ReadString('\n')
		w.must(errors.Join(err, cmd.Process.Kill()))
		_ = cmd.Wait()
		w.shows(`for i in $(seq 300); do [ -e _agents/hooks.json -o -e sub/.agents/hooks.json ] && sleep 0.1; done
			find . -type f | sort`, "./Agents.md\n./README.md\n")
	})
}

func TestNewFilesThatTheAgentMayNotWrite(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("pkg/old_test.go", "")
		w.free("mkdir large; cd large; mkdir $(seq 2001)")
		w.policy("[rails]\nfrozen = [\"**/*_test.go\"]")
		w.free(firstCommit)
		w.confined(`mkdir -p app/.agents/skills lib/.agents build/dep/.agents
			touch pkg/new_test.go pkg/new.go app/AGENTS.md app/.agents/skills/a.md lib/.agents/mcp_config.json build/dep/.agents/hooks.json`)
		w.shows("find * -type f | sort",
			"README.md\napp/.agents/skills/a.md\napp/AGENTS.md\nbuild/dep/.agents/hooks.json\npkg/new.go\npkg/new_test.go\npkg/old_test.go\n")
		w.confined("git add -A; git commit -qm all")
		w.shows("git ls-files", "README.md\npkg/new.go\npkg/old_test.go\n")
	})
}

func TestNewFilesInALargeTree(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("db/old.sql", "")
		w.free("mkdir large; cd large; mkdir $(seq 2001)")
		w.policy("[rails]\nfrozen = [\"db/**/*.sql\", \"tests/contract/**\"]")
		out, _ := w.confined("mkdir -p db/next tests/contract large/7/.agents; touch db/next/a.sql tests/contract/a large/7/{.agents/hooks.json,a.sql} .env")
		if !strings.Contains(out, "(db/next/a.sql, tests/contract/a) changed") {
			w.Errorf("the agent must hear of its rails at once, and got %q", out)
		}
		w.shows("find * -type f | sort", "README.md\ndb/next/a.sql\ndb/old.sql\nlarge/7/a.sql\ntests/contract/a\n")
	})
}

func TestAnApprovedWriteEndsTheCommandsBesideItAndStays(t *testing.T) {
	eachBackend(t, func(w *world) {
		cmd := w.rewritten("echo; read")
		out, err := cmd.StdoutPipe()
		in, inErr := cmd.StdinPipe()
		w.must(errors.Join(err, inErr, cmd.Start()))
		_, err = bufio.NewReader(out).ReadString('\n')
		w.must(err)
		defer in.Close()
		for _, name := range []string{"README.md", ".git", ".git/config", ""} {
			if holder.Contended(w.Where.Home, []string{filepath.Join(w.project, name)}) {
				w.Errorf("an approved change to %q must end nothing", name)
			}
		}
		w.file("_agents/hooks.json", "")
		for _, name := range []string{"AGENTS.md", ".github/workflows/ci.yml", ".agents/rules/a.md"} {
			w.must(holder.EndContenders(w.Where.Home, []string{w.project + "/" + name}))
			w.file(name, "")
		}
		if cmd.Wait() == nil {
			w.Errorf("the command must have been ended")
		}
		w.shows("find . -type f | sort", "./.agents/rules/a.md\n./.github/workflows/ci.yml\n./AGENTS.md\n./README.md\n")
	})
}

func TestEnvironment(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.policy("env = [\"TEST_*\"]\n[classifier]\napi_key_env = \"MODEL\"")
		w.env = append(w.env, "GITHUB_TOKEN=a", "MODEL=b", "SSH_AUTH_SOCK=c", agy.EnvServerToken+"=d", "DB=postgres://u:hunter22@h/db", "TEST_TOKEN=kept", "COLOUR=red")
		w.works(`echo "$GITHUB_TOKEN$MODEL$SSH_AUTH_SOCK$ANTIGRAVITY_CSRF_TOKEN$DB" $TEST_TOKEN $COLOUR`, " kept red\n")
		w.fails("printenv GITHUB_TOKEN", "$GITHUB_TOKEN")
	})
}

func TestBuildToolsHaveRoomToWork(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/go/bin/linter", "#!/bin/sh\necho linted\n")
		w.works(`mkdir -p "$GOPATH/pkg/sumdb" && "$GOPATH/bin/linter"`, "linted\n")
		w.file("~/.cargo/env", "echo sourced\n")
		w.works(". ~/.cargo/env", "sourced\n")
		w.fails(`touch "$GOPATH/bin/planted"`, "")
		const unknownToNpm = "env | grep ^npm_config_ | grep -v '_cache=\\|_update_notifier=' | cut -d= -f1"
		w.works(unknownToNpm, "")
		w.file("pnpm-lock.yaml", "")
		w.works(unknownToNpm, "npm_config_store_dir\n")
	})
}

func TestVariablesWidenNothing(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/Documents/notes", "private")
		w.file("wide.toml", "[confine]\nread = [\"~/Documents\"]")
		docs := w.home + "/Documents"
		w.env = append(w.env, agy.EnvPolicy+"="+w.project+"/wide.toml", "PATH=/usr/bin:/bin:"+docs, "GOMODCACHE="+docs, "TMPDIR="+docs, "HOME="+docs)
		w.fails("cat "+docs+"/notes", "")
	})
}

func TestWhatThePolicyOpens(t *testing.T) {
	eachBackend(t, func(w *world) {
		for _, name := range []string{"~/data/table", "~/data/.env", "~/out/old", "~/Workspace/NOTES", "~/Workspace/.env", "~/Workspace/b/file", "~/.cargo/bin/tool", "~/.cargo/credentials.toml"} {
			w.file(name, "text\n")
		}
		w.policy(`read = ["~/data"]` + "\n" + `write = ["~/out"]`)
		w.Write = []string{w.home + "/new/approved", w.home + "/unused", w.home + "/dir", w.home + "/dir/sub"}
		w.Directories = []string{w.home + "/dir"}
		w.works("mkdir -p ~/dir/sub && touch ~/dir/sub/a", "")
		w.works(`cat ~/data/table ~/Workspace/NOTES ~/.cargo/bin/tool; touch ~/out/new; echo yes >~/new/approved`, "text\ntext\ntext\n")
		w.shows("cat ~/new/approved; ls ~/out; [ ! -e ~/unused ]", "yes\nnew\nold\n")
		w.fails("grep text ~/data/.env ~/Workspace/.env ~/Workspace/b/file ~/.cargo/credentials.toml | grep text$", "")
		w.fails("touch ~/data/new || touch ~/.cargo/bin/new || touch ~/new/other", "")
	})
}

func TestApprovedPathsThatDoNotExistYet(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.Directories = []string{w.home + "/dir", w.home + "/dir/sub"}
		w.Write = append([]string{w.home + "/touched", w.home + "/emptied", w.home + "/newer", w.home + "/unused"}, w.Directories...)
		w.works(`mkdir ~/dir && (cd ~/dir && mkdir sub) && touch ~/touched && : >~/emptied
			[ README.md -nt ~/newer ] && cp README.md ~/newer; mkdir own; ! mkdir own 2>/dev/null`, "")
		w.shows("cd; ls -d dir/sub emptied touched; cat newer; [ ! -e unused ]", "dir/sub\nemptied\ntouched\nhello\n")
		w.fails("mkdir ~/dir", "exists")
		w.fails("cp -r own ~/unused", "/unused was made beforehand")
	})
}

// With the network open to all, the spare init serves an approved command too.
func TestApprovedPathsAmongToolchainsThatDoNotExistYet(t *testing.T) {
	withMounts(t, func(w *world) {
		w.policy(`network = "all"`)
		w.Lasting = true
		for _, file := range []string{".tool-versions", ".local/bin/tool", "go/notes", ".cargo/env"} {
			w.Write = []string{w.home + "/" + file}
			w.works("echo text >~/"+file, "")
			w.shows("cat ~/"+file, "text\n")
		}
	})
}

func TestPlantedLinksOpenNothing(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("~/Documents/notes", "private")
		w.policy(`read = [".env", "*/data"]` + "\n" + `write = ["out"]`)
		w.works(`ln -s ~/Documents/notes .env; ln -s ~/Documents out; mkdir -p a sub/.git; ln -s ~/Documents a/data
			echo ~ >sub/.git/commondir; echo "$PWD/sub/.git" >sub/.git/gitdir`, "")
		w.fails("grep private ~/Documents/notes", "")
	})
}

func TestProjectBehindALink(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.must(os.Symlink(w.project, w.home+"/current"))
		w.project = w.home + "/current"
		w.works("pwd; cat ~/current/README.md", w.project+"\n"+"hello\n")
	})
}

func TestAPolicyInTheProjectStays(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file("ci/gate.toml", "# strict\n")
		w.Where.Extra = w.project + "/ci/gate.toml"
		w.confined("echo '# loose' >ci/gate.toml")
		w.shows("cat ci/gate.toml", "# strict\n")
	})
}

func TestPlanModeWritesNothing(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free("git init -q")
		w.Access = grant.PlanOnly
		w.works("cat README.md", "hello\n")
		w.fails("touch new || git add README.md", "")
	})
}

// No checkpoint precedes such a line, so the jail must not take the analysis's word for it.
func TestALineThatOnlyReadsCanChangeNothing(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.free("git init -q && git add README.md && echo edited >README.md && mkdir ~/opened")
		w.policy("[confine]\nwrite = ['~/opened']")
		w.Access = grant.OnlyReads
		w.fails("rm README.md || git checkout -- README.md || touch ~/opened/new", "")
		w.works("cat README.md; ls ~/opened", "edited\n")
	})
}

func TestALineThatOnlyReadsSeesAFileThatComesLater(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.file(".env", "KEY=hunter2\n")
		w.Access, w.KnownPrograms = grant.OnlyReads, true
		cmd := w.rewritten("echo started; until test -e log; do sleep 0.01; done; cat log")
		out, err := cmd.StdoutPipe()
		w.must(errors.Join(err, cmd.Start()))
		_, err = io.ReadFull(out, make([]byte, len("started\n")))
		w.must(err)
		w.free("echo later >draft && mv draft log")
		if rest, _ := io.ReadAll(out); cmd.Wait() != nil || string(rest) != "later\n" {
			w.Errorf("it read %q", rest)
		}
	})
}

func TestCredentialsAnywhereInTheProject(t *testing.T) {
	withExceptions(t, func(w *world) {
		for _, name := range []string{".env", "apps/web/.env.local", "real", "locked/.env", "config/prod.secret", "venv/.env/lib.py", ".env.example"} {
			w.file(name, "KEY=hunter2\n")
		}
		w.policy("[paths]\ncredential = [\"config/*.secret\"]")
		w.free("ln -s ../real apps/.env; chmod 0 locked")
		defer w.free("chmod 700 locked")
		w.outputs("chmod 700 locked 2>/dev/null; grep -rl hunter2 . 2>/dev/null | sort", "./.env.example\n./venv/.env/lib.py\n")
		w.fails("mv config elsewhere", "")
		w.policy(`read = [".env"]`)
		w.outputs("cat .env apps/web/.env.local | grep hunter2", "KEY=hunter2\n")
	})
}

func TestLandlockRefusesAProjectWithACredential(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jail.Landlock)
	w.file("apps/.env", "KEY=1\n")
	_, err := sandbox.Usable(w.scope().Sandbox(), w.Grant)
	exposed, ok := errors.AsType[*plan.ExposedError](err)
	if !ok || !slices.Equal(exposed.Paths, []string{w.project + "/apps/.env"}) {
		t.Fatal(err)
	}
	if out, code := w.confined("cat apps/.env"); code != sandbox.NotStarted {
		t.Errorf("exit %d: %s", code, out)
	}
	w.Read = exposed.Paths
	w.works("cat apps/.env", "KEY=1\n")
}

func TestApprovalLiftsOnlySensitiveFiles(t *testing.T) {
	withExceptions(t, func(w *world) {
		for _, name := range []string{"AGENTS.md", "docs/AGENTS.md", ".github/workflows/ci.yml", ".agents/hooks.json", ".agents/rules/a.md", "pkg/a_test.go"} {
			w.file(name, "{}")
		}
		w.policy("[rails]\nfrozen = [\"**/*_test.go\"]")
		const tryAll = `for f in AGENTS.md docs/AGENTS.md .github/workflows/ci.yml .agents/hooks.json pkg/a_test.go; do (: >>$f) 2>/dev/null && echo $f; done; true`
		w.works(tryAll, "")
		w.Write = []string{w.project + "/AGENTS.md", w.project + "/.github/workflows/new.yml", w.project + "/.agents/hooks.json", w.project + "/pkg/a_test.go"}
		w.works(tryAll, "AGENTS.md\n.github/workflows/ci.yml\n")
	})
}

func TestTranscriptIsNotWritable(t *testing.T) {
	eachBackend(t, func(w *world) {
		w.Where.Artifacts = w.home + "/.gemini/antigravity-cli/brain/c"
		w.file("~/.gemini/antigravity-cli/brain/c/.system_generated/logs/transcript.jsonl", "")
		w.file("~/.gemini/antigravity-cli/brain/c/scratch/a", "")
		w.works("echo >"+w.Where.Artifacts+"/scratch/b", "")
		w.fails("cd "+w.Where.Artifacts+"; echo >>.system_generated/logs/transcript.jsonl || mv .system_generated old", "")
	})
}

func TestNetwork(t *testing.T) {
	eachBackend(t, func(w *world) {
		server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(to, "served") }))
		defer server.Close()
		_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
		direct, proxied := "curl -fsS --noproxy '*' "+server.URL, "curl -fsS --noproxy '' "
		hint := "serves port " + port
		if runtime.GOOS != "linux" { // Only /proc tells of the machine's servers.
			hint = ""
		}
		w.fails(direct, hint)
		w.policy("loopback_ports = [" + port + "]")
		w.works(direct, "served")
		w.policy("[fast_allow]\nallowed_domains = [\"127.0.0.1:" + port + "\"]")
		w.works(proxied+server.URL+"; "+proxied+"--proxytunnel "+server.URL, "servedserved")
		w.fails(direct, "")
		w.fails(proxied+"http://localhost:"+port, "localhost was refused")
		w.Network = true
		w.works(direct, "served")

		w.env = append(w.env, agy.EnvServerAddress+"=localhost:1")
		w.works(direct, "served")
		w.env = append(w.env, agy.EnvServerAddress+"=localhost:"+port)
		w.fails(direct, "(7)")
		w.Network = false
		w.fails(proxied+server.URL, "was refused")
	})
}

// BenchmarkExec times a whole rewritten command, beside the bare shell, in a
// small project and in one of 200,000 files.
func BenchmarkExec(b *testing.B) {
	for _, files := range []int{100, 200_000} {
		w := newWorld(b, jail.Backends()[0])
		for i := range files {
			w.file(fmt.Sprintf("src/%d/%d/%d.go", i/2000, i/40, i), "")
		}
		w.free("git init -q; sleep 2") // The index trusts only what has stood still.
		run := func(name string, cmd func(string) *exec.Cmd) {
			b.Run(fmt.Sprintf("%d-files/%s", files, name), func(b *testing.B) {
				w.must(cmd("true").Run())
				for b.Loop() {
					b.StopTimer()
					time.Sleep(20 * time.Millisecond) // An agent's commands never come back to back.
					b.StartTimer()
					w.must(cmd("true").Run())
				}
			})
		}
		run("unconfined", func(command string) *exec.Cmd { return w.shell(command) })
		if _, err := exec.LookPath("bwrap"); err == nil {
			run("bubblewrap", func(command string) *exec.Cmd {
				return w.shell("exec bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc /bin/bash -c " + command)
			})
		}
		for _, w.backend = range jail.Backends() {
			w.policy("")
			run(string(w.backend), w.rewritten)
		}
	}
}
