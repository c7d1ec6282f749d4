package app

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) serveModels() {
	a.api.ServeWarm(a.warm)
	gateway.ModelsList.Serve(a.methods, func(ctx context.Context, _ rpc.Caller, _ gateway.AgentRef) (gateway.ModelsReport, error) {
		return a.reportModels(func(ref string) gateway.ModelReport { return a.describeModel(ctx, ref) }), nil
	})
	gateway.ModelsStatus.Serve(a.methods, func(ctx context.Context, _ rpc.Caller, p gateway.ModelsStatusParams) (gateway.ModelsReport, error) {
		return a.reportModels(func(ref string) gateway.ModelReport { return a.modelStatus(ctx, ref, p.Probe) }), nil
	})
}

// reportModels reports on all models at once, because each may wait for its server.
func (a *App) reportModels(report func(ref string) gateway.ModelReport) gateway.ModelsReport {
	refs := a.configuredModels()
	models := make([]gateway.ModelReport, len(refs))
	var all sync.WaitGroup
	for i, ref := range refs {
		all.Go(func() { models[i] = report(ref) })
	}
	all.Wait()
	return gateway.ModelsReport{Models: models}
}

func (a *App) describeModel(ctx context.Context, ref string) gateway.ModelReport {
	name, id, _ := strings.Cut(ref, "/")
	info, err := a.providers.Describe(ctx, ref)
	report := gateway.ModelReport{
		ID: id, Name: id, Provider: name, Alias: a.Config.Agents.Defaults.Models[ref].Alias, API: info.API,
		ContextWindow: info.Window, MaxTokens: info.MaxTokens, Reasoning: info.Reasoning, Vision: info.Vision, Local: info.Local,
	}
	for _, m := range a.Config.Models.Providers[name].Models {
		if m.ID == id && m.Name != "" {
			report.Name = m.Name
		}
	}
	if err == nil {
		err = a.checkWindow(info)
	}
	if err != nil {
		report.Problem = turn.Explain(err)
	}
	return report
}

// checkWindow reports a model that is too small for the prompt of an agent that uses it.
func (a *App) checkWindow(info llm.Info) error {
	for _, agent := range a.agents {
		if !slices.Contains(a.resolveModels(agent.config.Model.List()), info.Ref()) {
			continue
		}
		t := &turn.Turn{Request: turn.Request{Authority: turn.Authority{Session: turn.NewSessionKey(agent.config.ID, "main"), Role: turn.Owner}}, Dir: agent.config.Workspace, Answerer: info.Author}
		t.Filter = a.policy.Filter(t)
		if err := provider.CheckWindow(info, &llm.Request{System: agent.Prompt.System(t), Tools: agent.Tools.Specs(t)}); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) modelStatus(ctx context.Context, ref string, probe bool) gateway.ModelReport {
	report := a.describeModel(ctx, ref)
	keys, err := a.providers.Status(ctx, ref, probe)
	if err != nil {
		report.Problem = turn.Explain(err)
	}
	for _, key := range keys {
		k := gateway.KeyReport{Number: key.Number, CoolingUntil: key.Until}
		if problem := key.Problem; problem != nil {
			k.Failure, k.Problem, k.Detail = problem.Kind, problem.Explain(), problem.Detail
		} else if probe {
			k.ProbeMillis = new(key.Latency.Milliseconds())
		}
		report.Keys = append(report.Keys, k)
	}
	return report
}
