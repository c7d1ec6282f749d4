// Package provider turns the names of models into a model that copes: with each
// one's quirks, with keys that fail, and with services that are down.
package provider

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/loopback"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/bedrock"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/provider/openai"
	"github.com/chela-agent/chela/internal/provider/responses"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// A Provider is a service that serves models. Zero fields take the values of the
// built-in provider of the same name.
type Provider struct {
	API        string
	BaseURL    string
	Keys       []string
	Header     http.Header
	APIVersion string
	Region     string
	// Local says that the service is on this machine, though its address is not loopback.
	Local    bool
	Timeouts wire.Timeouts
	Models   map[string]Settings
}

// Settings are what the owner says about one model. Zero fields are found out.
type Settings struct {
	Window, MaxTokens int
	Vision, Reasoning *bool
	Temperature       *float64
	// Priced says that the config has the model's price.
	Priced bool
	// ToolMarkup runs the calls that the model writes as text.
	ToolMarkup bool
	// Guided overrides [llm.Info.Guided].
	Guided *bool
}

// A Registry knows the configured providers and the built-in ones. Its exported
// fields do not change once it is in use. [Registry.Check] needs only the first three.
type Registry struct {
	Providers map[string]Provider
	Getenv    func(string) string
	// ChatGPT is the sign-in behind the provider of that name. It may be nil.
	ChatGPT *chatgpt.Account
	HTTP    *http.Client
	Log     *slog.Logger
	// Redact masks secrets, which include [Registry.Secrets].
	Redact func(string) string
	// Meter wraps every single model, beneath retries and failover, so that it sees
	// each call. An error of its own ends the call: it is never retried.
	Meter func(llm.Model) llm.Model
	// MaxPrice, if set, returns the price that Meter assumes for a model of OpenRouter's, or zero.
	MaxPrice func(model string) wire.MaxPrice
	// Own makes the models, by name, that speak no protocol.
	Own map[string]func(llm.Info) llm.Model

	health health
	models memo[string, *model]
	shrunk shrunkImages
	// signedInAt tells the sign-in to ChatGPT that was last seen, in Unix nanoseconds.
	signedInAt atomic.Int64
}

// Secrets lists every credential that the registry may use.
func (r *Registry) Secrets() []string {
	secrets := []string{r.Getenv("AWS_SECRET_ACCESS_KEY"), r.Getenv("AWS_SESSION_TOKEN")}
	for _, p := range presets {
		secrets = append(secrets, r.keysIn(p.keyVar)...)
	}
	for _, p := range r.Providers {
		secrets = append(secrets, p.Keys...)
	}
	return secrets
}

func (r *Registry) keysIn(variable string) (keys []string) {
	if variable == "" {
		return nil
	}
	for key := range strings.FieldsSeq(strings.ReplaceAll(r.Getenv(variable)+","+r.Getenv(variable+"S"), ",", " ")) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Check says what keeps the model named "provider/model" from being asked, if
// anything. It contacts no one.
func (r *Registry) Check(ref string) error {
	_, err := r.model(ref)
	return err
}

// Chain returns a model that answers with the first of refs that can, reasoning at
// the given level unless a request has its own. It leaves out those that fail
// [Registry.Check], and fails if that is all of them.
func (r *Registry) Chain(think llm.Level, refs ...string) (llm.Model, error) {
	c := &chain{registry: r, think: think}
	var problem error
	for _, ref := range refs {
		if m, err := r.model(ref); err != nil {
			r.Log.Warn("a model cannot be used", "model", ref, "error", err)
			problem = cmp.Or(problem, err)
		} else if !slices.Contains(c.models, m) {
			c.models = append(c.models, m)
		}
	}
	if len(c.models) == 0 {
		return nil, problem
	}
	return c, nil
}

func (r *Registry) model(ref string) (*model, error) {
	name, id, _ := strings.Cut(ref, "/")
	if id == "" {
		return nil, turn.Notice(fmt.Sprintf(`The model %q has no provider. Write it as "provider/model".`, ref))
	}
	p, preset, onPlan := r.Providers[name], presetNamed(name), r.usesPlan(name)
	if onPlan {
		// This is asked each time, because another process signs in and out.
		if err := r.checkSignIn(); err != nil {
			return nil, err
		}
		p.API, p.BaseURL, p.Keys = responses.API, r.ChatGPT.APIURL, nil
	}
	if m, ok := r.models.get(ref); ok {
		return m, nil
	}
	m := &model{registry: r, settings: p.Models[id], describe: preset.describe, endpoint: wire.Endpoint{
		Model:   llm.Info{Author: llm.Author{API: cmp.Or(p.API, preset.api, openai.API), Provider: name, Model: id}},
		BaseURL: strings.TrimRight(cmp.Or(p.BaseURL, preset.baseURL), "/"),
		Header:  p.Header, HTTP: r.HTTP, Redact: r.Redact, APIVersion: p.APIVersion,
		Quirks: preset.quirks, Temperature: p.Models[id].Temperature,
	}}
	m.keys = p.Keys
	if len(m.keys) == 0 {
		m.keys = r.keysIn(preset.keyVar)
	}
	e := &m.endpoint
	r.locate(m, p)
	switch {
	case e.BaseURL == "" && e.Model.API == openai.AzureAPI:
		return nil, turn.Notice(fmt.Sprintf("The provider %s needs the address of your resource. Set AZURE_OPENAI_ENDPOINT or models.providers.%[1]s.baseUrl.", name))
	case e.BaseURL == "":
		return nil, turn.Notice(fmt.Sprintf("The provider %q is unknown. Set models.providers.%[1]s.baseUrl, or %s", name, suggest.Choice(name, r.names())))
	case len(m.keys) == 0 && e.Sign == nil && preset.keyVar != "" && p.BaseURL == "":
		return nil, turn.Notice(fmt.Sprintf("The provider %s needs a key. Set %s or models.providers.%[1]s.apiKey.", name, preset.keyVar))
	case len(m.keys) == 0:
		m.keys = []string{""}
	}
	e.Model.Subscription = onPlan
	e.Model.Local = !onPlan && (p.Local || isLoopback(e.BaseURL))
	e.Timeouts = timeouts(p.Timeouts, e.Model.Local)
	m.assume()
	return r.models.keep(ref, m), nil
}

// locate settles the addresses that depend on the protocol or the environment.
func (r *Registry) locate(m *model, p Provider) {
	switch e := &m.endpoint; e.Model.API {
	case responses.API:
		if p.API == "" && p.BaseURL != "" && !strings.HasPrefix(p.BaseURL, presetNamed("openai").baseURL) {
			e.Model.API = openai.API // An "OpenAI-compatible" server speaks Chat Completions.
		}
	case openai.AzureAPI:
		e.BaseURL = cmp.Or(e.BaseURL, strings.TrimRight(r.Getenv("AZURE_OPENAI_ENDPOINT"), "/"))
	case ollama.API:
		e.BaseURL, m.describe = ollama.BaseURL(cmp.Or(e.BaseURL, r.Getenv("OLLAMA_HOST"))), ollama.Describe
	case bedrock.API:
		region := cmp.Or(p.Region, bedrock.Region(e.BaseURL), r.Getenv("AWS_REGION"), r.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
		e.BaseURL = cmp.Or(e.BaseURL, "https://bedrock-runtime."+region+".amazonaws.com")
		if id := r.Getenv("AWS_ACCESS_KEY_ID"); id != "" && len(m.keys) == 0 {
			e.Sign = bedrock.Signer(region, id, r.Getenv("AWS_SECRET_ACCESS_KEY"), r.Getenv("AWS_SESSION_TOKEN"))
		}
	}
}

func (r *Registry) names() []string {
	names := append(slices.Collect(maps.Keys(r.Providers)), chatgpt.Provider)
	for _, p := range presets {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && loopback.Is(u.Hostname())
}

func timeouts(t wire.Timeouts, local bool) wire.Timeouts {
	firstByte := 5 * time.Minute
	if local {
		// A local model may have to load, and then read the prompt on a CPU.
		firstByte = 10 * time.Minute
	}
	return wire.Timeouts{FirstByte: cmp.Or(t.FirstByte, firstByte), Idle: cmp.Or(t.Idle, 5*time.Minute), Total: cmp.Or(t.Total, 30*time.Minute)}
}
