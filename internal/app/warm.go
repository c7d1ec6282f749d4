package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/turn"
)

// warm readies the model of a turn that is yet to come, if it runs on this machine.
func (a *App) warm(ctx context.Context, t *turn.Turn) (bool, error) {
	parts := a.agent(t.Agent())
	choice, err := a.choice(a.db.Reader, parts.config, &t.Request)
	if err != nil {
		return false, err
	}
	// The fallbacks are left out, because they may cost money.
	model, err := a.chain(choice.Think, []string{choice.Model})
	if err != nil || !a.runsHere(ctx, model.Info()) {
		return false, err
	}
	t.Emit(turn.Event{Kind: turn.EventNotice, Text: "Loading " + model.Info().Ref()})
	// Only the middleware that shapes the prompt runs. The rest acts on real messages.
	handle := middleware.Chain(middleware.Options{Folder: a.folder, Policy: a.policy, Interpreter: a.interpreter},
		func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			return turn.Outcome{}, parts.Warm(ctx, t, model)
		})
	_, err = handle(turn.With(ctx, t), t)
	return err == nil, err
}

// ownServers are the built-in providers, beside Ollama, that run models themselves.
var ownServers = []string{"llamacpp", "lmstudio", "vllm"}

// runsHere reports whether a request to a model costs only this machine's time. A
// loopback address does not prove that, since a proxy to a paid service has one too.
func (a *App) runsHere(ctx context.Context, info llm.Info) bool {
	p := a.Config.Models.Providers[info.Provider]
	priced := slices.ContainsFunc(p.Models, func(m models.Model) bool {
		return m.ID == info.Model && m.Cost != nil && *m.Cost != budget.Cost{}
	})
	switch {
	case !info.Local || priced:
		return false
	case p.BaseURL == localURL:
		return true
	case info.API == ollama.API:
		return ollama.RunsItself(ctx, a.http, cmp.Or(p.BaseURL, a.Config.Vars.Get("OLLAMA_HOST")), info.Model)
	default:
		return slices.Contains(ownServers, info.Provider)
	}
}
