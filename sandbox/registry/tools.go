package registry

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"agy-auto/internal/text"
)

// readVariables hands each tool's variables to the reader of its file, under the names that they would have there.
func (r *reader) readVariables() {
	var npm, yarn, pip, uv, poetry, cargo, plain document
	for _, entry := range r.src.Env {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" {
			continue
		}
		lower := strings.ToLower(name)
		set := func(d *document, key ...string) { d.settings = append(d.settings, setting{key, value}) }
		tool, rest, _ := strings.Cut(lower, "_")
		dashed := strings.ReplaceAll(rest, "_", "-")
		section, last := dashed[:max(0, strings.LastIndexByte(dashed, '-'))], dashed[strings.LastIndexByte(dashed, '-')+1:]
		switch set(&plain, name); {
		case strings.HasPrefix(lower, "npm_config_"):
			set(&npm, strings.Replace(name[len("npm_config_"):], "s_proxy", "s-proxy", 1))
		case text.Among("YARN_REGISTRY BUN_CONFIG_REGISTRY COREPACK_NPM_REGISTRY", name):
			r.mirror(NPM, value)
		case tool == "yarn":
			set(&yarn, strings.ReplaceAll(rest, "_", ""))
		case tool == "pip":
			set(&pip, dashed)
		case tool == "uv":
			set(&uv, dashed)
		case strings.HasPrefix(lower, "poetry_repositories_"):
			set(&poetry, "repositories", strings.TrimPrefix(section, "repositories-"), last)
		case strings.HasPrefix(lower, "cargo_registries_"):
			set(&cargo, "registries", strings.TrimPrefix(section, "registries-"), last)
		case text.Among("CARGO_HTTP_PROXY CARGO_HTTP_CAINFO", name):
			set(&cargo, "http", last)
		case text.Among("SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE", name):
			r.authority(value)
		case name == "SSL_CERT_DIR":
			for _, dir := range filepath.SplitList(value) {
				r.authority(dir)
			}
		case name == "NODE_EXTRA_CA_CERTS" && r.authority(value):
			r.settings.NodeAuthorities = value
		case name == "MVNW_REPOURL":
			r.mirror(Maven, value)
		}
	}
	r.readNPM(&npm)
	r.readYarn(&yarn)
	r.readPip(&pip)
	r.readUV(&uv)
	r.readPoetry(&poetry)
	r.readCargo(&cargo)
	r.readGo(&plain)
	r.readBundler(&plain)
	for name, m := range r.named {
		if index, ok := strings.CutPrefix(name, "python "); ok {
			index = strings.ToUpper(strings.ReplaceAll(index, "-", "_"))
			for _, prefix := range []string{"UV_INDEX_", "POETRY_HTTP_BASIC_"} {
				r.basic(m.root(), r.src.getenv(prefix+index+"_USERNAME"), r.src.getenv(prefix+index+"_PASSWORD"))
			}
		}
	}
	own := &r.secrets.Proxy
	own.HTTP = cmp.Or(withScheme(r.src.getenv("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")), own.HTTP)
	own.HTTPS = cmp.Or(withScheme(r.src.getenv("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")), own.HTTPS)
	own.Except = cmp.Or(r.src.getenv("no_proxy", "NO_PROXY"), own.Except)
}

func (r *reader) readNPM(d *document) {
	for _, s := range d.settings {
		switch name := strings.ToLower(s.name()); {
		case name == "registry":
			r.name("npm", "", NPM, s.value)
		case strings.HasSuffix(name, ":registry"):
			r.mirror(NPM, s.value)
		case text.Among("proxy https-proxy https_proxy", name):
			r.proxy(s.value)
		case text.Among("noproxy no-proxy", name):
			r.secrets.Proxy.Except = s.value
		case text.Among("cafile ca ca[]", name):
			r.settings.ReplacesNodeAuthorities = true
			r.authority(strings.ReplaceAll(s.value, `\n`, "\n"))
		}
	}
	for _, s := range d.settings {
		prefix := s.name()[:strings.LastIndexByte(s.name(), ':')+1]
		name := strings.ToLower(s.name()[len(prefix):])
		at := r.defaultRegistry("npm", "npm_config_registry", "NPM_CONFIG_REGISTRY")
		if !text.Among("_authtoken _auth _password", name) {
			continue
		}
		if prefix != "" {
			at = r.scope(r.expand(strings.TrimSuffix(prefix, ":"), prefix))
		}
		switch name {
		case "_authtoken":
			r.bearer(at, s.value)
		case "_auth":
			r.pair(at, s.value)
		case "_password":
			password, _ := base64.StdEncoding.DecodeString(s.value) // What is not base64 fails with npm too.
			r.basic(at, d.get(prefix+"username"), string(password))
		}
	}
}

// defaultRegistry is the place for a login that names none. If the user has named no registry either,
// the login may be meant for one that a project names, and so is not sent to the public one.
func (r *reader) defaultRegistry(family string, variables ...string) Place {
	if at, ok := ParsePlace(r.src.getenv(variables...)); ok {
		return at
	}
	return r.named[label(family, "")].Place
}

// scope returns the place of an npm login, whose address has no scheme. It is sent in the clear only to a mirror
// that the user has named with http, or on this machine.
func (r *reader) scope(address string) Place {
	if full, ok := ParsePlace(address); ok {
		r.scopes = append(r.scopes, full)
		return full
	}
	plain, ok := ParsePlace("http:" + address)
	if !ok {
		return Place{}
	}
	at, _ := ParsePlace("https:" + address)
	isNamed := func(p Place) bool {
		variable, _ := ParsePlace(r.src.getenv("npm_config_registry", "NPM_CONFIG_REGISTRY"))
		return p.SameOrigin(variable) || slices.ContainsFunc(r.settings.Mirrors, func(m Registry) bool { return m.SameOrigin(p) })
	}
	if !isNamed(at) && (isNamed(plain) || plain.Loopback()) {
		at = plain
	}
	r.scopes = append(r.scopes, at)
	return at
}

// openScopes makes a registry of each place that has an npm login: teams name theirs in the project's .npmrc, and
// keep only the token at home. Above a registry that the user names, it is only where that one may keep its archives.
func (r *reader) openScopes() {
	for _, at := range r.scopes {
		kind := NPM
		isBelow := func(m Registry) bool { return m.Kind == NPM && at.Holds(m.Place) }
		if slices.ContainsFunc(slices.Concat(r.settings.Mirrors, Public), isBelow) {
			kind = Tarballs
		}
		if !slices.Contains(Public, Registry{NPM, at}) {
			r.mirror(kind, at.URL("").String())
		}
	}
}

func (r *reader) readYarn(d *document) {
	for i, s := range d.settings {
		d.settings[i].key[len(s.key)-1] = strings.ToLower(s.name())
	}
	r.name("yarn", "", NPM, d.get("npmregistryserver"))
	for _, s := range d.settings {
		at := func() Place {
			if len(s.key) == 3 && s.key[0] == "npmRegistries" {
				return r.scope(s.key[1])
			}
			if len(s.key) == 1 {
				return r.defaultRegistry("yarn", "YARN_NPM_REGISTRY_SERVER")
			}
			own, _ := ParsePlace(d.beside(s, "npmregistryserver"))
			return own
		}
		switch s.name() {
		case "npmregistryserver":
			r.mirror(NPM, s.value)
		case "npmauthtoken":
			r.bearer(at(), s.value)
		case "npmauthident":
			r.pair(at(), s.value)
		case "httpproxy", "httpsproxy":
			r.proxy(s.value)
		case "cafilepath", "httpscafilepath":
			r.authority(s.value)
		}
	}
}

func (r *reader) readBun(d *document) {
	secret := func(value string) string {
		if name, ok := strings.CutPrefix(value, "$"); ok {
			return r.variable(name, true)
		}
		return value
	}
	for _, s := range d.settings {
		if len(s.key) < 2 || s.key[0] != "install" {
			continue
		}
		if s.key[1] == "cafile" {
			r.authority(s.value)
		} else if text.Among("registry scopes", s.key[1]) {
			if m, ok := r.mirror(NPM, s.value); ok && s.name() == "url" {
				r.basic(m.Place, secret(d.beside(s, "username")), secret(d.beside(s, "password")))
				r.bearer(m.Place, secret(d.beside(s, "token")))
			}
		}
	}
}

func (r *reader) readPip(d *document) {
	for _, s := range d.settings {
		switch strings.ReplaceAll(strings.ToLower(s.name()), "_", "-") {
		case "index-url", "extra-index-url":
			r.mirrors(PyPI, s.value)
		case "find-links":
			r.mirrors(FindLinks, s.value)
		case "proxy":
			r.proxy(s.value)
		case "cert":
			r.authority(s.value)
		}
	}
}

func (r *reader) readUV(d *document) {
	r.readPip(d)
	for _, s := range d.settings {
		if s.key[0] == "index" && s.name() == "url" {
			r.name("python", d.beside(s, "name"), PyPI, s.value)
		} else if text.Among("index default-index", s.name()) {
			for entry := range strings.FieldsSeq(s.value) {
				name, address, ok := strings.Cut(entry, "=")
				if !ok || strings.Contains(name, "/") {
					name, address = "", entry
				}
				r.name("python", name, PyPI, address)
			}
		}
	}
}

// readPoetry takes a login only for a repository that the user has named too: a project can give any URL that name.
func (r *reader) readPoetry(d *document) {
	for _, s := range d.settings {
		switch {
		case len(s.key) != 3:
		case s.key[0] == "repositories" && s.name() == "url":
			r.name("python", s.key[1], PyPI, s.value)
		case s.key[0] == "http-basic" && s.name() == "password":
			r.basic(r.named[label("python", s.key[1])].root(), d.beside(s, "username"), s.value)
		case s.key[0] == "certificates" && s.name() == "cert":
			r.authority(s.value)
		}
	}
}

func (r *reader) readGo(d *document) {
	r.mirrors(GoProxy, d.get("GOPROXY"))
	if database := strings.Fields(d.get("GOSUMDB")); len(database) > 1 {
		r.mirror(GoSumDB, database[1])
	} else if len(database) == 1 && database[0] != "off" {
		host, _, _ := strings.Cut(database[0], "+")
		r.mirror(GoSumDB, "https://"+host)
	}
	patterns := d.get("GOPRIVATE") + "," + d.get("GONOSUMDB")
	r.settings.PrivateModules = append(r.settings.PrivateModules, strings.FieldsFunc(patterns, func(c rune) bool { return c == ',' })...)
}

func (r *reader) readCargo(d *document) {
	for _, s := range d.settings {
		index, sparse := strings.CutPrefix(s.value, "sparse+")
		if sparse && len(s.key) == 3 && text.Among("index registry", s.name()) {
			r.name("cargo", s.key[1], CargoIndex, index)
		}
	}
	for _, s := range d.settings {
		if len(s.key) == 3 && s.key[0] == "registries" && s.name() == "token" {
			index := r.named[label("cargo", s.key[1])]
			r.header(index.Place, "Authorization", "", s.value, strings.TrimPrefix(s.value, "Bearer "))
		}
	}
	r.proxy(d.get("http", "proxy"))
	r.authority(d.get("http", "cainfo"))
}

func (r *reader) readMaven(d *document) {
	for _, s := range d.settings {
		// Maven's own settings block plain HTTP with a mirror at 0.0.0.0.
		if s.name() == "url" && d.beside(s, "blocked") != "true" {
			r.name("maven", d.beside(s, "id"), Maven, s.value)
		}
	}
	for _, s := range d.settings {
		switch {
		case s.key[0] == "servers" && len(s.key) > 4:
			at := r.named[label("maven", d.get(append(slices.Clone(s.key[:4]), "id")...))].Place
			if s.name() == "password" {
				r.basic(at, d.beside(s, "username"), s.value)
			} else if s.name() == "value" && slices.Contains(s.key, "httpHeaders") {
				r.header(at, d.beside(s, "name"), "", s.value, strings.TrimPrefix(s.value, "Bearer "))
			}
		case s.key[0] == "proxies" && s.name() == "host" && d.beside(s, "active") != "false":
			r.javaProxy(s.value, d.beside(s, "port"), d.beside(s, "username"), d.beside(s, "password"),
				d.beside(s, "nonProxyHosts"))
		}
	}
}

func (r *reader) javaProxy(host, port, user, password, except string) {
	address := url.URL{Scheme: "http", Host: host + ":" + cmp.Or(port, "8080")}
	if user != "" {
		address.User = url.UserPassword(user, password)
	}
	r.proxy(address.String())
	r.secrets.Proxy.Except = strings.ReplaceAll(except, "|", ",")
}

// readGradle takes the URLs of repositories, and for corpUrl the login in corpUser and corpPassword.
func (r *reader) readGradle(d *document) {
	for _, s := range d.settings {
		if prefix, ok := strings.CutSuffix(s.name(), "proxyHost"); ok {
			r.javaProxy(s.value, d.get(prefix+"proxyPort"), d.get(prefix+"proxyUser"), d.get(prefix+"proxyPassword"),
				d.get(prefix+"nonProxyHosts"))
		}
		stem, isURL := strings.CutSuffix(strings.ToLower(s.name()), "url")
		if !isURL || !isRepository(s) {
			continue
		}
		m, _ := r.mirror(Maven, s.value)
		find := func(endings string) string {
			i := slices.IndexFunc(d.settings, func(other setting) bool {
				ending, ok := strings.CutPrefix(strings.ToLower(other.name()), stem)
				return ok && text.Among(endings, ending)
			})
			if i < 0 {
				return ""
			}
			return d.settings[i].value
		}
		r.basic(m.Place, find("user username"), find("password token"))
	}
}

func (r *reader) readGem(d *document) {
	for _, s := range d.settings {
		switch strings.TrimPrefix(s.name(), ":") {
		case "sources":
			r.mirror(RubyGems, s.value)
		case "http_proxy":
			r.proxy(s.value)
		case "ssl_ca_cert":
			r.authority(s.value)
		}
	}
}

func (r *reader) readBundler(d *document) {
	for _, s := range d.settings {
		if strings.HasPrefix(s.name(), "BUNDLE_MIRROR__") {
			r.mirror(RubyGems, s.value)
		}
	}
	r.authority(d.get("BUNDLE_SSL_CA_CERT"))
	for _, s := range d.settings {
		address, isHost := bundlerHost(s.name())
		at, ok := ParsePlace(address)
		if !isHost || !ok {
			continue
		}
		if i := slices.IndexFunc(r.settings.Mirrors, func(m Registry) bool { return m.Kind == RubyGems && m.Host == at.Host }); i >= 0 {
			at = r.settings.Mirrors[i].Place
		}
		r.mirror(RubyGems, at.URL("").String())
		r.pair(at, s.value)
	}
}
