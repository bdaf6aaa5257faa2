package programs

import (
	"path"
	"strings"

	"agy-auto/gate/effect"
)

// reach reports a Fetch or a Send to the host in a URL, or in an address like user@host:path.
func (c *call) reach(address Word, how role) {
	kind := effect.Fetch
	if how == sends {
		kind = effect.Send
	}
	c.sh.Emit(effect.Effect{Kind: kind, Host: hostOf(address), Detail: c.name + " " + address.Text})
}

// hostOf is empty unless every parser would find the same host.
func hostOf(address Word) string {
	text := address.start()
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || strings.ContainsAny(scheme, "/?#@:") {
		rest = text
	}
	end := strings.IndexAny(rest, "/?#")
	if end < 0 && address.Unknown {
		return ""
	} else if end >= 0 {
		rest = rest[:end]
	}
	if strings.ContainsAny(rest, "\\{} \t\n") || strings.Count(rest, "@") > 1 {
		return ""
	}
	host := strings.ToLower(rest[strings.Index(rest, "@")+1:])
	if at := strings.LastIndex(host, ":"); at > strings.LastIndex(host, "]") && (at == len(host)-1 || strings.Trim(host[at+1:], digits) != "") {
		host = host[:at]
	}
	if strings.Trim(host, nameBytes+".-:[]") != "" || strings.LastIndex(host, "[") > 0 {
		return ""
	}
	return host
}

// request reports what asking for a URL does.
func request(c *call, url Word, how role) {
	scheme, rest, _ := url.cut(":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "file":
		// The rest may hold escapes or patterns, so the jail has the last word.
		c.run(url.Text)
		if !rest.Unknown {
			rest = literal(strings.TrimPrefix(rest.Text, "//localhost"))
		}
		if c.has("-T --upload-file") {
			c.touch(rest, writes)
		} else {
			c.touch(rest, reads)
		}
	case url.Unknown, strings.HasPrefix(rest.Text, "//") && !among("http https", scheme):
		// What the URL holds may be local data, and other protocols may write.
		c.reach(url, sends)
	default:
		c.reach(url, how)
	}
}

// requestKind tells a request that only asks from one that carries something.
func requestKind(c *call, methodFlags, headerFlags string) role {
	for _, method := range c.values(methodFlags) {
		if !method.is("GET HEAD") {
			return sends
		}
	}
	for _, header := range c.values(headerFlags) {
		name, _, _ := strings.Cut(strings.ToLower(header.Text), ":")
		if header.Unknown || !among("accept accept-encoding content-type cache-control x-github-api-version", name) {
			return sends
		}
	}
	if c.hasRole(sends) || !c.understood() {
		return sends
	}
	return fetches
}

// download is the file that a URL is saved as when no name is given.
func download(url Word) Word {
	name, _, _ := strings.Cut(url.Text, "?")
	if url.Unknown {
		return url.after(len(url.Prefix))
	}
	return literal(path.Base(name))
}

// saves reports a file whose new contents cannot be told; "-" is standard output.
func (c *call) saves(file Word) {
	if !file.is("-") {
		c.touch(file, writes)
		c.sh.Wrote(c.at(file), nil)
	}
}

func curl(c *call) Stream {
	how := requestKind(c, "-X --request", "-H --header")
	if c.has("-n --netrc --netrc-optional") {
		c.touch(c.home(".netrc"), reads)
	}
	for _, cookie := range c.values("-b --cookie") {
		if !strings.Contains(cookie.start(), "=") {
			c.touch(cookie, reads)
		}
	}
	for _, format := range c.values("-w --write-out") {
		if strings.Contains(format.Text, "%output{") {
			c.run(format.Text)
		}
	}
	files := c.values("-o --output")
	for _, url := range append(c.values("--url"), c.operands...) {
		request(c, url, how)
		if c.has("-O --remote-name --remote-name-all") {
			files = append(files, download(url))
		}
	}
	dir, moved := c.value("--output-dir")
	for _, file := range files {
		if strings.Contains(file.Text, "#") {
			c.run(file.Text)
		}
		if moved {
			file = under(dir, file)
		}
		c.saves(file)
	}
	return nil
}

func wget(c *call) Stream {
	how := requestKind(c, "--method", "--header")
	if dir, ok := c.value("-P --directory-prefix"); ok && !c.has("-O --output-document") {
		c.moveTo(dir)
	}
	file, named := c.value("-O --output-document")
	for _, url := range c.operands {
		request(c, url, how)
		if !named && !c.has("--spider") {
			c.saves(download(url))
		}
	}
	if named {
		c.saves(file)
	}
	return nil
}
