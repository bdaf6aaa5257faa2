package gate

import "testing"

func TestATokenIsBoundToEveryScriptThatTheCallNames(t *testing.T) {
	for command, script := range map[string]string{
		"python3 a.py": "a.py", "node a.js": "a.js", "node a": "a.js", "ruby -w a.rb": "a.rb", "Rscript a.R": "a.R",
		"python3 < a.py": "a.py", "cat a.py | python3": "a.py", "python3 -m tools.sync": "tools/sync.py",
		"python3 -m tools": "tools/__main__.py", `python3 -c "exec(open('a.py').read())"`: "a.py", "python3 'a b.py'": "a b.py",
		"timeout 5 env X=1 uv run a.py": "a.py", "uv run --directory tools a.py": "tools/a.py", "npx tsx a.ts": "a.ts",
		"true; cd tools && deno run a.ts": "tools/a.ts", "go run .": "main.go", "go run ./tools": "tools/main.go",
		"node -r./a.js -e 1": "a.js", "NODE_OPTIONS=--require=./a.js node -e 1": "a.js", "pytest a.py::test": "a.py",
		"uvicorn app:main": "app.py", "concurrently 'node a.js'": "a.js", "make": "Makefile", "npm test": "package.json",
		"cp a.py b.py && python3 b.py": "a.py", "awk -f a.awk README.md; make": "a.awk", "./tool": "tool",
		"python3 ~/Documents/a.py": "../../Documents/a.py", "true; for f in *.py; do pypy $f; done": "a.py",
	} {
		f := newFixture(t)
		command = "export AGY_AUTO_NETWORK=1; " + command
		f.write(map[string]string{projectA + script: "# one\n"})
		f.approve(f.judge(command))
		f.write(map[string]string{projectA + script: "# two\n"})
		if f.judge(command).Allow {
			t.Errorf("%s: the token outlived a change to %s", command, script)
		}
		f.write(map[string]string{projectA + script: "# one\n", projectA + "docs/guide.md": "changed"})
		if v := f.judge(command); !v.Allow {
			t.Errorf("%s: the token does not fit the approved script: %s", command, describeVerdict(v))
		}
	}
}

func TestATokenIsBoundToWhatAMakefileNames(t *testing.T) {
	const command = "AGY_AUTO_NETWORK=1 make deploy"
	for _, script := range []string{"rules.mk", "tools/deploy", "sync.py"} {
		f := newFixture(t)
		f.write(map[string]string{
			projectA + "Makefile": "include rules.mk\ndeploy:\n\t@./tools/deploy && python3 sync.py\n", projectA + script: "# one\n",
		})
		f.approve(f.judge(command))
		f.write(map[string]string{projectA + script: "# two\n"})
		if f.judge(command).Allow {
			t.Errorf("the token outlived a change to %s", script)
		}
	}
}

func TestAGrowingLogDoesNotVoidAToken(t *testing.T) {
	const command = "AGY_AUTO_NETWORK=1 npm start >> dev.log"
	f := newFixture(t)
	f.write(map[string]string{projectA + "dev.log": "one"})
	f.approve(f.judge(command))
	f.write(map[string]string{projectA + "dev.log": "one two"})
	if v := f.judge(command); !v.Allow {
		t.Error(describeVerdict(v))
	}
}
