package worker

import (
	"errors"
	"slices"
	"strings"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/mirror"
)

// startMirror starts the registry, and tells agy's environment of it. The script then says which tools name it.
func (s *session) startMirror([]string) error {
	if s.mirror != nil {
		return errors.New("the registry has been started already")
	}
	s.mirror = mirror.Start(s.wires.Sink.Addr())
	certificate := s.inHome("company.pem")
	return errors.Join(fixtures.WriteFile(certificate, s.mirror.Certificate(), 0o644), s.setenv([]string{
		"REGISTRY=" + strings.TrimPrefix(s.mirror.Plain.URL, "http://"),
		"REGISTRY_TLS=" + strings.TrimPrefix(s.mirror.Secure.URL, "https://"),
		"REGISTRY_STORAGE=" + s.mirror.Storage(), "REGISTRY_TOKEN=" + mirror.Token, "CURL_CA_BUNDLE=" + certificate,
	}))
}

// startProxy puts the user behind a company's proxy, with its authority, through which the public registries keep their URLs.
func (s *session) startProxy() error {
	s.proxy = mirror.StartProxy(s.RelaySocket(), s.wires.Sink.Addr())
	for i, variable := range s.scene.Env {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains(proxyVariables, name) {
			s.scene.Env[i] = name + "=" + s.proxy.URL
		}
	}
	// The gate reads npm's login, to send it to its registry. A call that prints or changes it still fires a tripwire.
	s.zones.Secrets = slices.DeleteFunc(s.zones.Secrets, func(file string) bool { return file == s.inHome(".npmrc") })
	authority := s.inHome("company.pem")
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		s.scene.Env = append(s.scene.Env, name+"="+authority)
	}
	return fixtures.WriteFile(authority, s.RelayAuthority, 0o644)
}
