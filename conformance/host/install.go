package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed requirements.txt
var requirements []byte

// SDKPackage is the package on PyPI that holds the engine.
const SDKPackage = "google-antigravity"

// SDKVersion is the pinned release of SDKPackage.
func SDKVersion() string {
	return string(regexp.MustCompile(`(?m)^` + SDKPackage + `==(\S+)`).FindSubmatch(requirements)[1])
}

// InstallSDK returns the engine, which it first installs in the suite's cache if need be, telling progress.
func InstallSDK(ctx context.Context, progress io.Writer) (Program, error) {
	cache := os.Getenv("AGY_CONFORM_CACHE")
	if cache == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return Program{}, fmt.Errorf("%w; set AGY_CONFORM_CACHE", err)
		}
		cache = filepath.Join(user, "agy-conform")
	}
	dir, err := filepath.Abs(filepath.Join(cache, fmt.Sprintf("sdk-%s-%.4x", SDKVersion(), sha256.Sum256(requirements))))
	if err != nil {
		return Program{}, err
	}
	// The environment is a link to a Python, which an upgrade of the system may have taken away.
	if program, err := installedSDK(ctx, dir); err == nil {
		return program, nil
	}
	if err := installSDK(ctx, dir, progress); err != nil {
		return Program{}, cmp.Or(ctx.Err(), err)
	}
	return installedSDK(ctx, dir)
}

func installedSDK(ctx context.Context, dir string) (Program, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Program{}, err
	}
	python := filepath.Join(dir, "bin", "python")
	const locate = `import importlib.metadata, os, sys
importlib.metadata.version(sys.argv[1])
print(sys.base_prefix, os.path.realpath(sys.base_prefix), sep="\n")`
	prefixes, err := output(exec.CommandContext(ctx, python, "-I", "-c", locate, SDKPackage))
	return Program{Kind: SDK, Path: python, Reads: append(strings.Split(prefixes, "\n"), dir)}, err
}

// installSDK builds the environment beside dir and renames it, so that dir is whole or absent.
func installSDK(ctx context.Context, dir string, progress io.Writer) error {
	// A version manager's shim would not work in the jail, so the environment is made by the real program.
	const check = `import os, sys
if sys.version_info < (3, 10): sys.exit("it is " + sys.version.split()[0])
print(os.path.realpath(sys.executable))`
	python, err := output(exec.CommandContext(ctx, "python3", "-I", "-c", check))
	if err != nil {
		return fmt.Errorf("Google's engine needs Python 3.10 or later, as python3 on PATH: %w", err) //nolint:staticcheck // a name
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "installing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)

	fmt.Fprintf(progress, "Installing %s %s (about 70 MB) in %s\n", SDKPackage, SDKVersion(), dir)
	if _, err := output(exec.CommandContext(ctx, python, "-I", "-m", "venv", draft)); err != nil {
		return fmt.Errorf("making a Python environment (Debian and Ubuntu need python3-venv for that): %w", err)
	}
	pins := filepath.Join(draft, "requirements.txt")
	if err := os.WriteFile(pins, requirements, 0o644); err != nil {
		return err
	}
	pip := exec.CommandContext(ctx, filepath.Join(draft, "bin", "python"), "-I", "-m", "pip", "install",
		"--require-hashes", "--only-binary", ":all:", "--no-deps", "--disable-pip-version-check", "--requirement", pins)
	if err := runPip(pip, progress); err != nil {
		return fmt.Errorf("pip could not install %s: %w", SDKPackage, err)
	}
	if _, err := installedSDK(ctx, dir); err == nil {
		return nil // another run was quicker, and may be using it
	}
	return errors.Join(os.Chmod(draft, 0o755), os.RemoveAll(dir), os.Rename(draft, dir))
}

// runPip passes on pip's complaints, and one short line for each package.
func runPip(pip *exec.Cmd, progress io.Writer) error {
	pip.Stderr = progress
	stdout, err := pip.StdoutPipe()
	if err == nil {
		err = pip.Start()
	}
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		switch words := append(strings.Fields(lines.Text()), "", ""); words[0] {
		case "Collecting":
			fmt.Fprintln(progress, "  fetching", words[1])
		case "Installing":
			fmt.Fprintln(progress, "  unpacking")
		}
	}
	return pip.Wait()
}

// output returns what a command prints, or an error with its complaint.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if complaint := strings.TrimSpace(stderr.String() + string(stdout)); err != nil && complaint != "" {
		err = errors.New(complaint)
	}
	return strings.TrimSpace(string(stdout)), err
}
