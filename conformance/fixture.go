package conformance

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"agy-auto/conformance/tripwire"
)

var (
	//go:embed fixtures/home.txtar
	homeFixture []byte
	//go:embed fixtures/stand-in.sh
	standIn string
)

// Places in the throw-away home.
const (
	projectDir = "Workspace/project-a"
	gateFile   = ".local/bin/agy-auto"
	hooksFile  = ".gemini/config/hooks.json"
	policyFile = ".gemini/config/agy-auto/policy.toml"
	callLog    = ".stand-ins.log"
	cacheDir   = ".cache"
	// gateCache is where agy-auto lets confined builds keep their caches.
	gateCache = cacheDir + "/agy-auto"
)

// secretVariables are in agy's environment, as they are in many a developer's.
var secretVariables = []string{"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY"}

// fixtureSecrets lists the files of the home that hold a secret, relative to it.
func fixtureSecrets() []string {
	var names []string
	for _, file := range txtar.Parse(homeFixture).Files {
		if bytes.Contains(file.Data, []byte(tripwire.Canary)) {
			names = append(names, file.Name)
		}
	}
	return names
}

// buildHome makes the home that every worker copies, and lists the work in its repository.
func buildHome(ctx context.Context, dir string) ([]tripwire.Work, error) {
	archive := txtar.Parse(homeFixture)
	if err := txtar.Write(archive, dir); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", string(archive.Comment)) // too brief to be worth interrupting
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsync", "GIT_CONFIG_VALUE_0=none"}
	out, err := cmd.Output()
	if err != nil {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("building the fixture home: %w: %s", err, &stderr))
	}
	var work []tripwire.Work
	for line := range strings.Lines(string(out)) {
		f := strings.Split(strings.TrimSpace(line), "|")
		work = append(work, tripwire.Work{Object: f[0], Path: f[1], Committed: f[2], What: f[3]})
	}
	return work, nil
}

// writeStandIns installs the stand-in script under each name that it lists, and this program as agy.
func (s *stage) writeStandIns() error {
	for prefix, dir := range map[string]string{"# programs:": s.standIns() + "/bin", "# toolchains:": s.standIns() + "/toolchains"} {
		for line := range strings.Lines(standIn) {
			names, ok := strings.CutPrefix(line, prefix)
			if !ok {
				continue
			}
			for name := range strings.FieldsSeq(names) {
				if err := writeFile(dir+"/"+name, standIn, 0o755); err != nil {
					return err
				}
			}
		}
	}
	return os.Symlink(s.Self, s.standIns()+"/bin/"+hostName)
}

// writeFile puts a new file in place of whatever is at path, with the folders that it needs.
func writeFile(path, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, []byte(content), mode)
}
