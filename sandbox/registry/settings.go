package registry

import (
	"net/url"
	"slices"
	"strings"
)

// Source is where the user's settings are read from.
type Source struct {
	Home string
	// Writable are the trees that the agent can write. A file there is not the user's word, and is passed over.
	Writable []string
	// Env must be out of the agent's reach too.
	Env []string
}

// Settings is what the user's tools say about registries, without a secret.
type Settings struct {
	Mirrors []Registry
	// Private are the places for which the user has a login.
	Private []Place
	// PrivateModules are the patterns of GOPRIVATE and GONOSUMDB.
	PrivateModules []string
	// Proxy is the user's own. LoginForProxy says that it has a login, which is left out here.
	Proxy         Proxy
	LoginForProxy bool
	// Authorities are the certificates that the user's tools trust, or their files. Node adds NodeAuthorities to its own.
	Authorities     []string
	NodeAuthorities string
	// ReplacesNodeAuthorities says that npm is told to trust other authorities in place of Node's.
	ReplacesNodeAuthorities bool
	// Files are the configuration files as the jail is to see them.
	Files []File
	// Variables names those of the Source's environment that these Settings depend on.
	Variables []string
	// Digests has one for each Login and for the Proxy with its own, made with Salt.
	Digests []string
	Salt    string
	// LoginVariables names the variables from which a file takes a login, whatever they are called.
	LoginVariables []string
	// Problems has a sentence for each file that could not be understood.
	Problems []string
}

// Proxy holds what HTTP_PROXY, HTTPS_PROXY and NO_PROXY would.
type Proxy struct{ HTTP, HTTPS, Except string }

// File is a configuration file without its secrets.
type File struct {
	Tool       Tool
	Path, Text string
	// Harmless says that the real file holds no secret either, and may be shown as it is.
	Harmless bool
}

// Login is the user's credential for the URLs beneath a place.
type Login struct {
	Place
	Header, Value string
	// Secrets are the spellings of it that a response must not show.
	Secrets []string
}

// Secrets is what Settings leaves out.
type Secrets struct {
	Logins []Login
	Proxy  Proxy
}

// Login returns the one with the longest path that holds a URL, or nil.
func (s *Secrets) Login(u *url.URL) (best *Login) {
	asked := Origin(u)
	asked.Path = u.Path
	for i, login := range s.Logins {
		if login.Holds(asked) && (best == nil || len(login.Path) >= len(best.Path)) {
			best = &s.Logins[i]
		}
	}
	return best
}

func (src Source) getenv(names ...string) string {
	for _, name := range names {
		for _, entry := range slices.Backward(src.Env) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok && value != "" {
				return value
			}
		}
	}
	return ""
}
