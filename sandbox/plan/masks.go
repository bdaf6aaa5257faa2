package plan

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"agy-auto/internal/dotenv"
	"agy-auto/internal/fspath"
	"agy-auto/internal/text"
	"agy-auto/sandbox/grant"
	"agy-auto/sandbox/jail"
)

// largestDotenv is the size of the largest file that gets a stand-in. A larger one looks empty.
const largestDotenv = 256 << 10

// Masks returns what the command sees in place of each credential file, by its resolved path.
// committed returns a file as its repository's last commit has it, if it does.
func (p *Plan) Masks(committed func(file string) []byte) map[string]jail.Mask {
	if p.Base.Backend.Gaps().Has(jail.NoMounts) {
		return nil
	}
	masks := map[string]jail.Mask{}
	for _, name := range p.Found.Credentials {
		file, err := fspath.Resolve("/", name, true)
		if err != nil {
			continue
		}
		if file != name && p.Policy.Paths.Credential(file) {
			name = file // A link, which jailed code may have made, does not choose another credential's mask.
		}
		switch format := p.Policy.Paths.Format(name); {
		case p.Copied(file) || format == grant.Opaque && !p.Grant.Searches:
			masks[file] = jail.Mask{Sealed: true}
		case format == grant.Dotenv:
			masks[file] = p.standIn(file, p.template(file, committed))
		case format == grant.TestDotenv:
			masks[file] = p.standIn(file, slices.Concat(p.template(file, committed), []byte("\n"), dotenv.TestValues(committed(file))))
		default:
			masks[file] = jail.Mask{}
		}
	}
	return masks
}

// Copied reports whether the line copies a file, or a tree that holds it. Any mask that opens would make that a false copy.
func (p *Plan) Copied(file string) bool { return fspath.WithinAny(file, p.Grant.Copies) }

// standIn is empty for a file that cannot be read.
func (p *Plan) standIn(file string, template []byte) jail.Mask {
	trees := slices.Concat(p.Base.Write, p.Base.Read)
	i := slices.IndexFunc(trees, func(tree string) bool { return tree != file && fspath.Within(file, tree) })
	if i < 0 {
		return jail.Mask{}
	}
	// Jailed code may swap a directory on the way for a link to another project.
	root, err := os.OpenRoot(trees[i])
	if err != nil {
		return jail.Mask{}
	}
	defer root.Close()
	f, err := root.OpenFile(strings.TrimPrefix(file[len(trees[i]):], "/"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return jail.Mask{}
	}
	defer f.Close()
	data, err := text.Peek(f, largestDotenv)
	if err != nil {
		return jail.Mask{}
	}
	shown, exact := dotenv.StandIn(data, template)
	return jail.Mask{Text: shown, Exact: exact}
}

func (p *Plan) template(file string, committed func(string) []byte) []byte {
	for _, name := range slices.Compact([]string{file, path.Dir(file) + "/.env"}) {
		for _, suffix := range [...]string{".example", ".sample", ".template", ".dist", ".defaults"} {
			if !fspath.Exists(name+suffix) || p.Policy.Paths.Credential(name+suffix) {
				continue
			}
			if template := committed(name + suffix); len(template) > 0 && len(template) <= largestDotenv {
				return template
			}
		}
	}
	return nil
}
