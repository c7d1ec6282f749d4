// Package setup gets a home folder from empty to answering: it finds a model, and
// connects a first channel.
package setup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/localmodel"
)

// A Console is how set-up talks to a person.
type Console interface {
	// Write shows text.
	Write([]byte) (int, error)
	// Ask returns an answer without the blanks around it, [io.EOF] if none comes, or
	// [ErrInterrupted]. If ctx ends first, the console can still be asked again.
	Ask(ctx context.Context, question string, hidden bool) (string, error)
	// Progress shows a download until done is called.
	Progress(label string) (update localmodel.Progress, done func())
}

// A Setup works on one home folder.
type Setup struct {
	// Config is updated with the model that is found.
	Config  *config.Config
	Local   *localmodel.Server
	HTTP    *http.Client
	Console Console
	ChatGPT *chatgpt.Account
	// Try sends a model one tiny request, under a config that need not be saved.
	Try func(ctx context.Context, c *config.Config, ref string) error
	// OpenBrowser shows an address if this machine has a desktop.
	OpenBrowser func(address string)
	// Interactive allows questions.
	Interactive bool
	// Terminal says that a person answers them, and not a pipe.
	Terminal bool
	// Consent agrees beforehand to installing Ollama and downloading a model.
	Consent bool
	// Save writes a model that is found to chela.json.
	Save bool
}

func (s *Setup) say(format string, args ...any) { fmt.Fprintf(s.Console, format+"\n", args...) }

// Model returns the default agent's model, or "".
func (s *Setup) Model() string { return s.Config.AgentList()[0].Model.Primary }

// UseModel makes sure that there is a model to answer with: the one wanted, else the
// config's, else one that it finds, else one that the person chooses. With a model in
// the config it makes no request.
func (s *Setup) UseModel(ctx context.Context, wanted string) error {
	if wanted == "" {
		wanted = s.Model()
	}
	if wanted != "" {
		return s.prepare(ctx, s.Config.Agents.Defaults.Models.Resolve(wanted))
	}
	f, err := s.findModel(ctx)
	if err != nil {
		return err
	}
	s.say("Using %s, %s.", f.ref(), f.source)
	s.Config.Agents.Defaults.Model.Primary = f.ref()
	var changes []config.Change
	if f.baseURL != "" {
		p := s.Config.Models.Providers[f.provider]
		p.BaseURL = f.baseURL
		s.Config.Models.Put(f.provider, p)
		changes = append(changes, config.SetString(f.baseURL, "models", "providers", f.provider, "baseUrl"))
	}
	if !s.Save {
		return nil
	}
	return s.SaveModel(f.ref(), changes...)
}

// findModel looks for a model, and asks a person if there is none. Consent and a pipe can
// only agree to a local one.
func (s *Setup) findModel(ctx context.Context) (finding, error) {
	if f, ok := discover(ctx, s.Config, s.HTTP); ok {
		return f, nil
	}
	if s.Interactive && s.Terminal && !s.Consent {
		return s.chooseModel(ctx)
	}
	f, err := s.runLocally(ctx)
	switch {
	case errors.Is(err, errDeclined), errors.Is(err, errEndOfInput), errors.Is(err, localmodel.ErrNotInstalled):
		return f, s.noModel()
	case err != nil && !s.Consent && !errors.Is(err, ErrInterrupted):
		// A local model was only Chela's offer, so the other ways are named too.
		return f, fmt.Errorf("%w\nA local model did not work: %w", s.noModel(), err)
	}
	return f, err
}

// SaveModel makes a model the default in chela.json, with other changes.
func (s *Setup) SaveModel(ref string, with ...config.Change) error {
	if err := config.Edit(s.Config.Home, append(with, config.SetString(ref, "agents", "defaults", "model", "primary"))...); err != nil {
		return fmt.Errorf("save the model: %w", err)
	}
	s.Config.Agents.Defaults.Model.Primary = ref
	s.say("Saved the model in %s.", s.file(config.FileName))
	return nil
}

// prepare downloads a named model if it is the child's and is missing.
func (s *Setup) prepare(ctx context.Context, ref string) error {
	name, id, _ := strings.Cut(ref, "/")
	if name != localmodel.Provider || id == "" || s.Config.Models.Providers[name].BaseURL != "" {
		return nil
	}
	err := s.provideLocal(ctx, id)
	if errors.Is(err, errDeclined) || errors.Is(err, errEndOfInput) {
		return fmt.Errorf("%s is not set up on this machine; run `chela onboard --model %[1]s`", ref)
	}
	return err
}

func (s *Setup) file(name string) string { return filepath.Join(s.Config.Home, name) }

func (s *Setup) noModel() error {
	var keys []string
	for _, v := range provider.Vendors() {
		keys = append(keys, v.KeyVar)
	}
	return fmt.Errorf(`no model was found. Do one of these:
  - run %s on a terminal, to paste a key, sign in with ChatGPT or download a model
  - set a key in the environment or in %s: %s
  - start Ollama, llama.cpp or LM Studio with a model that can call tools
  - run %s to use a ChatGPT Plus or Pro plan
  - run %s to download %s and run it on this machine
  - set agents.defaults.model to "provider/model" in %s`,
		"`chela onboard`", s.file(config.EnvName), strings.Join(keys, ", "), "`"+chatgpt.LoginCommand+"`",
		"`chela onboard --yes`", s.Config.LocalModel.Model, s.file(config.FileName))
}
