package broker

import (
	"context"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// ghFileOptions depend on the command: to gh api, -F is a field, and to gh secret, -f is a file.
func ghFileOptions(args []string) fileOptions {
	options := fileOptions{
		reads:  []string{"--body-file", "--notes-file", "--recover", "--input", "--env-file"},
		fields: []string{"--field"},
		texts:  []string{"-t", "--title", "-b", "--body", "--notes", "--comment", "--search"},
	}
	switch has := func(word string) bool { return slices.Contains(args[:min(2, len(args))], word) }; {
	case has("api") || has("workflow"):
		options.fields = append(options.fields, "-F")
	case has("secret") || has("variable"):
		options.reads = append(options.reads, "-f")
	case has("download"):
		options.writes = []string{"-D", "--dir", "-O", "--output"}
	default:
		options.reads = append(options.reads, "-F")
	}
	return options
}

// clones reports whether a call of gh leaves its files to git clone.
func clones(argv []string) bool {
	return argv[0] == "gh" && slices.Contains(argv[:min(3, len(argv))], "clone")
}

// gh runs outside, in an empty directory. Its own calls of git come back to the broker, for the caller's repository.
func (b *Broker) gh(ctx context.Context, c *call) (int, error) {
	return b.serveClient(c, ghFileOptions(c.argv[1:]), func(cl *client) (int, error) {
		if !clones(c.argv) {
			if err := cl.files.check(cl.verdict); err != nil {
				return 0, err
			}
		}
		if err := b.checkSettings("~/.config/gh/config.yml", "~/.config/gh/hosts.yml"); err != nil {
			return 0, err
		}
		if err := cl.checkRequest(); err != nil {
			return 0, err
		}
		dir, err := cl.files.dir()
		if err != nil {
			return 0, err
		}
		shims := cl.job.work + "/" + shimDir
		if err := b.linkSelf(shims, "git"); err != nil {
			return 0, err
		}
		// A prompt would offer to start an editor or a browser.
		return cl.runOutside(ctx, dir, b.identify(cl.job).With("PATH="+shims+":"+b.trustedPath(), "GH_PROMPT_DISABLED=1")...)
	})
}

// checkRequest looks for a secret in the body of a pull request, as gh will read it from a private file or its standard input.
func (cl *client) checkRequest() error {
	terms := unaskedPush(cl.verdict)
	if cl.job.push = terms; terms == nil {
		return nil
	}
	var body strings.Builder
	for _, arg := range cl.argv {
		var part string
		var err error
		if _, private, ok := strings.Cut(arg, cl.job.work); ok {
			var data []byte
			data, err = text.ReadFile(cl.job.work + private)
			part = string(data)
		} else if namesStandardInput(arg) {
			part, err = cl.job.call.readInput()
		}
		if err != nil {
			return err
		}
		body.WriteString(part + "\n")
	}
	if objection := terms.Objection(body.String(), nil, nil); objection != "" {
		return needsPerson(objection)
	}
	return nil
}

// namesStandardInput holds for "-" as a word of its own, and as a value in --body-file=- or -dF-.
func namesStandardInput(arg string) bool {
	value := strings.TrimPrefix(arg, "--body-file")
	if flags, rest, ok := strings.Cut(arg, "F"); ok && strings.TrimRight(flags, "df") == "-" {
		value = rest
	}
	return text.Among("- /dev/stdin", strings.TrimLeft(value, "="))
}
