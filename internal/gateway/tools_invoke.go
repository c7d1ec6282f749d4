package gateway

import (
	"errors"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

type invocation struct {
	OK     bool `json:"ok"`
	Result struct {
		Content []textPart `json:"content"`
	} `json:"result,omitzero"`
	apiError
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// invoke is [ToolsExecute] as OpenClaw's route has it.
func (s *Server) invoke(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
	var p struct {
		Tool    string    `json:"tool"`
		Args    codec.Raw `json:"args"`
		Session string    `json:"sessionKey"`
		Agent   string    `json:"agentId"`
	}
	if codec.Unmarshal(body, &p) != nil || p.Tool == "" {
		codec.Respond(w, http.StatusBadRequest, invocation{apiError: newAPIError(http.StatusBadRequest, `The body looks like {"tool":"ls","args":{}}.`)})
		return
	}
	result, err := s.execute(r.Context(), caller, ToolCall{p.Tool, p.Args, p.Session, p.Agent, Style{IdempotencyKey: r.Header.Get("Idempotency-Key")}})
	status, problem := failureOf(result, err)
	answer := invocation{OK: status == http.StatusOK}
	if result.Status == turn.Failed {
		status = http.StatusBadRequest
	}
	switch {
	case answer.OK:
		answer.Result.Content = []textPart{{"text", result.Text}}
	case errors.As(err, new(noTool)):
		status, answer.Error.Type, answer.Error.Message = http.StatusNotFound, "not_found", problem
	default:
		answer.apiError = newAPIError(status, problem)
	}
	codec.Respond(w, status, answer)
}
