package worker

import (
	"errors"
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
