package registry

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// A path is the one part of a request that jailed code chooses, so these bound what one request can say.
const (
	maxPath    = 400
	maxSegment = 214 // npm's limit for a name, and above that of any wheel's
	maxDepth   = 16
)

// Download is a read of a package or of its metadata.
type Download struct {
	Registry
	// URL is built anew from the parts that were judged. It has no login and no query.
	URL *url.URL
	// File marks a package's own file, which a registry may keep in storage elsewhere.
	File bool
	// Module is the Go module that the registry would fetch from that module's own host.
	Module string
	// SumDB is the checksum database to which a Go proxy would pass the request on.
	SumDB string
}

// Match returns the Download that a URL asks of one of the registries.
func Match(registries []Registry, u *url.URL) (Download, bool) {
	asked := Origin(u)
	for _, r := range registries {
		if !r.SameOrigin(asked) {
			continue
		}
		for _, at := range r.places() {
			rest, under := strings.CutPrefix(u.Path, at.Path)
			if d, ok := at.match(rest); under && ok {
				return d, true
			}
		}
	}
	return Download{}, false
}

// pythonJSON is PyPI's other index, which poetry reads.
const pythonJSON Kind = "pypi-json"

// places lists r, and the other parts of its server that its clients use.
func (r Registry) places() []Registry {
	if r.Kind != PyPI {
		return []Registry{r}
	}
	root := r.root()
	at := func(kind Kind, path string) Registry { return Registry{kind, Place{r.Scheme, r.Host, r.Port, path}} }
	places := []Registry{r, at(pythonJSON, root.Path+"pypi/"), {PythonFiles, root}, at(PythonFiles, "/packages/")}
	// Some servers keep files beside the index's own folder. On any other, the rest may be a stranger's, who reads its log.
	switch first, _, _ := strings.Cut(r.Path[1:], "/"); {
	case first == "whl" || strings.Contains(r.Path, "/_packaging/"): // PyTorch's, and an organisation's on Azure.
		return append(places, at(PythonFiles, "/"+first+"/"))
	case path.Base(r.Path) != "simple":
		return append(places, at(devpiFiles, "/"))
	}
	return places
}

// devpiFiles are those of every index on a devpi server, which inherit from each other.
const devpiFiles Kind = "devpi-files"

// root is the place that a registry's login is for. Python's files lie beside the index.
func (r Registry) root() Place {
	if name := path.Base(r.Path); r.Kind == PyPI && (name == "simple" || name == "+simple") {
		r.Path = strings.TrimSuffix(r.Path, name+"/")
	}
	return r.Place
}

func (r Registry) match(rest string) (Download, bool) {
	d := Download{Registry: r, URL: r.URL(rest)}
	if rest == "" {
		return d, r.Kind == FindLinks
	}
	isDir := strings.HasSuffix(rest, "/")
	parts := strings.Split(strings.TrimSuffix(rest, "/"), "/")
	if len(rest) > maxPath || len(parts) > maxDepth || slices.ContainsFunc(parts, isOdd) {
		return d, false
	}
	if isDir && r.Kind != PyPI {
		return d, false
	}
	hasVersion := func(part string) bool { return strings.LastIndexByte(part, '@') > 0 || text.Among("@v @latest", part) }
	if slices.ContainsFunc(parts, hasVersion) && r.Kind != GoProxy && r.Kind != GoSumDB {
		return d, false // It may be a module's path on a Go proxy that shares the server.
	}
	last, ok := parts[len(parts)-1], false
	switch r.Kind {
	case NPM:
		if d.File = isTarball(parts); !d.File && parts[0][0] == '@' && len(parts) > 1 {
			// Some registries know no other spelling.
			d.URL.RawPath = r.URL("").EscapedPath() + strings.Replace(rest, "/", "%2f", 1)
		}
		ok = d.File || isNPMIndex(parts)
	case Tarballs:
		d.File = isTarball(parts)
	case YarnReleases:
		d.File = rest == "tags" || rest == parts[0]+"/packages/yarnpkg-cli/bin/yarn.js"
	case PyPI:
		ok = len(parts) == 1
	case pythonJSON:
		ok = last == "json" && (len(parts) == 2 || len(parts) == 3)
	case PythonFiles, FindLinks:
		d.File = isPythonFile(last)
	case devpiFiles:
		d.File = isPythonFile(last) && slices.Index(parts, "+f") == 2
	case GoProxy:
		if len(parts) > 2 && parts[0] == "sumdb" {
			d.SumDB = parts[1]
			d.Module, ok = sumDBModule(parts[2:])
		} else if d.Module, ok = proxyModule(parts); ok {
			d.File = endsIn(last, ".zip .mod .info")
		}
	case GoSumDB:
		d.Module, ok = sumDBModule(parts)
	case CargoIndex:
		ok = rest == "config.json" || rest == cratePrefix(last)+"/"+last
	case Crates:
		d.File = len(parts) > 1 && last == "download" || endsIn(last, ".crate")
	case Maven:
		d.File = isMavenFile(parts)
	case RubyGems:
		isGem := rest == "gems/"+last && endsIn(last, ".gem")
		isSpec := rest == "quick/Marshal.4.8/"+last && endsIn(last, ".gemspec.rz")
		d.File = isGem || isSpec || text.Among("specs.4.8.gz latest_specs.4.8.gz prerelease_specs.4.8.gz", rest)
		ok = text.Among("versions names", rest) || rest == "info/"+last
	}
	return d, ok || d.File
}

// isOdd reports whether a segment holds anything that a server might take for structure, or that no package's name has.
func isOdd(segment string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+~@!"
	return strings.Trim(segment, ".") == "" || len(segment) > maxSegment || strings.Trim(segment, plain) != ""
}

func endsIn(name, endings string) bool {
	return slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// isNPMIndex holds for a package and for one version of it. The registry's other calls start with "-".
func isNPMIndex(parts []string) bool {
	if slices.Equal(parts, []string{"-", "npm", "v1", "keys"}) {
		return true
	}
	if parts[0][0] == '@' {
		parts = parts[1:]
	}
	isVersion := func(v string) bool { return '0' <= v[0] && v[0] <= '9' || text.Among("latest next", v) }
	if len(parts) == 2 && isVersion(parts[1]) {
		parts = parts[:1]
	}
	return len(parts) == 1 && parts[0] != "-" && parts[0][0] != '_'
}

func isTarball(parts []string) bool {
	onGitHub := len(parts) == 5 && parts[0] == "download" && parts[1][0] == '@'
	return onGitHub || slices.Index(parts, "-") > 0 && endsIn(parts[len(parts)-1], ".tgz")
}

func isPythonFile(name string) bool {
	return endsIn(strings.TrimSuffix(name, ".metadata"), ".whl .tar.gz .zip .tar.bz2 .tgz")
}

// isMavenFile holds for GROUP/ARTIFACT/VERSION/ARTIFACT-…, for a repository's metadata, and for a distribution of Gradle.
func isMavenFile(parts []string) bool {
	n, name := len(parts), parts[len(parts)-1]
	if endsIn(name, ".md5 .sha1 .sha256 .sha512 .asc") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	isArtifact := n > 3 && strings.HasPrefix(name, parts[n-3]+"-")
	isGradle := strings.HasPrefix(name, "gradle-") && endsIn(name, ".zip")
	return isArtifact || isGradle || text.Among("maven-metadata.xml archetype-catalog.xml prefixes.txt", name)
}

// cratePrefix is the folder of a crate in the index.
func cratePrefix(name string) string {
	switch len(name) {
	case 1:
		return "1"
	case 2:
		return "2"
	case 3:
		return "3/" + name[:1]
	}
	return name[:2] + "/" + name[2:4]
}

// CrateStore returns the registry that the "dl" of an index's config.json names.
func CrateStore(dl string) (Registry, bool) {
	if fixed, _, templated := strings.Cut(dl, "{"); templated {
		dl = fixed[:strings.LastIndexByte(fixed, '/')+1]
	}
	place, ok := ParsePlace(dl)
	return Registry{Crates, place}, ok
}
