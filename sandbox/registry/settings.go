package registry

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"agy-auto/internal/fspath"
	"agy-auto/internal/redact"
	"agy-auto/internal/text"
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
	// Variables names those of the Source that have a say in all this.
	Variables []string
	// Digests has one for each Login and for the Proxy with its own, made with Salt.
	Digests []string
	Salt    string
	// LoginVariables names those from which a file takes a login, whatever they are called.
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
	// Harmless says that the real file holds no more.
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

// reader gathers the settings of all tools.
type reader struct {
	Source
	Settings
	secrets Secrets
	// scopes are places that only an npm login names.
	scopes []Place
	// named holds the registries whose logins are kept elsewhere, by that name.
	named map[string]Registry
}

// Read reads the user's configuration files and variables. What comes later takes precedence.
func Read(src Source) (*Settings, *Secrets) {
	r := &reader{Source: src, named: map[string]Registry{}}
	for _, f := range src.files() {
		r.readFile(f)
	}
	r.readVariables()
	r.readNetrc()
	r.openScopes()
	r.Salt = rand.Text()
	for _, login := range r.secrets.Logins {
		r.Private, r.Digests = append(r.Private, login.Place), append(r.Digests, r.digest(login))
	}
	own := r.secrets.Proxy
	r.Digests = append(r.Digests, r.digest(own))
	r.Proxy = Proxy{WithoutLogin(own.HTTP), WithoutLogin(own.HTTPS), own.Except}
	r.LoginForProxy = r.Proxy != own
	for _, entry := range src.Env {
		if name, _, _ := strings.Cut(entry, "="); steers(name) {
			r.Variables = append(r.Variables, name)
		}
	}
	return &r.Settings, &r.secrets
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

func (r *reader) load(file string) (string, bool) {
	if !fspath.Exists(file) || !fspath.Beyond(r.Writable, file) {
		return "", false
	}
	data, err := text.ReadFile(file)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && file != os.DevNull {
		r.complain(file, failed.Err)
	}
	return string(data), err == nil
}

func (r *reader) complain(file string, err error) {
	r.Problems = append(r.Problems, "The jail does without the settings in "+file+": "+err.Error()+".")
}

func (r *reader) readFile(f configFile) {
	text, ok := r.load(f.path)
	if !ok {
		return
	}
	d, err := f.format(text, f.censor)
	if err != nil {
		r.complain(f.path, err)
		return
	}
	for i, s := range d.settings {
		public, shown := f.censor(s)
		if !shown {
			public = ""
		}
		d.settings[i].value = r.expand(s.value, public)
	}
	if f.read(r, &d); f.tool != logins {
		harmless := !d.reduced && !redact.Contains(text) && WithoutLogin(text) == text
		r.Files = append(r.Files, File{f.tool, f.path, d.public, harmless})
	}
}

// expand replaces ${NAME}, with npm's "?", Yarn's ":-default" or Maven's "env." before it.
// A variable that the public form of the value does not name holds a login.
func (r *reader) expand(value, public string) string {
	before, rest, _ := strings.Cut(value, "${")
	name, after, ok := strings.Cut(rest, "}")
	if !ok {
		return value
	}
	isLogin := !strings.Contains(public, "${"+name+"}")
	name, fallback, _ := strings.Cut(strings.Replace(name, ":-", "-", 1), "-")
	name = strings.TrimSuffix(strings.TrimPrefix(name, "env."), "?")
	return before + cmp.Or(r.variable(name, isLogin), fallback) + r.expand(after, public)
}

// variable returns one that a file names.
func (r *reader) variable(name string, isLogin bool) string {
	value := r.getenv(name)
	if value == "" {
		return ""
	}
	if r.Variables = append(r.Variables, name); isLogin && !text.Among("HOME USER LOGNAME", name) {
		r.LoginVariables = append(r.LoginVariables, name)
	}
	return value
}

// mirror adds the registry at an address, with the login in it.
func (r *reader) mirror(kind Kind, address string) (Registry, bool) {
	place, ok := ParsePlace(address)
	if !ok {
		return Registry{}, false
	}
	m := Registry{kind, place}
	if !slices.Contains(r.Mirrors, m) && !slices.Contains(Public, m) {
		r.Mirrors = append(r.Mirrors, m)
	}
	if u, _ := url.Parse(address); u.User != nil { // ParsePlace has parsed it.
		password, _ := u.User.Password()
		r.basic(m.root(), u.User.Username(), password)
	}
	return m, true
}

// mirrors adds each address of a list.
func (r *reader) mirrors(kind Kind, list string) {
	for _, address := range strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune(" \t\n,|", c) }) {
		r.mirror(kind, address)
	}
}

func (r *reader) header(at Place, name, scheme, secret string, spellings ...string) {
	if secret != "" && at.Host != "" {
		r.secrets.Logins = append(r.secrets.Logins, Login{at, name, scheme + secret, append(spellings, secret)})
	}
}

func (r *reader) bearer(at Place, token string) { r.header(at, "Authorization", "Bearer ", token) }

// basic takes the user for the secret if there is no password, as when it is a token.
func (r *reader) basic(at Place, user, password string) {
	if secret := cmp.Or(password, user); secret != "" {
		r.header(at, "Authorization", "Basic ", base64.StdEncoding.EncodeToString([]byte(user+":"+password)), secret)
	}
}

// pair takes "user:password", which may be in base64.
func (r *reader) pair(at Place, pair string) {
	if decoded, err := base64.StdEncoding.DecodeString(pair); err == nil && strings.Contains(string(decoded), ":") {
		pair = string(decoded)
	}
	user, password, _ := strings.Cut(pair, ":")
	r.basic(at, user, password)
}

// proxy sets the user's proxy for both schemes.
func (r *reader) proxy(address string) {
	if address == "" || text.Among("false null", address) {
		return
	}
	r.secrets.Proxy.HTTP, r.secrets.Proxy.HTTPS = withScheme(address), withScheme(address)
}

func withScheme(proxy string) string {
	if proxy == "" || strings.Contains(proxy, "://") {
		return proxy
	}
	return "http://" + proxy
}

// authority adds a file of certificates, or their text.
func (r *reader) authority(file string) bool {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		file = r.Home + "/" + rest
	}
	ok := strings.HasPrefix(file, "-----BEGIN CERTIFICATE") || fspath.Beyond(r.Writable, file)
	if ok && !slices.Contains(r.Authorities, file) {
		r.Authorities = append(r.Authorities, file)
	}
	return ok
}

// readNetrc finds the logins of the mirrors that have no other. pip, uv and Go look there.
func (r *reader) readNetrc() {
	needy := slices.DeleteFunc(slices.Clone(r.Mirrors), func(m Registry) bool {
		return m.Kind != PyPI && m.Kind != FindLinks && m.Kind != GoProxy || r.secrets.Login(m.URL("")) != nil
	})
	if len(needy) == 0 {
		return
	}
	text, _ := r.load(r.netrc())
	var words []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	machines, machine := map[string]map[string]string{}, map[string]string{}
	for ; len(words) > 1 && words[0] != "default"; words = words[2:] {
		if words[0] == "machine" {
			machine = map[string]string{}
			machines[strings.ToLower(words[1])] = machine
		}
		machine[words[0]] = strings.Trim(words[1], `"`)
	}
	for _, m := range needy {
		if machine = machines[m.Host+":"+m.Port]; machine == nil {
			machine = machines[m.Host]
		}
		r.basic(m.root(), machine["login"], machine["password"])
	}
}
