package gateway

import (
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
)

// ModelsList describes every model that the config names.
var ModelsList = rpc.Method[AgentRef, ModelsReport]{Name: "models.list", Scope: rpc.Read, Summary: "Describe the configured models"}

// ModelsStatus also reports how each model's keys stand.
var ModelsStatus = rpc.Method[ModelsStatusParams, ModelsReport]{Name: "models.status", Summary: "Also report on their keys; a probe is paid for"}

// ModelsStatusParams are the parameters of [ModelsStatus].
type ModelsStatusParams struct {
	// Probe sends each key of each model a tiny request, which is paid for.
	Probe bool `json:"probe,omitzero"`
}

// ModelsReport is the result of [ModelsList] and [ModelsStatus].
type ModelsReport struct {
	Models []ModelReport `json:"models"`
}

// A ModelReport describes one model.
type ModelReport struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	Provider      string `json:"provider"`
	Alias         string `json:"alias,omitzero"`
	API           string `json:"api,omitzero"`
	ContextWindow int    `json:"contextWindow,omitzero"`
	MaxTokens     int    `json:"maxTokens,omitzero"`
	Reasoning     bool   `json:"reasoning"`
	Vision        bool   `json:"vision"`
	Local         bool   `json:"local"`
	// Problem says why the model cannot be asked.
	Problem string      `json:"problem,omitzero"`
	Keys    []KeyReport `json:"keys,omitempty"`
}

// A KeyReport says how one key stands. Keys are numbered from 1, and never shown.
type KeyReport struct {
	Number int `json:"number"`
	// Failure is empty unless the key is cooling down or has failed its probe.
	Failure llm.Kind `json:"failure,omitzero"`
	// Problem is the cause and the fix, and Detail the service's own words.
	Problem      string    `json:"problem,omitzero"`
	Detail       string    `json:"detail,omitzero"`
	CoolingUntil time.Time `json:"coolingUntil,omitzero"`
	// ProbeMillis is how long a probe took to succeed.
	ProbeMillis *int64 `json:"probeMillis,omitzero"`
}
