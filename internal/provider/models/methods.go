package models

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// ListMethod describes every model that the config names.
var ListMethod = rpc.Method[rpc.AgentRef, Report]{Name: "models.list", Scope: rpc.Read, Summary: "Describe the configured models"}

// StatusMethod also reports how each model's keys stand.
var StatusMethod = rpc.Method[StatusParams, Report]{Name: "models.status", Summary: "Also report on their keys; a probe is paid for"}

// StatusParams are the parameters of [StatusMethod].
type StatusParams struct {
	// Probe sends each key of each model a tiny request, which is paid for.
	Probe bool `json:"probe,omitzero"`
}

// Report is the result of [ListMethod] and [StatusMethod].
type Report struct {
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

// A reporter answers the methods.
type reporter struct {
	*Catalog
	prompt func(agent string, model llm.Author) *llm.Request
}

func (c reporter) serve(table rpc.Table) {
	ListMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, _ rpc.AgentRef) (Report, error) {
		return c.reportModels(func(ref string) ModelReport { return c.describeModel(ctx, ref) }), nil
	})
	StatusMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, p StatusParams) (Report, error) {
		return c.reportModels(func(ref string) ModelReport { return c.modelStatus(ctx, ref, p.Probe) }), nil
	})
}

// reportModels reports on all models at once, because each may wait for its server.
func (c reporter) reportModels(report func(ref string) ModelReport) Report {
	refs := c.configured()
	models := make([]ModelReport, len(refs))
	var all sync.WaitGroup
	for i, ref := range refs {
		all.Go(func() { models[i] = report(ref) })
	}
	all.Wait()
	return Report{Models: models}
}

func (c reporter) describeModel(ctx context.Context, ref string) ModelReport {
	name, id, _ := strings.Cut(ref, "/")
	info, err := c.registry.Describe(ctx, ref)
	report := ModelReport{
		ID: id, Name: id, Provider: name, Alias: c.Defaults.Models[ref].Alias, API: info.API,
		ContextWindow: info.Window, MaxTokens: info.MaxTokens, Reasoning: info.Reasoning, Vision: info.Vision, Local: info.Local,
	}
	for _, m := range c.Config.Providers[name].Models {
		if m.ID == id && m.Name != "" {
			report.Name = m.Name
		}
	}
	if err == nil {
		err = c.checkWindow(info)
	}
	if err != nil {
		report.Problem = turn.Explain(err)
	}
	return report
}

// checkWindow reports a model that is too small for the prompt of an agent that uses it.
func (c reporter) checkWindow(info llm.Info) error {
	for _, agent := range c.env.Agents {
		if !slices.Contains(c.resolve(c.Agents[agent.ID].List()), info.Ref()) {
			continue
		}
		if err := provider.CheckWindow(info, c.prompt(agent.ID, info.Author)); err != nil {
			return err
		}
	}
	return nil
}

func (c reporter) modelStatus(ctx context.Context, ref string, probe bool) ModelReport {
	report := c.describeModel(ctx, ref)
	keys, err := c.registry.Status(ctx, ref, probe)
	if err != nil {
		report.Problem = turn.Explain(err)
	}
	for _, key := range keys {
		k := KeyReport{Number: key.Number, CoolingUntil: key.Until}
		if problem := key.Problem; problem != nil {
			k.Failure, k.Problem, k.Detail = problem.Kind, problem.Explain(), problem.Detail
		} else if probe {
			k.ProbeMillis = new(key.Latency.Milliseconds())
		}
		report.Keys = append(report.Keys, k)
	}
	return report
}
