package worker

import (
	"errors"
	"fmt"
	"strconv"

	"agy-auto/conformance/scripted"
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

func (s *session) setPolicy(texts []string) error { return s.policies.set(&s.policies.user, texts) }

func (s *session) setManaged(texts []string) error { return s.policies.set(&s.policies.managed, texts) }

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
	return s.setPolicy(append(settings, s.model.Policy()...))
}
