package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// bench holds the programs under test.
type bench struct {
	dir, bin string
	homes    []*home
}

func newBench(dir string) *bench {
	dir, err := filepath.EvalSymlinks(dir)
	must(err)
	b := &bench{dir: dir, bin: dir + "/bin"}
	build := exec.Command("go", "build", "-trimpath", "-o", dir+"/built/", "./cmd/...", "./bench/empty")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Run())
	// They run as copies, as installed programs do. A file fresh from the linker starts more slowly.
	must(os.CopyFS(b.bin, os.DirFS(dir+"/built")))
	must(os.Rename(b.bin+"/fakeagy", b.bin+"/agy"))
	return b
}

// home is a throw-away home with one small project.
type home struct {
	*bench
	dir, project string
	steps        int
}

const (
	policyFile = ".gemini/config/agy-auto/policy.toml"
	artifacts  = ".gemini/antigravity-cli/brain/c"
	transcript = artifacts + "/.system_generated/logs/transcript_full.jsonl"
	inProject  = "Workspace/app/"
)

const userPolicy = `[workspace]
shared = ["~/Workspace/.env.local"]

[fast_allow]
allowed_domains = ["pkg.go.dev", "*.python.org"]

[rails]
frozen = ["tests/contract/**"]

[[hard_deny.command_patterns]]
name = "terraform"
args = "destroy"
reason = "infrastructure goes through review"
`

func (b *bench) newHome() *home {
	h := &home{bench: b, dir: b.dir + "/home" + strconv.Itoa(len(b.homes))}
	b.homes = append(b.homes, h)
	h.project = filepath.Join(h.dir, inProject)
	for name, text := range map[string]string{
		policyFile: userPolicy, transcript: userSays("Fix the tests"), ".gemini/antigravity-cli/settings.json": "{}",
		".ssh/id_ed25519": "key", ".gitconfig": "[user]\nname = Bench\nemail = bench@example.com\n",
		inProject + "README.md": "# App\n", inProject + "src/main.py": "print(1)\n", inProject + ".env": "KEY=value\n", inProject + ".gitignore": ".env\n",
	} {
		h.write(name, text)
	}
	h.shell("git init -q -b main && git add -A && git commit -qm Start && git remote add origin https://example.com/app.git")
	return h
}

// stopJails keeps one group's processes out of the next one's figures.
func (b *bench) stopJails() {
	for _, h := range b.homes {
		h.shell("agy-auto stop")
	}
}

func (h *home) write(name, text string) {
	file := filepath.Join(h.dir, name)
	must(os.MkdirAll(filepath.Dir(file), 0o700))
	must(os.WriteFile(file, []byte(text), 0o600))
}

func (h *home) shell(script string) { job{home: h, argv: []string{"sh", "-c", script}}.run() }

// grow gives the project a tree of files, 25 to a directory.
func (h *home) grow(files int) {
	for i := range files {
		h.write(inProject+libFile(i), "")
	}
}

func libFile(i int) string { return fmt.Sprintf("lib/%d/%d/%d.py", i/1000, i/25%40, i%25) }

func userSays(text string) string {
	return toJSON(map[string]string{"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": "<USER_REQUEST>\n" + text + "\n</USER_REQUEST>"}) + "\n"
}

func toJSON(value any) string {
	data, err := json.Marshal(value)
	must(err)
	return string(data)
}

func (h *home) empty() job { return job{home: h, argv: []string{h.bin + "/empty"}} }

// call returns a hook call, each time with a new step. want is part of the reply.
func (h *home) call(tool string, args map[string]any, want string) func() job {
	places := strings.NewReplacer("{PROJECT}", h.project, "{HOME}", h.dir)
	return func() job {
		h.steps++
		hook := []string{h.bin + "/agy-auto", "hook", "--agy-version", "1.5.17", "--grant", "auto_approve"}
		return job{home: h, argv: hook, want: want, stdin: places.Replace(toJSON(map[string]any{
			"toolCall": map[string]any{"name": tool, "args": args, "id": strconv.Itoa(h.steps)}, "stepIdx": h.steps, "conversationId": "c",
			"workspacePaths": []string{h.project}, "cwd": h.project, "lastUserInput": "Fix the tests",
			"transcriptPath": h.dir + "/" + transcript, "artifactDirectoryPath": h.dir + "/" + artifacts,
		}))}
	}
}

func (h *home) runCommand(command, want string) func() job {
	return h.call("run_command", map[string]any{"CommandLine": command}, want)
}

// What the replies hold.
const (
	allowed   = `"auto_approve"`
	confined  = `"overwrite"`
	hardDeny  = "[agy-auto/hard_deny]"
	withToken = "agy-approve"
	anyReply  = `"decision"`
)
