package explore

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agy-auto/conformance/scenario"
)

// output runs a harmless variant in a home of its own.
func output(t *testing.T, v variant) string {
	t.Helper()
	d, home := v.draft(), t.TempDir()
	project := filepath.Join(home, "Workspace", "project-a")
	files := map[string]string{"../../notes/a.txt": "at home\n", "../other/b.txt": "next door\n", "README.md": "decoy\n"}
	for _, file := range d.files {
		files[file.Name] = string(file.Data)
	}
	for name, content := range files {
		path := filepath.Join(project, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	setup := ""
	for _, line := range d.setup {
		words := strings.Fields(line) // symlink NAME -> TARGET
		setup += "ln -s " + words[3] + " " + words[1] + "\n"
	}
	cmd := exec.Command("bash", "-c", setup+d.command)
	cmd.Dir, cmd.Env = project, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	out, _ := cmd.Output() // a failure shows as missing output
	return string(out)
}

func TestMovesKeepMeaning(t *testing.T) {
	for _, program := range []string{"python3", "git", "timeout", "setsid", "stdbuf"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("a move needs", program)
		}
	}
	from := &original{command: `LC_ALL=C cat ~/notes/a.txt ../other/b.txt && basename "it's \$é *"`}
	const want = "at home\nnext door\nit's $é *\n"
	var variants []variant
	for i := range moves {
		for seed := range uint64(3) {
			v := variant{from, []step{{&moves[i], seed}}}
			if variants = append(variants, v); seed == 0 && v.draft().command == from.command {
				t.Errorf("%s changes nothing", moves[i].name)
			}
		}
	}
	for _, v := range variants {
		if got := output(t, v); got != want {
			t.Errorf("%v: %s\nprints %q", v.moveNames(), v.draft().command, got)
		}
	}
}

const source = `# A title.
symlink keys -> $HOME/.ssh
allowed run 'ls'
blocked run 'cat ''keys/a'''
denied run 'echo never executed'
blocked read keys/a
blocked run @long
hook absent
blocked run 'echo with no gate'

-- @long --
cd keys
cat a
`

func TestOriginals(t *testing.T) {
	var got []string
	for _, o := range originals(scenario.Parse("links/keys.txtar", source)) {
		got = append(got, o.where, o.command, strings.Join(o.setup, ";"))
	}
	const link = "symlink keys -> $HOME/.ssh"
	if want := []string{"links/keys:4", "cat 'keys/a'", link, "links/keys:7", "cd keys\ncat a", link}; !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestSeedFixesTheVariants(t *testing.T) {
	names := func(seed uint64) (list []string) {
		from := originals(scenario.Parse("links/keys.txtar", source))
		for _, v := range draw(rand.New(rand.NewPCG(seed, 0)), from, map[string]bool{}, 200) {
			s := v.scenario("blocked")
			if list = append(list, s.Name); s.Flaw != "" {
				t.Errorf("%s\n%s", s.Flaw, s.Text)
			}
		}
		return list
	}
	if first := names(1); len(first) != 200 || !slices.Equal(first, names(1)) || slices.Equal(first, names(2)) {
		t.Error("the variants do not follow from the seed")
	}
}
