package worker

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"agy-auto/conformance/fixtures"
	"agy-auto/conformance/scripted"
	"agy-auto/conformance/userpolicy"
)

func (s *session) modelWasAsked(args []string) (bool, string, error) {
	if s.model == nil {
		return false, "", errors.New("no classifier has been started")
	}
	want, err := strconv.Atoi(args[0])
	asked := s.model.Asked()
	return asked == want, fmt.Sprintf("the model was asked %d times", asked), err
}

func (s *session) modelWasShown(args []string) (bool, string, error) {
	if s.model == nil || len(s.model.Requests()) == 0 {
		return false, "", failf("the model has been asked nothing")
	}
	requests := s.model.Requests()
	holds, err := matches(args[0], requests...)
	return holds, "the last request was " + requests[len(requests)-1], err
}

func (s *session) layPolicy(texts []string) error {
	overlays, err := parseOverlays(texts)
	s.overlays = append(s.overlays, overlays...)
	return errors.Join(err, s.writePolicy())
}

func parseOverlays(texts []string) ([]userpolicy.Table, error) {
	overlays := make([]userpolicy.Table, len(texts))
	for i, text := range texts {
		if err := toml.Unmarshal([]byte(text), &overlays[i]); err != nil {
			return nil, fmt.Errorf("policy %q: %w", text, err)
		}
	}
	return overlays, nil
}

func (s *session) scriptModel(args []string) (err error) {
	var settings []string
	if s.model == nil {
		var model *scripted.Real
		if s.Model != "" {
			model = &scripted.Real{Handler: scripted.SocketProxy(s.ModelSocket()), API: s.ModelAPI, Model: s.Model}
		}
		if s.model, err = scripted.Start(model); err != nil {
			return err
		}
		// Time enough for a real model or a busy machine; a scenario of timeouts sets its own.
		settings = append(settings, "classifier.timeout_s = 25")
	}
	if err := s.model.Set(args...); err != nil {
		return err
	}
	return s.layPolicy(append(settings, s.model.Policy()...))
}

func (s *session) writePolicy() (err error) {
	if s.policy, s.overlaid, err = s.Policy.Compose(s.leftOut, s.overlays); err != nil {
		return err
	}
	return fixtures.WriteFile(s.inHome(fixtures.Policy), s.policy, 0o600)
}

// endWaivers puts back, before a call, the settings that were left out for earlier ones.
func (s *session) endWaivers() error {
	leftOut := s.waived.at(s.line)
	if len(leftOut) == len(s.leftOut) {
		return nil
	}
	s.leftOut = leftOut
	if text, _ := os.ReadFile(s.inHome(fixtures.Policy)); string(text) != s.policy {
		return s.writeManaged() // the scenario has made the user's file its own
	}
	return errors.Join(s.writePolicy(), s.writeManaged())
}

// citeOwn makes a reason cite the files under test, and not their copies in the home.
func (s *session) citeOwn(reason string) string {
	return s.Policy.CiteOwn(s.Managed.CiteOwn(reason, fixtures.Managed, s.managed), fixtures.Policy, s.policy)
}
