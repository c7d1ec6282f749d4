// Package provider turns the name of a model into a model.
package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/openai"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/suggest"
	"github.com/chela-agent/chela/internal/turn"
)

// A Provider is a service that serves models.
type Provider struct {
	API     string
	BaseURL string
	Key     string
	// KeyVar names the variable that holds the key, if the service needs one.
	KeyVar string
	Header http.Header
	Models map[string]llm.Info
}

var protocols = map[string]func(*wire.Endpoint) llm.Model{openai.API: openai.New}

var presets = map[string]Provider{
	"openai":   {BaseURL: "https://api.openai.com/v1", KeyVar: "OPENAI_API_KEY"},
	"ollama":   {BaseURL: "http://127.0.0.1:11434/v1"},
	"llamacpp": {BaseURL: "http://127.0.0.1:8080/v1"},
	"lmstudio": {BaseURL: "http://127.0.0.1:1234/v1"},
}

// A Registry knows the configured providers and the built-in ones.
type Registry struct {
	Providers map[string]Provider
	Getenv    func(string) string
	HTTP      *http.Client
	// Meter wraps every single model, beneath retries and failover, so that it sees
	// each call. An error of its own ends the call: it is never retried.
	Meter func(llm.Model) llm.Model
}

// A Vendor is a built-in provider that needs a key.
type Vendor struct{ Name, KeyVar, DefaultModel string }

// Vendors lists the built-in providers that need a key, in order of preference.
func Vendors() []Vendor { return []Vendor{{"openai", "OPENAI_API_KEY", "gpt-5-mini"}} }

// KeyVars names the variables in which built-in providers look for keys.
func KeyVars() (names []string) {
	for _, p := range presets {
		if p.KeyVar != "" {
			names = append(names, p.KeyVar)
		}
	}
	return names
}

// Model returns the model named "provider/model". It retries what may pass.
func (r *Registry) Model(ref string) (llm.Model, error) {
	name, id, _ := strings.Cut(ref, "/")
	if id == "" {
		return nil, turn.Notice(fmt.Sprintf(`The model %q has no provider. Write it as "provider/model".`, ref))
	}
	p, preset := r.Providers[name], presets[name]
	e := &wire.Endpoint{
		BaseURL: strings.TrimRight(cmp.Or(p.BaseURL, preset.BaseURL), "/"),
		Key:     cmp.Or(p.Key, r.Getenv(preset.KeyVar)),
		Header:  p.Header, HTTP: r.HTTP,
		Timeouts: wire.Timeouts{FirstByte: 5 * time.Minute, Idle: 5 * time.Minute, Total: 30 * time.Minute},
		Model: llm.Info{
			Author: llm.Author{API: cmp.Or(p.API, preset.API, openai.API), Provider: name, Model: id},
			Window: cmp.Or(p.Models[id].Window, 128_000), MaxTokens: cmp.Or(p.Models[id].MaxTokens, 8192),
		},
	}
	if e.BaseURL == "" {
		known := slices.AppendSeq(slices.Sorted(maps.Keys(r.Providers)), slices.Values(slices.Sorted(maps.Keys(presets))))
		return nil, turn.Notice(fmt.Sprintf("The provider %q is unknown. Set models.providers.%[1]s.baseUrl, or %s", name, suggest.Choice(name, known)))
	}
	if e.Key == "" && preset.KeyVar != "" && p.BaseURL == "" {
		return nil, turn.Notice(fmt.Sprintf("The provider %s needs a key. Set %s or models.providers.%[1]s.apiKey.", name, preset.KeyVar))
	}
	return retrying{r.Meter(protocols[e.Model.API](e))}, nil
}
