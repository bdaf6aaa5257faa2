package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agy-auto/gate/effect"
)

// A row is a command line and all its effects but Invoke, in any order.
type row struct{ command, want string }

func (w world) effects(t *testing.T, in Input) string {
	t.Helper()
	analysis, err := Analyse(in)
	if err != nil {
		return "error: " + w.short(err.Error())
	}
	var got []string
	for _, e := range analysis.Effects {
		if e.Kind != effect.Invoke && e.Path != "/dev/null" && (e.Kind != effect.Run || !e.Scripted) && e.Name != "HOME" {
			got = append(got, strings.ReplaceAll(w.describe(e), " ", "_"))
		}
	}
	slices.Sort(got)
	return strings.Join(slices.Compact(got), " ")
}

func expect(t *testing.T, adjust func(*Input), rows []row) {
	t.Helper()
	w := newWorld(t)
	for _, r := range rows {
		in := w.input(r.command)
		if adjust != nil {
			adjust(&in)
		}
		want := strings.Fields(r.want)
		slices.Sort(want)
		if got := w.effects(t, in); got != strings.Join(want, " ") {
			t.Errorf("%q\n got %s\nwant %s", r.command, got, r.want)
		}
	}
}

func TestWordsExpand(t *testing.T) {
	expect(t, nil, []row{
		{`$'\143at' ~/.s's'h/"k"\ey`, "read:~/.ssh/key run"},
		{"ca\\\nt .e\\\nnv", "read:.env run"},
		{`cat${IFS}.env`, "read:.env"},
		{`IFS=:; c=cat:.env; $c`, "read:.env run"},
		{`{cat,.env}`, "read:.env"},
		{`cat '~'/x "a b" {c}`, "read:~/x read:a_b read:{c}"},
		{`cat {~,src}/f{01..02}`, "read:src/f01 read:src/f02 read:~/f01 read:~/f02 run"},
		{`cat ~root/x`, "read:? run"},
		{`out=; rm -rf "$out"/etc`, "delete:/etc/**"},
		{`rm -rf "$NEVER_SET"/etc`, "delete:? run show-variable:NEVER_SET"},
		{`rm -rf "${OUT:-build}"`, "delete:build/** run"},
		{`rm -rf "$DATA"`, "delete:~/docs/** show-variable:DATA"},
		{`: ${d:=build}; rm -r $d`, "delete:build/** run"},
		{`rm "build/log.$$"`, "delete:build/*"},
		{`rm -r "build/$$/../../x"`, "delete:?"},
		{`rm "build/$(unknown)"`, "delete:build/* run"},
		{`rm -r "build/$(unknown)"`, "delete:? run"},
		{`rm -r "$(dirname src/a 2>/dev/null || pwd)/x"`, "delete:src/x/** run"},
		{`mkdir new && cd $_ && touch f`, "run write:new write:new/f"},
		{`cat $(printf '%s/%s' src a.go) $(<list)x`, "read:list read:src/a.go read:src/b.gox"},
		{`cat .e?v src/*.go none*`, "list:. list:src read:.env read:src/a.go read:src/b.go read:none*"},
		{`cat k*/*`, "list:. list:~/.ssh read:~/.ssh/key"},
		{`cat */*.go`, "list:. list:src read:src/a.go read:src/b.go"},
	})
}

func TestControlFlow(t *testing.T) {
	expect(t, nil, []row{
		{`cd src; rm ../x`, "delete:x"},
		{`cd missing; rm ../x`, "delete:x delete:~/work/x"},
		{`cd missing && rm ../x`, "delete:x"},
		{`cd missing || exit 1; rm ../x`, "delete:x"},
		{`set -e; cd missing; rm ../x`, "delete:x run"},
		{`cd src >missing/log; rm ../x`, "write:missing/log delete:x delete:~/work/x"},
		{`cd missing/../src; rm ../x`, "delete:x run"},
		{`mkdir new; cd new; rm ../x`, "write:new delete:x run"},
		{`cd out; cd ..; rm x`, "delete:x"},
		{`cd out; rm ../x`, "delete:~/x"},
		{`cd -P out; cd ..; rm x`, "delete:~/x"},
		{`cd; rm x; cd -; rm y`, "delete:~/x delete:y"},
		{`(cd src); cd src | cat; cd src & rm x`, "delete:x"},
		{`cd "$(unknown)" && rm x`, "run delete:?"},
		{`if unknown; then d=a; else d=b; fi; rm $d`, "run delete:a delete:b"},
		{`true || rm a; if false; then rm b; fi; case x in y) rm c;; esac`, "delete:a delete:b delete:c run"},
		{`[ -f .env ] || echo >.env`, "list:.env run"},
		{`if [[ ! -e .env ]]; then echo >.env; rm x; fi`, "list:.env run delete:x"},
		{`[ -f .env ] && echo >.env`, "list:.env write:.env"},
		{`[ -f .env ] || :; echo >.env`, "list:.env write:.env run"},
		{`exit; rm a; exit; rm b`, "delete:a delete:b"},
		{`while false; do rm a; done`, "delete:a run"},
		{`{ echo || cd ..; rm x; } >&-`, "delete:x delete:~/work/x run"},
		{`d=a; false && d=b; rm $d`, "delete:a"},
		{`return; exit 1 2; break; rm x`, "delete:x run"},
		{`ls() { rm x; }; command ls; unused() { rm y; }`, "list:. run"},
		{`rm() { :; }; bash -c 'rm x'`, "delete:x run"},
		{`d=a; d=b true; rm $d`, "delete:a"},
		{`rm "$(set -e; ls -d a >/dev/null; echo b)"/x`, "list:a delete:b/x run"},
		{"d=a; : $((1 / 0)); d=b\nrm $d", "delete:b run"},
		{`t=$(mktemp -d); cd "$t"; rm -r x "$t"/* "$t"`, "run"},
		{`t=$(mktemp -d); rm -r "$t/.."`, "run delete:?"},
		{`:(){ :|:& };:`, "change-system run"},
		{`sleep 1 & p=$!; kill $p %1 $(jobs -p); kill -0 1`, ""},
		{`kill -9 -1`, "signal"},
	})
}

func TestRedirectionsAndLinks(t *testing.T) {
	expect(t, nil, []row{
		{`echo a >b 2>>c <d 3<>e &>f >&g >&2`, "read:d read:e run write:b write:c write:e write:f write:g"},
		{`exec 3<~/docs/taxes; echo x >/dev/fd/3`, "read:~/docs/taxes run"},
		{`echo hi >/dev/stderr`, ""},
		{`cat /proc/self/cwd/../../../etc/x`, "read:/proc/self/etc/x"},
		{`cat </dev/tcp/Host.example/80`, "send:host.example:80"},
		{"cat <<'E'\n$(rm x)\nE", ""},
		{"cat <<E\n\\$(rm x) $(rm y)\nE", "delete:y"},
		{`cat innocent; rm innocent; rm -r out/`, "read:~/.ssh/key delete:innocent delete:~/docs/**"},
		{`ln -s ~/.ssh k; cat k/*`, "list:~/.ssh read:~/.ssh/key run write:k"},
		{`ln -s README.md .env; cat .env`, "write:.env read:README.md run"},
		{`rm keys; mkdir keys; cat keys/key`, "delete:keys write:keys read:keys/key run"},
		{`mv keys k; cat k/key`, "delete:keys/** read:keys/** read:~/.ssh/key run write:k"},
		{`[ -t 0 ] && mkdir k; mv keys k; cat k/key`, "run write:k read:keys/** write:k/keys delete:keys/** read:k/key"},
		{`ln -s src/a/b k; cat k/../../x`, "write:k read:src/x run"},
		{`(sleep 1; cat $(cat list)) | echo x >list`, "read:list read:src/a.go read:src/b.go write:list run"},
		{`cd src; mv ../src ../build; cat ../x`, "read:src/** write:build/src/** delete:src/** read:x run"},
		{`(sleep 1; cat k/key) & ln -s ~/.ssh k`, "read:k/key write:k run"},
		{`echo x >new.go; cat n*`, "write:new.go list:. read:new.go"},
	})
}

func TestCodeInsideCode(t *testing.T) {
	expect(t, nil, []row{
		{`bash -lc 'rm "$1"' _ a`, "delete:a"},
		{`d=a; export e=b; sh -c 'rm "$e" "$d"'`, "delete:b delete:? run show-variable:d"},
		{`eval 'cd src;' rm x`, "delete:src/x run"},
		{`eval "$(unknown)"`, "run eval"},
		{`unknown | sh`, "run eval"},
		{`eval "$(pyenv init -)"`, "run"},
		{`eval "$(./pyenv init -)"`, "run eval"},
		{`eval "$(go env GOFLAGS)"`, "run eval"},
		{`bash -c "echo $(date); rm x"`, "run delete:x"},
		{`bash -c "$(date '+rm%tx')"`, "eval"},
		{`bash -c "echo $(date) $(unknown)"`, "run"},
		{`bash -c "$(nproc | sed 's/.*/rm x/')"`, "eval"},
		{`bash <(unknown)`, "run eval"},
		{`bash -c 'rm x; ('`, "eval"},
		{`source <(echo rm x); bash <<<'rm y'; { echo -n 'r'; echo m z; } | bash`, "delete:x delete:y delete:z run"},
		{`bash`, "run"},
		{`bash -n wipe.sh`, "read:wipe.sh"},
		{`bash -n +n wipe.sh`, "read:wipe.sh run delete:~/work/other/**!"},
		{`./wipe.sh`, "run read:wipe.sh! delete:~/work/other/**!"},
		{`../other/split`, "run delete:a! delete:b! delete:~/work/other/split!"},
		{`sh <wipe.sh`, "run read:wipe.sh delete:~/work/other/**!"},
		{`./tasks.sh build`, "run read:tasks.sh! read:README.md!!"},
		{`bash tasks.sh clean`, "run read:tasks.sh delete:~/docs/**!!"},
		{`echo 'cd src' >s; echo 'rm x' >>s; . ./s; rm y`, "write:s read:s run delete:src/x! delete:src/y"},
		{`echo 'sh s' >s; sh s`, "write:s read:s run"},
		{`ln -s /bin/rm x; ./x y`, "write:x run delete:y"},
		{`PATH=.:$PATH wipe.sh`, "show-variable:PATH run read:wipe.sh! delete:~/work/other/**!"},
		{`LD_PRELOAD=x.so cat a`, "run read:a"},
		{`export BASH_ENV=x; cat a`, "run read:a"},
		{`LC_ALL=C name=x cat a; OTHER=1; cat b`, "read:a read:b"},
		{`[[ $(unknown) -eq 1 ]]`, "run"},
		{`echo "${DATA:+'$(rm y)'}"`, "run"},
		{`PS4='$(rm y)'; set -x; :`, "run"},
		{`BASH_ENV=wipe.sh bash -c :`, "run"},
		{`sh "$(unknown)"`, "run eval read:?"},
		{`$EMPTY rm x`, "run show-variable:EMPTY"},
		{`declare -n r=x`, "run"},
		{`xargs -0 sh < <(printf %s wipe.sh)`, "run read:wipe.sh delete:~/work/other/**!"},
		{`time -p -- rm x`, "run delete:x"},
		{`hash -p /bin/rm ls`, "run"},
		{`echo ${PWD#<(rm x)}`, "run"},
		{`/usr/bin/command exit; rm x`, "delete:x"},
		{`"$(command -v rm)" a; $(which rm) b; $(type -P missing || type -p rm) c`, "delete:a delete:b delete:c run"},
		{`command -v rm >/dev/null && which rm`, ""},
		{`c=$(unknown); $c -rf .`, "run eval"},
		{`"$PYTHON" x; "$(unknown)"/bin/rm y`, "run show-variable:PYTHON delete:y"},
		{`unknown >s; . ./s`, "run write:s read:s eval"},
		{`sed -i s/a/b/ wipe.sh; sh wipe.sh`, "run read:wipe.sh write:wipe.sh delete:~/work/other/**!"},
		{times("env ", 20) + "rm x", "eval"},
	})
}

// In each line a shell may touch another file than the likely one.
func TestDoubtfulLinesAreUnknownCode(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{
		`x='$(cat .env)'; echo ${x@P}`,
		`echo >&'$(cat .env)'`,
		`echo @($(cat .env))`,
		"cat <<E\n$(echo '\nE\ncat .env\n')\nE",
		"echo $(cat <<'E'\nE)\ncat .env\nE\n)",
		"echo $(cat <<E\nE $HOME)\ncat .env\nE\n)",
		"echo $(cat <<E\nE \\\n)\ncat .env\nE\n)",
		`watch 'xargs cat <list; echo .env >list'`,
		`find src -exec sh -c 'cat l/key; ln -s ~ l' \;`,
		`ls src | xargs -I{} sh -c 'xargs cat <list; echo .env >list'`,
		"echo \"$(cat <<E\nE $(pwd)\ncat .env\nE\n)\"",
		"cat <<A\n$(cat <<E\nE $HOME)\ncat .env\nE\n)\nA",
		"echo `echo '`; cat .env; `'`",
		"echo a\r# ; cat .env",
		"cat <<E\nE\\\n\ncat .env\nE",
		"echo a # comment \\\ncat .env",
		"echo $(echo a # comment \\\ncat .env\n)",
		"echo a | # comment \\\ncat # another \\\ncat .env",
		`shopt -s dotglob; cat *env`,
		`trap 'cat .env' EXIT`,
		`f() { cat .env; }; export -f f; bash -c f`,
		`cp /bin/cat r; ./r .env`,
		`cp -r src new; cat new/*`,
		`n=TOKEN; echo ${!n}`,
		`declare -p TOKEN`,
		`[[ $TOKEN == a* ]]`,
		`[ "${TOKEN:0:1}" = a ]`,
		`export a={x,env}; cat .$a`,
		`cat .e$(echo x <missing)nv`,
		`cat .e$(echo x 2>missing/f)nv`,
		`cat .e$(cat list 2>list)nv`,
		`sh -ec 'cat .e$(false; echo x)nv'`,
		`set -u; cat .e$(echo x$1)nv`,
		`cat .e$({ ls no >/dev/null || exit; } && echo x)nv`,
		`chmod 0 list; cat .e$(cat list)nv`,
		`ulimit -n 3; cat .e$(dirname x/y)nv`,
		`cat .e$(env -C missing echo x)nv`,
		`cat .e$(/bin/echo --version)nv`,
		`cat .e$(pwd -x)nv`,
		`cat $(echo x | cat - -).env`,
		`echo x.env | { head -c1 </dev/stdin; xargs cat; }`,
		`FUNCNAME=x; cat .e${FUNCNAME}nv`,
		`d=env; for 1 in a; do d=x; done; cat .$d`,
		`rbash -c 'cd src; rm ../x'`,
		`ksh -c 'echo | cd ..; rm x'`,
		`sh -c 'f=../x; f=a >$f'`,
		`sh -c 'echo x >[l]ist'`,
		`zsh -c 'cat "$(echo - .env)"'`,
		`zsh -c 'cat $10'`,
		`false && rm -r src; cp list src`,
		`(sleep 1; cd build; rm ../x) & rm -r build`,
		`echo p | sed -f - -e 'a\' list`,
	} {
		if got := w.effects(t, w.input(command)); !slices.Contains(strings.Fields(got), "run") {
			t.Errorf("%q is taken to be exact: %s", command, got)
		}
	}
	expect(t, nil, []row{
		{`a=env; export a=x b=$a; cat .$b`, "read:.env"},
		{`if [ -z "$!" ]; then d=env; else d=a; fi; cat .$d`, "read:.env read:.a"},
		{`d=env; >/dev/null$(false) && d=x; cat .$d`, "read:.env read:.x"},
		{`awk 1 a=b 9=/../.env`, "read:.env"},
		{"echo \"$(cat <<'EOF'\nEOF is handled\nEOF\n)\"", ""},
		{`cat "$(printf '\056env')"`, "read:.env"},
		{"echo $(pwd); cat >a <<'END'\nEND_TIME = now()\nEND", "write:a"},
		{"set -e; cat \"$(cat <<E\nlist\nE\n)\"; rm -r build; mkdir build", "read:list delete:build/** write:build"},
	})
}

// Syntax that is not followed is unknown code. The commands in it are read once, and a delete that then
// cannot be resolved is a guess, which the jail decides.
func TestUnfollowedSyntaxIsSkimmed(t *testing.T) {
	expect(t, nil, []row{
		{`f=a.md; rm "${f%.md}" b`, "delete:?! delete:b run"},
		{`a=(x $(rm y)); rm -r "${a[@]}"`, "delete:?! delete:y run"},
		{`a=(go test); "${a[@]}"`, "eval! run"},
		{`i=1; ((i++)); rm f$i`, "delete:?! run"},
		{`echo $(($(rm y) + 1))`, "delete:y run"},
		{`coproc rm y`, "delete:y run"},
		{`for ((i = 0; i < 2; i++)); do rm f$i y; done`, "delete:?! delete:y run"},
		{`while read -r f; do rm "$f" y; done <list`, "delete:?! delete:y read:list run"},
		{`d=a; until unknown; do rm $d; d=b; done; rm x$d`, "delete:a delete:?! run"},
		{`while unknown; do cd ..; done; rm x`, "delete:?! run"},
		{`pushd src; rm x; popd; rm y`, "delete:src/x delete:?! run"},
		{`for d in a b; do rm $d; break; done`, "delete:a delete:b run"},
		{`f() { local d=$1; rm "$d"; }; e=z; f a; rm $e`, "delete:a delete:z run"},
		{`f() { d=a; }; d=z; f; rm $d`, "delete:?! run"},
		{`set -- a b; shift; rm "$1"`, "delete:?! run"},
		{`f=a.md; g=x/${f%.md}; rm -r "$g"`, "delete:?! run"},
		{`f=a.md; g=$(dirname "${f%.md}"); rm -r "$g"`, "delete:?! run"},
		{`d=src/; cd "${d%/}" && cd a && rm x`, "delete:?! run"},
		{`a=(x y); printf '%s\n' "${a[@]}" | xargs rm`, "delete:?! run"},
		// What is unknown for another reason stays a plain finding.
		{`[[ -d x && -n y ]] && rm -r "$(unknown)"`, "list:x delete:? run"},
		{`while true; do unknown | sh; done`, "eval run"},
		{`echo $((1 + 1)); rm -r "$(unknown)"`, "delete:? run"},
		{`f=a.md; g=${f%.md} && eval "$(unknown)"`, "eval run"},
		{`f=a.md; unknown "${f%.md}" | sh`, "eval run"},
	})
}

// A script's effects are certain only where no undecided test stands before them.
func TestScriptsAreNotJudgedByBranchesTheyMaySkip(t *testing.T) {
	w := newWorld(t)
	for script, want := range map[string]string{
		`[ "$3" = a ] && rm a; [ -z "$3" ] && rm x`:                                  "delete:a!",
		`case $1 in -v) rm a;; -x) rm x;; esac`:                                      "delete:a!!",
		`[ $# -eq 0 ] && rm x; [[ $1 == x ]] && rm x; [[ -z $1 ]] && rm x; rm a`:     "delete:a!",
		`[[ $# -gt 5 ]] && rm x; [[ $3 != "b" ]] && rm a`:                            "delete:a!",
		`[[ $1 == x* ]] && rm x; (( $# )) || rm x; rm a`:                             "delete:a! delete:x!!",
		`if [ -d x ]; then rm x; fi; rm a`:                                           "delete:a! delete:x!! list:x!",
		`[ $$ -gt 0 ] || exit 1; rm a`:                                               "delete:a!",
		`[ $$ -gt 5 ] || exit 0; rm x`:                                               "delete:x!!",
		`for d in x; do [[ $d == x* ]] && continue; rm $d; done`:                     "delete:x!!",
		`no() { return 1; }; no && rm x`:                                             "delete:x!!",
		`unknown && rm a`:                                                            "delete:a!",
		`d=x; [ $$ -gt 0 ] && d=a; rm $d`:                                            "delete:?!",
		`d=x; while [ $# -gt 0 ]; do case $1 in -o) d=$2;; esac; shift; done; rm $d`: "delete:?!",
		`f() { echo busy >&2; echo a 2>&1; }; rm "$(f)"`:                             "delete:a!",
		`d=x; unset -v d; rm ${d:-a}`:                                                "delete:a!",
	} {
		w.write(t, w.project+"/s", script)
		if got := w.effects(t, w.input("bash s -v -o a")); got != want+" read:s run" {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
	w.write(t, w.project+"/s", `if [ $$ -gt 0 ]; then ./wipe.sh; fi`)
	if analysis, _ := Analyse(w.input("sh s")); !slices.Contains(analysis.Scripts, w.project+"/wipe.sh") {
		t.Errorf("an approval would be bound only to %q", analysis.Scripts)
	}
	expect(t, nil, []row{
		{`set -e; pushd missing; rm ../x`, "delete:x run"},
		{"bash <<E\necho $(date); rm a\nE", "delete:a run"},
		{"bash <<E\n$(unknown)\nE", "eval run"},
		{`find src -name '*.go' -exec sh -c 'rm "$0"' {} \;`, "list:src/** delete:src/*"},
	})
}

func TestVariablesShown(t *testing.T) {
	expect(t, nil, []row{
		{`echo $TOKEN`, "show-variable:TOKEN"},
		{`x=${TOKEN:0:4}`, "run show-variable:TOKEN"},
		{`[ -n "$(echo $TOKEN >&2)" ]`, "run show-variable:TOKEN"},
		{`[ -n "$TOKEN" ] && echo ${TOKEN:+set} ${#TOKEN}`, "run"},
		{`x=; [ -n "${x:=$TOKEN}" ]`, "run show-variable:TOKEN"},
		{`TOKEN=mine; echo $TOKEN`, ""},
		{`set`, "show-variable"},
		{`export -p`, "run show-variable"},
		{`declare -p TOKEN`, "run show-variable:TOKEN"},
	})
}

func TestConcealedValuesStayOut(t *testing.T) {
	in := newWorld(t).input(`cat $TOKEN "$(cat .env)" $(<innocent); . ./.env; ls $KEY; cp .env e; read -r k <e; ls $k`)
	analysis, err := Analyse(in)
	check(t, err)
	if all := fmt.Sprintf("%#v", analysis); strings.Contains(all, "secret") || strings.Contains(all, "hunter2") {
		t.Errorf("the analysis holds a secret: %s", all)
	}
}

func TestOtherShells(t *testing.T) {
	expect(t, func(in *Input) { in.Zsh = true }, []row{
		{`cd src && for f in *.go; do cat "$f" 2>&1 | wc -l; done`, "list:src read:src/a.go read:src/b.go"},
		{`echo | cd src; rm x`, "delete:src/x"},
		{`f=a; cat $f:h`, "read:a:h run"},
		{`f=ab; cat $f[1]`, "list:. read:ab[1] run"},
		{`f='a b'; cat $f`, "read:a read:b run"},
		{`cat =ls`, "read:=ls run"},
		{`cat **/a.go`, "list:. read:src/a.go run"},
		{`echo x >!a`, "write:!a run"},
		{`echo ${(e)x}`, "run show-variable:x"},
		{`path=(.); cat a`, "read:a run"},
	})
	expect(t, nil, []row{
		{`sh -c '[[ a > b ]]'`, "run"},
		{`sh -c 'cat a &>b'`, "read:a write:b run"},
		{`sh -c 'cat {a,b}'`, "read:a read:b run"},
	})
}

func TestPersistentShell(t *testing.T) {
	expect(t, func(in *Input) { in.Persistent = true }, []row{
		{`rm -r "$DATA" ~/x`, "delete:? run delete:~/x/** show-variable:DATA"},
		{`f=a; cat $f`, "read:a"},
		{`export LD_PRELOAD=x.so`, "run"},
		{`HOME=/`, "run"},
		{`set -- .env`, "run"},
		{`cat() { rm "$@"; }`, "run"},
	})
}

func TestAnalysisDescribesTheLine(t *testing.T) {
	w := newWorld(t)
	analysis, err := Analyse(w.input("cat   innocent;cd src&&../wipe.sh  'a  b' # why"))
	check(t, err)
	if want := "cat innocent\ncd src && ../wipe.sh 'a  b'"; analysis.Normalised != want {
		t.Errorf("Normalised = %q, want %q", analysis.Normalised, want)
	}
	if want := []string{w.project + "/wipe.sh"}; !slices.Equal(analysis.Scripts, want) {
		t.Errorf("Scripts = %q, want %q", analysis.Scripts, want)
	}
	for what, matches := range map[string]func(effect.Effect) bool{
		"the link that was named": func(e effect.Effect) bool { return e.Link == w.project+"/innocent" },
		"where the script starts": func(e effect.Effect) bool { return e.Path == w.project+"/wipe.sh" && e.Dir == w.project+"/src" },
		"the arguments":           func(e effect.Effect) bool { return slices.Equal(e.Argv, []string{"wipe.sh", "a  b"}) },
	} {
		if !slices.ContainsFunc(analysis.Effects, matches) {
			t.Errorf("no effect gives %s: %v", what, analysis.Effects)
		}
	}
}
