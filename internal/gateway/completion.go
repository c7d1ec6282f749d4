package gateway

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

type completion struct {
	ID      string             `json:"id"`
	Object  string             `json:"object"`
	Created int64              `json:"created"`
	Model   string             `json:"model"`
	Choices []completionChoice `json:"choices"`
	Usage   *completionUsage   `json:"usage,omitzero"`
}

type completionChoice struct {
	Index        int            `json:"index"`
	Message      *choiceMessage `json:"message,omitzero"`
	Delta        *choiceMessage `json:"delta,omitzero"`
	FinishReason *string        `json:"finish_reason"`
}

type choiceMessage struct {
	Role    string `json:"role,omitzero"`
	Content string `json:"content"`
}

type completionUsage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

func usageOf(u llm.Usage) *completionUsage { return &completionUsage{u.Prompt(), u.Output, u.Total()} }

func (s *Server) complete(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
	var c completionRequest
	if err := codec.Unmarshal(body, &c); err != nil {
		WriteError(w, http.StatusBadRequest, "The body is not a chat completion request: "+err.Error())
		return
	}
	req, err := c.turnRequest(r.Header, caller, s.Intake.Agents[0])
	if err != nil {
		WriteError(w, http.StatusBadRequest, err.Error())
		return
	}
	// The turn may take long, and has all that it needs of the body.
	c.Messages = nil
	answer := completion{ID: "chatcmpl-" + string(req.Run()), Object: "chat.completion", Created: req.Time.Unix(), Model: c.Model}
	stream := &completionStream{w: w, chunk: answer}
	var observe func(turn.Event)
	if c.Stream {
		observe = stream.observe
	}
	result, err := s.followOnce(w, r, req, observe)
	switch status, problem := failureOf(result, err); {
	case problem != "" && stream.started:
		stream.send(newAPIError(status, problem))
	case problem != "":
		WriteError(w, status, problem)
	case c.Stream:
		stream.finish(result, c.StreamOptions.IncludeUsage)
	default:
		answer.Choices = []completionChoice{{Message: &choiceMessage{"assistant", result.Text}, FinishReason: new("stop")}}
		answer.Usage = usageOf(result.Usage)
		codec.Respond(w, http.StatusOK, answer)
	}
}

// followOnce runs a turn for a client that would otherwise repeat it after an error,
// and its commands with it.
func (s *Server) followOnce(w http.ResponseWriter, r *http.Request, req *turn.Request, observe func(turn.Event)) (turn.Result, error) {
	return s.Dispatcher.Follow(r.Context(), req.Run(), func() error {
		err := s.accept(r.Context(), req)
		if err == nil {
			w.Header().Set("X-Should-Retry", "false")
		}
		return err
	}, observe)
}

func failureOf(result turn.Result, err error) (status int, problem string) {
	if refusal, ok := errors.AsType[turn.Explainer](err); ok {
		return http.StatusBadRequest, refusal.Explain()
	}
	switch {
	case err != nil:
		return http.StatusServiceUnavailable, err.Error()
	case result.Status == turn.Failed:
		return http.StatusBadGateway, result.Text
	case result.Status == turn.Stopped:
		return http.StatusConflict, "The turn was stopped."
	}
	return http.StatusOK, ""
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request, _ rpc.Caller, _ codec.Raw) {
	type model struct {
		ID      string `json:"id"`
		Object  string `json:"object"`
		Created int64  `json:"created"`
		OwnedBy string `json:"owned_by"`
	}
	models := []model{{ID: "chela", Object: "model", OwnedBy: "chela"}}
	for _, agent := range s.Intake.Agents {
		models = append(models, model{ID: fmt.Sprintf("chela:%s", agent), Object: "model", OwnedBy: "chela"})
	}
	codec.Respond(w, http.StatusOK, struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}{"list", models})
}
