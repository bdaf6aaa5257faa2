package seatbelt

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"agy-auto/internal/text"
	"agy-auto/sandbox/jail/spec"
)

// Apple's mktemp ignores TMPDIR unless it is given a template.
const mktempWrapper = `flags= prefix=
while getopts :dqut: option; do
	case $option in
	t) prefix=$OPTARG ;;
	[dqu]) flags="$flags -$option" ;;
	*) exec "$real" "$@" ;;
	esac
done
shift $((OPTIND - 1))
if [ -n "$prefix" ] || [ $# = 0 ]; then set -- "${TMPDIR%/}/${prefix:-tmp}.XXXXXXXXXX" "$@"; fi
exec "$real" $flags "$@"
`

// The package manager would start a sandbox of its own, which cannot be done inside one.
const swiftWrapper = `case $1 in
build | test | run | package) action=$1 && shift && set -- "$action" --disable-sandbox "$@" ;;
esac
exec "$real" "$@"
`

// adaptTools makes up for what macOS's programs expect and a profile cannot give. dir is the command's alone.
func adaptTools(req *spec.Request, dir, usersTemp string) error {
	bin, cache := dir+"/bin", dir+"/cache"
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Mkdir(cache, 0o700)); err != nil {
		return err
	}
	req.Read, req.Write = append(req.Read, bin), append(req.Write, cache)
	path := req.Getenv("PATH")
	for name, script := range map[string]string{"mktemp": mktempWrapper, "swift": swiftWrapper} {
		program := lookPath(path, name)
		if program == "" || name == "mktemp" && program != "/usr/bin/mktemp" {
			continue
		}
		if err := os.WriteFile(bin+"/"+name, []byte("#!/bin/sh\nreal="+text.Quote(program)+"\n"+script), 0o700); err != nil {
			return err
		}
	}
	if path != "" {
		req.Setenv("PATH", bin+":"+path)
	}

	// /usr/bin/git, make, cc and python3 run what this file names, so no two commands share one. Without the copy they are slow.
	if known, err := text.ReadFile(usersTemp + "/xcrun_db"); err == nil {
		_ = os.WriteFile(cache+"/xcrun_db", known, 0o600)
	}
	req.Setenv("xcrun_db", cache+"/xcrun_db")

	// Java reaches 127.0.0.1 as ::ffff:127.0.0.1, which no rule can name.
	if !req.Network {
		req.Setenv("JAVA_TOOL_OPTIONS", strings.TrimSpace(req.Getenv("JAVA_TOOL_OPTIONS")+" -Djava.net.preferIPv4Stack=true"))
	}
	return nil
}

func lookPath(path, name string) string {
	for _, dir := range filepath.SplitList(path) {
		if info, err := os.Stat(dir + "/" + name); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
