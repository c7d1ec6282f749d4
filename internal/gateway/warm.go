package gateway

import (
	"context"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// ModelsWarm has a model on this machine load, and read a session's prompt. A caller
// that streams gets a notice when that begins, and none if there is nothing to do.
var ModelsWarm = rpc.Method[WarmParams, WarmResult]{
	Name: "models.warm", Scope: rpc.Write, Summary: "Have a model on this machine load, and read a session's prompt",
}

// WarmParams are those of the [AgentRun] that is to follow.
type WarmParams struct {
	Session  string `json:"session_id,omitzero"`
	Agent    string `json:"agent,omitzero"`
	Model    string `json:"model,omitzero"`
	Terminal bool   `json:"terminal,omitzero"`
}

// WarmResult is the result of [ModelsWarm].
type WarmResult struct {
	// Warmed is false if the model runs elsewhere. No prompt was sent then.
	Warmed bool `json:"warmed"`
}

// warm readies the model of the caller's next turn, if it runs on this machine.
func (s *Server) warm(ctx context.Context, caller rpc.Caller, p WarmParams) (WarmResult, error) {
	req := newRequest(caller, "", s.parseKey(p.Session, p.Agent), "Hello.")
	req.Model, req.Terminal = p.Model, p.Terminal && req.Role == turn.Owner
	if err := s.Intake.Check(req); err != nil {
		return WarmResult{}, err
	}
	model, err := s.Models.OnThisMachine(ctx, req)
	if model == nil {
		return WarmResult{}, err
	}
	t := &turn.Turn{Request: *req}
	if caller.Notify != nil {
		t.Watch(caller.Notify)
	}
	t.Emit(turn.Event{Kind: turn.EventNotice, Text: "Loading " + model.Info().Ref()})
	err = s.Engine.Warm(ctx, t, model)
	return WarmResult{Warmed: err == nil}, err
}
