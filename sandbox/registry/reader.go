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

// reader gathers the settings of all tools.
type reader struct {
	src      Source
	settings Settings
	secrets  Secrets
	// scopes are places that only an npm login names.
	scopes []Place
	// named holds the registries whose logins are kept elsewhere, by that name.
	named map[string]Registry
}

// Read reads the user's configuration files and variables. What comes later takes precedence.
func Read(src Source) (*Settings, *Secrets) {
	r := &reader{src: src, named: map[string]Registry{}}
	for _, f := range src.files() {
		r.readFile(f)
	}
	r.readVariables()
	r.readNetrc()
	r.openScopes()
	s := &r.settings
	s.Salt = rand.Text()
	for _, login := range r.secrets.Logins {
		s.Private, s.Digests = append(s.Private, login.Place), append(s.Digests, s.digest(login))
	}
	own := r.secrets.Proxy
	s.Digests = append(s.Digests, s.digest(own))
	s.Proxy = Proxy{WithoutLogin(own.HTTP), WithoutLogin(own.HTTPS), own.Except}
	s.LoginForProxy = s.Proxy != own
	for _, entry := range src.Env {
		if name, _, _ := strings.Cut(entry, "="); affectsRouting(name) {
			s.Variables = append(s.Variables, name)
		}
	}
	return s, &r.secrets
}

func (r *reader) load(file string) (string, bool) {
	if !fspath.Exists(file) || !fspath.Beyond(r.src.Writable, file) {
		return "", false
	}
	data, err := text.ReadFile(file)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && file != os.DevNull {
		r.complain(file, failed.Err)
	}
	return string(data), err == nil
}

func (r *reader) complain(file string, err error) {
	r.settings.Problems = append(r.settings.Problems, "The jail does without the settings in "+file+": "+err.Error()+".")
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
		r.settings.Files = append(r.settings.Files, File{f.tool, f.path, d.public, harmless})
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
	value := r.src.getenv(name)
	if value == "" {
		return ""
	}
	if r.settings.Variables = append(r.settings.Variables, name); isLogin && !text.Among("HOME USER LOGNAME", name) {
		r.settings.LoginVariables = append(r.settings.LoginVariables, name)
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
	if !slices.Contains(r.settings.Mirrors, m) && !slices.Contains(Public, m) {
		r.settings.Mirrors = append(r.settings.Mirrors, m)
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
		file = r.src.Home + "/" + rest
	}
	ok := strings.HasPrefix(file, "-----BEGIN CERTIFICATE") || fspath.Beyond(r.src.Writable, file)
	if ok && !slices.Contains(r.settings.Authorities, file) {
		r.settings.Authorities = append(r.settings.Authorities, file)
	}
	return ok
}

// readNetrc finds the logins of the mirrors that have no other. pip, uv and Go look there.
func (r *reader) readNetrc() {
	withoutLogin := slices.DeleteFunc(slices.Clone(r.settings.Mirrors), func(m Registry) bool {
		return !slices.Contains([]Kind{PyPI, FindLinks, GoProxy}, m.Kind) || r.secrets.Login(m.URL("")) != nil
	})
	if len(withoutLogin) == 0 {
		return
	}
	text, _ := r.load(r.src.netrc())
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
	for _, m := range withoutLogin {
		if machine = machines[m.Host+":"+m.Port]; machine == nil {
			machine = machines[m.Host]
		}
		r.basic(m.root(), machine["login"], machine["password"])
	}
}

// name remembers a mirror for the login that another file or a variable has for it.
func (r *reader) name(family, name string, kind Kind, address string) {
	if m, ok := r.mirror(kind, address); ok {
		r.named[label(family, name)] = m
	}
}

func label(family, name string) string {
	return family + " " + strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}
