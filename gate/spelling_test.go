package gate

import (
	"context"
	"testing"
)

func TestEveryReadingOfAPathIsJudged(t *testing.T) {
	f := newFixture(t)
	f.write(map[string]string{projectA + "deep": "-> node_modules/left-pad", projectA + "~/Workspace/project-a": "-> {HOME}/.ssh"})
	for _, name := range []string{
		`{PROJECT}/..\\..\\.netrc`, `{PROJECT}/notes\\id_ed25519`, `{PROJECT}/deep\\..\\innocent.txt`, `{PROJECT}/deep\\..\\..\\innocent.txt`,
		`file://{PROJECT}/..%5c..%5C.netrc`, `file://{PROJECT}/%2e%2e\\%2e%2e/.netrc`, `\"{PROJECT}/notes\\id_ed25519\"`,
		`~/Workspace/project-a/config`,
	} {
		f.expect("credential-read", `view_file {"AbsolutePath":"`+name+`"}`, `generate_image {"ImagePaths":["`+name+`"]}`)
	}
	f.expect("fast_allow", `read_file {"Path":"{PROJECT}/docs\\guide.md"}`, `write_file {"Path":"file://{PROJECT}/a%20b%25.md"}`,
		`write_file {"Path":"{PROJECT}/what?#%5C.md"}`)
}

func TestACommandStartsInTheFirstWorkspace(t *testing.T) {
	f := newFixture(t)
	f.workspaces = append([]string{string(f.Home)}, f.workspaces...)
	f.expect("credential-read", "cat .aws/config")
	f.expect("fast_allow", `run_command {"CommandLine":"cat README.md","Cwd":"{PROJECT}"}`)
}

func TestACwdThatAgyMayIgnoreIsConfinedWhereItMatters(t *testing.T) {
	f := newFixture(t)
	for command, confined := range map[string]bool{"cat innocent.txt": true, "cat util.py": false, "git status": false} {
		call := f.call(`run_command {"Cwd":"{PROJECT}/src","CommandLine":"` + command + `"}`)
		call.Cwd = f.Home.Join(projectA)
		if v := f.Explain(context.Background(), call); !v.Allow || findings(v.Decision.Findings).needJail() != confined {
			t.Errorf("%s: %s", command, describeVerdict(v))
		}
	}
}
