package policy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agy-auto/gate/policy/pathglob"
	"agy-auto/internal/fspath"
)

func TestACommandRuleHoldsAsMeant(t *testing.T) {
	// Arguments are split at spaces, and _ stands for a space within one.
	for rule, lines := range map[string]struct{ named, spared string }{
		"terraform destroy":       {"/usr/bin/terraform -chdir=x destroy -y, TERRAFORM destroy", "terraform plan, echo terraform destroy, terraform"},
		"make deploy *":           {"make deploy, make -j2 deploy ENV=prod", "make test, make deployment"},
		"make deploy*":            {"make deploy, make deploy-prod", "make predeploy"},
		"make deploy.*":           {"make deploy-prod", "make test"},
		"Bash(make deploy:*)":     {"make deploy, make deploy x", "make test"},
		"command(curl:*)":         {"curl, curl x", "curlie"},
		"$ git\tpush  ...":        {"git push origin", "git pull"},
		"npm run deploy:*":        {"npm run deploy:prod", "npm run test:unit"},
		"terraform {apply,taint}": {"terraform taint x", "terraform plan"},
		"aws s3 rm s3://prod-*":   {"aws s3 rm s3://prod-a/b/c", "aws s3 rm s3://dev/prod-a"},
		"* --force":               {"helm upgrade --force=true", "helm upgrade"},
		"kube* delete -n prod":    {"kubectl -n=prod delete pod x, kubectx delete x -n prod", "kubectl delete -n dev, kubectl -n prod get"},
		"kubectl --context=prod":  {"kubectl get --context prod", "kubectl --context=dev"},
		"mv a b":                  {"mv -f ./a b/", "mv b a"},
		"rm -rf ~/data":           {"rm -fr /home/u/data/, rm -r /home/u/data -vf", "rm -r /home/u/data, rm -rf data"},
		`rm -rf "$HOME"`:          {"rm -rf /home/u", "rm -rf /home/u/x"},
		"find -delete":            {"find . -delete", "find . -d -e -l -t"},
		`git commit -m "it's ok"`: {"git commit -m it's_ok", "git commit -m ok"},
		"./scripts/deploy.sh":     {"deploy.sh, bash -x scripts/deploy.sh, . deploy.sh", "cat deploy.sh, bash test.sh"},
		"python manage.py flush":  {"python3.12 ./manage.py flush, manage.py flush", "python manage.py test"},
		"pip install":             {"pip3 install x, python -m pip install x", "pipx list"},
		"deploy.sh":               {"bash -euo pipefail deploy.sh", "bash -o deploy.sh"},
		"seed.js":                 {"node -r dotenv/config seed.js", "node a.js seed.js"},
		"mkfs.*":                  {"mkfs.ext4 x, mkfs", "mk"},
		"python2":                 {"python2 a.py, python2.7", "python3 a.py, python"},
		"python3":                 {"python, python3.12", "python2"},
		"pip3*":                   {"pip3, pip3.12", "pipx"},
		"terraform":               {"sh -e terraform", "sh -lc ls_infra/terraform, node -e a/terraform"},
		"node release/index.js":   {"node /p/release/index.js, node index.js, ../release/index.js", "node src/index.js"},
		"release/index.js":        {"node ./release/index.js", "node src/index.js"},
		"bash -c ls":              {"bash -c ls", "ls, sh ls"},
	} {
		p, err := Parse("p", fmt.Appendf(nil, "hard_deny.commands = [%q]", rule))
		if err != nil {
			t.Errorf("%s: %v", rule, err)
			continue
		}
		for list, want := range map[string]bool{lines.named: true, lines.spared: false} {
			for line := range strings.SplitSeq(list, ", ") {
				argv := strings.Fields(line)
				for i := range argv {
					argv[i] = strings.ReplaceAll(argv[i], "_", " ")
				}
				if names(p.HardDeny.Commands[0], argv, "/home/u") != want {
					t.Errorf("%s names %s: want %v", rule, line, want)
				}
			}
		}
	}
}

func TestAPathHoldsAsMeant(t *testing.T) {
	for entry, files := range map[string]struct{ named, spared string }{
		`src\util.py`:       {"src/util.py", "srcutil.py"},
		`.\src\*.py`:        {"src/a.py", "src/a.go"},
		`src\\gen\**`:       {"src/gen/a/b", "src/a"},
		`src/gen\out`:       {"src/gen/out/a", "src/gen/in"},
		`my\ docs/a\*`:      {"my docs/a*", "my docs/ab"},
		`/src/x`:            {"src/x/y", "src/y"},
		`/lib/**`:           {"lib/a.rb", "src/a.rb"},
		`src/**.py`:         {"src/a/b.py", "src/a/b.go"},
		`app/[id]/page.tsx`: {"app/[id]/page.tsx", "app/id/page.tsx"},
		`app/[[...slug]]`:   {"app/[[...slug]]/page.tsx", "app/slug"},
		`[Dd]ockerfile`:     {"dockerfile", "rockerfile"},
		`{{cookie.name}}/a`: {"{{cookie.name}}/a", "cookie.name/a"},
		`{docs, specs}/**`:  {"specs/a", "src/a"},
		`{src/gen,docs}/**`: {"src/gen/a", "src/a"},
		`{src}/a`:           {"src/a", "src/b"},
		`api/{id}/a`:        {"api/{id}/a", "api/b/a"},
		`routes/$id.tsx`:    {"routes/$id.tsx", "routes/id.tsx"},
	} {
		where := newWhere(t)
		project := where.Projects[0] + "/"
		write(t, project+"lib/README", "")
		write(t, where.Home.PolicyFile(), fmt.Sprintf("workspace.protected = ['%s']\npaths.credential = ['%[1]s']\nrails.frozen = ['%[1]s']", entry))
		scope := load(t, where).Scope(where)
		lists := []func(string) (Origin, bool){scope.Protected, scope.Credential, scope.Frozen}
		for i, holds := range lists {
			if origin, ok := holds(project + files.named); (!ok || origin.Line != i+1) && (entry != "/lib/**" || i != 1) {
				t.Errorf("line %d: %s does not hold %s (%v)", i+1, entry, files.named, origin)
			}
			if _, ok := holds(project + files.spared); ok {
				t.Errorf("line %d: %s holds %s", i+1, entry, files.spared)
			}
		}
	}
}

func TestARuleThatWouldMatchNothingGivesItsSpelling(t *testing.T) {
	const pattern = "[[hard_deny.command_patterns]]\n"
	for text, want := range map[string]string{
		`rails.frozen = ["src\tests"]`:                `write "src/tests"`,
		`rails.frozen = ['^src/.*\.py$']`:             `write "src/**/*.py"`,
		`rails.frozen = ['(src|lib)/gen']`:            `write "{src,lib}/gen"`,
		`rails.frozen = ['!src/x']`:                   "does not make an exception",
		`rails.frozen = ['"my dir"']`:                 `write "my dir"`,
		`rails.frozen = ["\u200bsrc"]`:                `write "src"`,
		`paths.credential = ['/home/$USER/x']`:        "only a leading ~",
		`paths.credential = ['{PROJECT}/x']`:          "only a leading ~",
		`paths.credential = ['%APPDATA%\x']`:          "only a leading ~",
		`paths.credential = ['C:\Users\x']`:           `write "/mnt/c/Users/x"`,
		`paths.credential = ['~/.aws, ~/.kube']`:      "an entry for each",
		`paths.credential = ['{/opt/a,/opt/b}']`:      "an entry for each",
		`audit.dir = '/var/log/$USER'`:                "only a leading ~",
		`audit.dir = '~zoe/log'`:                      "only a leading ~",
		`hard_deny.commands = ['make.*deploy']`:       "not a regular expression",
		`paths.credential = ['file:///opt/x']`:        `write "/opt/x"`,
		`hard_deny.commands = ['curl * | sh']`:        "must be one command",
		`hard_deny.commands = ['kubectl delete <x>']`: "must be one command",
		`hard_deny.commands = ['rm $DIR']`:            "must be one command",
		`hard_deny.commands = ['terraform\s+apply']`:  "not a regular expression",
		`hard_deny.commands = ['ENV=prod make all']`:  `write "make all"`,
		`hard_deny.commands = ['--force']`:            "* for any",
		`hard_deny.commands = ['curl, wget']`:         "one program",
		pattern + `name = '^(kubectl|helm)$'`:         `write "{kubectl,helm}"`,
		pattern + `name = 'terraform destroy'`:        `name = "terraform"`,
		pattern + "name = 'a'\nargs = \"\\bx\\b\"":    `args = '\bx\b'`,
	} {
		if _, err := Parse("p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnOpeningThatWouldMatchNothingIsLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		`workspace.roots = ['code']`:                  `write "~/code"`,
		`confine.read = ['/home/$USER/x']`:            "only a leading ~",
		`confine.env = ['KEY=hunter2']`:               `"KEY=…"`,
		`fast_allow.allowed_domains = ['.a.org']`:     `write "*.a.org"`,
		`fast_allow.allowed_domains = ['a.org,b.io']`: "an entry for each",
		`fast_allow.readonly = ['kubectl get']`:       "one program",
		`fast_allow.commands = ['Bash(npm i:*)']`:     `write "npm i"`,
		`tools.allow = ['a, b']`:                      "one tool",
		`git.push = ['origin/agent/*']`:               `write "agent/*"`,
	} {
		p, err := Parse("p", []byte(text))
		if got := fmt.Sprint(errors.Join(p.LeftOut...)); err != nil || len(p.Settings) > 0 || !strings.Contains(got, want) {
			t.Errorf("%s: got %v and %s, want %s", text, err, got, want)
		}
	}
}

func TestOtherNotationsOfAnOpening(t *testing.T) {
	for text, want := range map[string]string{
		`tools.allow = ['mcp__github__get_issue']`: "mcp_github_get_issue",
		`tools.allow = ['mcp(github/*)']`:          "mcp_github_*",
		`tools.allow = ['mcp__github']`:            "mcp_github_*",
		`confine.env = ['${TEST_KEY}']`:            "TEST_KEY",
		`fast_allow.readonly = ['/usr/bin/bat *']`: "bat",
		`fast_allow.allowed_domains = ['A.org.']`:  "a.org",
	} {
		if p, err := Parse("p", []byte(text)); err != nil || len(p.Settings) != 1 || p.Settings[0].Value != want {
			t.Errorf("%s: got %v, %v", text, p.Settings, err)
		}
	}
}

func TestAPatternsNameIsAGlob(t *testing.T) {
	for name, program := range map[string]string{
		"mkfs.*": "mkfs.ext4", "python3*": "python3", "kube{ctl,x}": "kubex", "[^a]sh": "zsh",
	} {
		p, err := Parse("p", fmt.Appendf(nil, "[[hard_deny.command_patterns]]\nname = %q", name))
		if err != nil {
			t.Fatal(err)
		}
		if matches, err := p.HardDeny.CommandPatterns[0].Matches([]string{program}); !matches {
			t.Errorf("%s does not name %s: %v", name, program, err)
		}
	}
}

func TestTheAuditDirectory(t *testing.T) {
	where := newWhere(t)
	home := string(where.Home)
	for dir, want := range map[string]string{
		"$HOME/logs": home + "/logs", "${HOME}/logs/": home + "/logs", "~": home, "~/": home,
		"logs": where.Home.GateDir() + "/logs",
	} {
		p, err := Parse("p", fmt.Appendf(nil, "audit.dir = %q", dir))
		s := p.Scope(where)
		if err != nil || s.AuditDir() != want || !s.GateFile(want+"/audit.jsonl.1") || s.GateFile(where.Projects[0]+"/a.go") {
			t.Errorf("%s is %s, and the gate's files are %v: %v", dir, s.AuditDir(), s.GateFilePlaces(), err)
		}
	}
}

func TestAPathThatNarrowlyMissesTheProject(t *testing.T) {
	where := newWhere(t)
	project := where.Projects[0]
	for _, file := range []string{"apps/web/.env", "src/a.snap", "Data/x", "node_modules/x/Dockerfile"} {
		write(t, project+"/"+file, "")
	}
	for text, want := range map[string]string{
		`confine.read = ['.env']`:                          `for apps/web/.env, write "**/.env", or "./.env"`,
		`rails.frozen = ['*.snap']`:                        `write "**/*.snap"`,
		`rails.frozen = ['a/src']`:                         `write "src"`,
		`rails.frozen = ['src/.*']`:                        `write "src/**"`,
		`rails.frozen = ['src, docs']`:                     `write "src"`,
		`confine.read = ['data']`:                          `write "Data"`,
		`paths.credential_exceptions = ['/apps/web/.env']`: `write "apps/web/.env"`,
		`confine.read = ['./.env', '**/.env', '~/x']`:      "",
		`rails.frozen = ['data', 'Dockerfile', 'later/x']`: "",
		`paths.credential = ['.env', '/src/a.snap']`:       "",
	} {
		p, _ := Parse("p", []byte(text))
		if err := errors.Join(p.Misses(project)...); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// Whatever a file is called, the entry that `approve --always` writes for it names that file.
func TestALiteralNamesItsFile(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	alphabet := []rune(`ab.,*?[]{}\ ()!$|^é/`)
	for range 5000 {
		file := "/x"
		for range 1 + random.IntN(8) {
			file += string(alphabet[random.IntN(len(alphabet))])
		}
		if file += "z"; strings.Contains(file, "//") || strings.Contains(file, "/./") || strings.Contains(file, "/../") {
			continue
		}
		if entry, err := glob.clean(fspath.Literal(file)); err != nil || !pathglob.Covers(entry[1:], file[1:]) {
			t.Errorf("%s became %s: %v", file, entry, err)
		}
	}
}

func FuzzSpelling(f *testing.F) {
	f.Add(`git commit -m "a b" $HOME/*`)
	f.Add(`""`)
	f.Add(`src\{a, b}/[id]/**.py`)
	f.Fuzz(func(t *testing.T, entry string) {
		if entry = strings.TrimSpace(entry); entry == "" {
			return
		}
		for form := range variable + 1 {
			clean, err := form.clean(entry)
			if err != nil || form != command {
				continue
			}
			words, ok := commandWords(clean)
			if !ok {
				t.Fatalf("%q became %q, which cannot be read", entry, clean)
			}
			names(clean, words, "/home/u")
		}
	})
}
