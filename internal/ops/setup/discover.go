package setup

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/ollama"
)

// probeLimit is how long a running server gets to name its models.
const probeLimit = 3 * time.Second

// A finding is a model that can be used at once.
type finding struct {
	provider, model string
	// baseURL is set if the config does not lead to the server yet.
	baseURL string
	// source completes "Using MODEL, ...".
	source string
}

func (f finding) ref() string { return f.provider + "/" + f.model }

func vendorFinding(v provider.Vendor) finding {
	return finding{provider: v.Name, model: v.DefaultModel, source: "with your " + v.Name + " key"}
}

// A server is a kind of model server that people run themselves.
type server struct {
	provider, title, root string
	// pick returns its best model, or "".
	pick func(probe) string
}

var servers = []server{
	{"ollama", "Ollama", "http://127.0.0.1:11434", pickOllama},
	{"llamacpp", "llama.cpp", "http://127.0.0.1:8080", pickLlamaCpp},
	{"lmstudio", "LM Studio", "http://127.0.0.1:1234", pickLMStudio},
}

// discover looks for a vendor's key, then for a running server.
func discover(ctx context.Context, c *config.Config, client *http.Client) (finding, bool) {
	for _, v := range provider.Vendors() {
		p := c.Models.Providers[v.Name]
		if c.Vars.Get(v.KeyVar) != "" || c.Vars.Get(v.KeyVar+"S") != "" || p.APIKey != "" || len(p.APIKeys) > 0 {
			return vendorFinding(v), true
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	found := make([]finding, len(servers))
	var probes sync.WaitGroup
	for i, s := range servers {
		probes.Go(func() { found[i] = s.ask(ctx, c, client) })
	}
	probes.Wait()
	for _, f := range found {
		if f.model != "" {
			return f, true
		}
	}
	return finding{}, false
}

func (s server) ask(ctx context.Context, c *config.Config, client *http.Client) finding {
	f, root, configured := finding{provider: s.provider}, s.root, c.Models.Providers[s.provider]
	if configured.BaseURL != "" {
		root = strings.TrimSuffix(strings.TrimRight(configured.BaseURL, "/"), "/v1")
	} else if host := c.Vars.Get("OLLAMA_HOST"); host != "" && s.provider == "ollama" {
		root = ollama.BaseURL(host)
		f.baseURL = root
	}
	f.model = s.pick(probe{ctx, client, root, string(configured.APIKey)})
	f.source = "from the " + s.title + " that is running"
	return f
}

type probe struct {
	ctx       context.Context
	client    *http.Client
	root, key string
}

// fetch fills answer, by GET or else by POST of body. It leaves answer empty if the
// server is absent or is some other program.
func (p probe) fetch(path string, body []byte, answer any) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(p.ctx, method, p.root+path, bytes.NewReader(body))
	if err != nil {
		return
	}
	if p.key != "" {
		req.Header.Set("Authorization", "Bearer "+p.key)
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_ = json.UnmarshalRead(io.LimitReader(resp.Body, 8<<20), answer)
	}
}

// pickOllama takes the newest model that runs on the server itself and takes tools, or
// else the newest that can be guided to call them.
func pickOllama(p probe) (guided string) {
	var tags struct {
		Models []struct {
			Name       string `json:"name"`
			RemoteHost string `json:"remote_host"`
		} `json:"models"`
	}
	p.fetch("/api/tags", nil, &tags)
	for _, m := range tags.Models {
		if m.RemoteHost != "" {
			continue
		}
		var shown ollama.Description
		// Strings always encode.
		body, _ := codec.Marshal(map[string]string{"model": m.Name})
		p.fetch("/api/show", body, &shown)
		if shown.TakesTools() {
			return m.Name
		}
		if guided == "" && shown.CanCallTools() {
			guided = m.Name
		}
	}
	return guided
}

type modelList struct {
	Data []struct {
		ID      string `json:"id"`
		OwnedBy string `json:"owned_by"`
		// The rest is LM Studio's.
		Type         string   `json:"type"`
		State        string   `json:"state"`
		Capabilities []string `json:"capabilities"`
	} `json:"data"`
}

// pickLlamaCpp checks the owner, because many other programs use its port.
func pickLlamaCpp(p probe) string {
	var list modelList
	p.fetch("/v1/models", nil, &list)
	for _, m := range list.Data {
		if m.OwnedBy == "llamacpp" && !strings.Contains(strings.ToLower(m.ID), "embed") {
			return m.ID
		}
	}
	return ""
}

// pickLMStudio prefers a model trained on tools, and then one that is loaded.
func pickLMStudio(p probe) (best string) {
	var list modelList
	p.fetch("/api/v0/models", nil, &list)
	top := 0
	for _, m := range list.Data {
		score := 1
		if slices.Contains(m.Capabilities, "tool_use") {
			score += 2
		}
		if m.State == "loaded" {
			score++
		}
		if (m.Type == "llm" || m.Type == "vlm") && score > top {
			best, top = m.ID, score
		}
	}
	return best
}
