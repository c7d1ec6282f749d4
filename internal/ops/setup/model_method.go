package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and the result of [ModelMethod].
type (
	// A ModelTrial keeps the provider's address and key unless it gives others. A new address
	// never gets the old key.
	ModelTrial struct {
		Provider string `json:"provider"`
		Model    string `json:"model"`
		BaseURL  string `json:"baseUrl,omitzero"`
		APIKey   string `json:"apiKey,omitzero"`
	}
	// A ModelAnswer says how long the model's test took.
	ModelAnswer struct {
		Model  string `json:"model"`
		Millis int64  `json:"millis"`
	}
)

// ModelMethod makes a model the default agent's.
var ModelMethod = rpc.Method[ModelTrial, ModelAnswer]{Name: "setup.model", Summary: "Test a model, and save it only if it answers"}

const modelTimeout = 2 * time.Minute

func (m methods) chooseModel(ctx context.Context, caller rpc.Caller, p ModelTrial) (ModelAnswer, error) {
	if p.Provider == "" || p.Model == "" {
		return ModelAnswer{}, turn.Notice("Give a provider and a model.")
	}
	ref := p.Provider + "/" + p.Model
	changes, trial, err := m.planModel(p, ref)
	began := time.Now()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, modelTimeout)
		defer cancel()
		err = config.TryModel(ctx, trial, ref)
	}
	if err != nil {
		return ModelAnswer{}, turn.Notice(fmt.Sprintf("%s does not work, so nothing was changed. %s", ref, m.without(err, p.APIKey)))
	}
	answer := ModelAnswer{ref, time.Since(began).Milliseconds()}
	_, err = m.editor.Change(caller, changes...)
	return answer, err
}

func (m methods) planModel(p ModelTrial, ref string) (changes []config.Change, trial *config.Config, err error) {
	now, err := m.editor.Trial()
	if err != nil {
		return nil, nil, err
	}
	at := func(key string) []string { return []string{"models", "providers", p.Provider, key} }
	moved := p.BaseURL != "" && strings.TrimRight(p.BaseURL, "/") != strings.TrimRight(now.Models.Providers[p.Provider].BaseURL, "/")
	if moved {
		changes = append(m.editor.Unsetting(at("apiKey"), at("apiKeys"), at("headers")), config.SetString(p.BaseURL, at("baseUrl")...))
	}
	if p.APIKey != "" {
		changes = append(changes, config.SetString(p.APIKey, at("apiKey")...))
	}
	changes = append(changes, config.SetString(ref, now.ModelPath(now.AgentList()[0].ID)...))
	if trial, err = m.editor.Trial(changes...); err != nil || !moved {
		return changes, trial, err
	}
	left := trial.Models.Providers[p.Provider]
	fromVariable := p.APIKey == "" && slices.ContainsFunc(provider.Vendors(), func(v provider.Vendor) bool {
		return v.Name == p.Provider && cmp.Or(now.Vars.Get(v.KeyVar), now.Vars.Get(v.KeyVar+"S")) != ""
	})
	if fromVariable || string(left.APIKey) != p.APIKey || len(left.APIKeys)+len(left.Headers) > 0 {
		return nil, nil, errors.New("the new address would get a key that a variable or an included file holds; remove it there first")
	}
	return changes, trial, nil
}
