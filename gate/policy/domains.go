package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// AllowsHost reports whether [fast_allow] allowed_domains names a host. An entry
// covers that host alone, "*.example.com" the hosts below it, and a port, if given, only that port.
func (p *Policy) AllowsHost(host, port string) bool {
	return host != "" && slices.ContainsFunc(p.FastAllow.AllowedDomains, func(entry string) bool {
		entry = strings.TrimSuffix(entry, ":"+port)
		parent, wild := strings.CutPrefix(entry, "*")
		return host == entry || wild && strings.HasSuffix(host, parent)
	})
}

func cleanDomain(written string) (string, error) {
	entry := strings.ToLower(written)
	if host := strings.TrimPrefix(entry, "*."); strings.ContainsAny(host, "/@ *") {
		if address, err := url.Parse(entry); err == nil && address.Host != "" {
			return "", fmt.Errorf("holds a URL, which is not a host name; %q allows all of that host", address.Host)
		}
		return "", fmt.Errorf("holds %q, which is not a host name such as example.com or *.example.com", written)
	}
	switch {
	case entry[0] == '.':
		return "", respell(written, "the hosts below a domain take a wildcard", "*"+entry)
	case strings.ContainsAny(entry, `,;|^$\{}()?`):
		return "", &noMatchError{written, "each entry is one host, and *. the only wildcard", "an entry for each"}
	case strings.ContainsFunc(entry, func(r rune) bool { return r > unicode.MaxASCII }):
		return "", &noMatchError{written, "hosts are compared in ASCII", "its Punycode name, which starts with xn--"}
	}
	return strings.TrimSuffix(entry, "."), nil
}
