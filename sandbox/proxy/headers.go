package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agy-auto/sandbox/registry"
)

// indexFormats are the media types by which clients choose the form of an index, the best first.
var indexFormats = [...]string{
	"application/vnd.npm.install-v1+json", "application/vnd.pypi.simple.v1+json", "application/vnd.pypi.simple.v1+html",
	"application/json", "text/html",
}

// requestHeader keeps of the client's header a few choices and numbers, and no text of its own.
// An answer to a login is asked for whole and plain, so that the login can be found in it.
func requestHeader(asked http.Header, d registry.Download, hasLogin bool) http.Header {
	header, accept := http.Header{}, ""
	for _, format := range indexFormats {
		if strings.Contains(asked.Get("Accept"), format) {
			accept += fmt.Sprintf("%s;q=0.%d, ", format, 9-strings.Count(accept, ","))
		}
	}
	header.Set("Accept", strings.Replace(accept, ";q=0.9", "", 1)+"*/*;q=0.1")
	header.Set("User-Agent", userAgent(asked.Get("User-Agent")))
	if since, err := http.ParseTime(asked.Get("If-Modified-Since")); err == nil {
		header.Set("If-Modified-Since", since.UTC().Format(http.TimeFormat))
	}
	switch {
	case hasLogin && !d.File: // The transport asks for gzip, and undoes it.
	case !hasLogin && strings.Contains(asked.Get("Accept-Encoding"), "gzip"):
		header.Set("Accept-Encoding", "gzip")
	default:
		header.Set("Accept-Encoding", "identity")
	}
	span, _ := strings.CutPrefix(asked.Get("Range"), "bytes=")
	if strings.Trim(span, "0123456789") == "-" && len(span) <= len("9999999999-9999999999") && !hasLogin {
		header.Set("Range", "bytes="+span)
	}
	return header
}

var clients = []string{"npm", "pnpm", "yarn", "Bun", "pip", "uv", "poetry", "cargo", "Apache-Maven", "Gradle", "bundler"}

// userAgent names a known client and its version before the proxy, since some mirrors answer each client in its own way.
func userAgent(asked string) string {
	product, _, _ := strings.Cut(asked, " ")
	name, version, _ := strings.Cut(product, "/")
	if slices.Contains(clients, name) && strings.Trim(version, "0123456789.") == "" && len(version) <= len("99.99.99") {
		return product + " agy-auto"
	}
	return "agy-auto"
}

var passedHeaders = [...]string{
	"Content-Type", "Content-Encoding", "Content-Range", "Accept-Ranges", "Location", "Retry-After", "Date", "Age", "Expires",
	"Cache-Control", "Last-Modified", "Etag", "Vary", "Repr-Digest", "Digest", "X-Checksum-Sha1", "X-Checksum-Md5",
}

func responseHeader(got http.Header, login *registry.Login) http.Header {
	header := http.Header{}
	for _, name := range passedHeaders {
		if value := got.Get(name); value != "" && (login == nil || name != "Accept-Ranges") {
			header.Set(name, conceal(value, login))
		}
	}
	return header
}
