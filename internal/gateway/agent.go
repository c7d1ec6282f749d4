package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// RunParams are the parameters of [AgentRun].
type RunParams struct {
	Message string `json:"message"`
	// Session is a session's key or bare name. Empty means the main session.
	Session string `json:"session_id,omitzero"`
	Agent   string `json:"agent,omitzero"`
	Model   string `json:"model,omitzero"`
	Think   string `json:"think,omitzero"`
	// Images are data URLs.
	Images []string `json:"images,omitempty"`
	// Schema is the JSON Schema that the reply must follow.
	Schema codec.Raw `json:"schema,omitzero"`
	// IdempotencyKey makes a repeated call return the first one's result.
	IdempotencyKey string `json:"idempotency_key,omitzero"`
}

// AgentRun sends a message or a command and waits for its result.
var AgentRun = rpc.Method[RunParams, turn.Result]{Name: "agent.run", AnyRole: true}

// ServeAgent adds the methods that run turns.
func (s *Server) ServeAgent() {
	AgentRun.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p RunParams) (turn.Result, error) {
		req := newRequest(caller, p.IdempotencyKey, "", p.Message)
		usual, err := s.Intake.AgentFor(s.Intake.DB.Reader, chat.Message{Address: req.Address, Sender: req.Sender})
		if err != nil {
			return turn.Result{}, err
		}
		req.Session = turn.ParseSessionKey(p.Session, cmp.Or(p.Agent, usual))
		if err := p.choices(req); err != nil {
			return turn.Result{}, turn.Notice(err.Error())
		}
		return s.Dispatcher.Follow(ctx, req.Run(), func() error { return s.Intake.Submit(ctx, req) }, caller.Notify)
	})
}

func (p RunParams) choices(req *turn.Request) error {
	req.Model, req.Think, req.Schema = p.Model, p.Think, p.Schema
	for i, url := range p.Images {
		image, err := llm.ParseImageURL(url)
		if err != nil {
			return fmt.Errorf("images[%d]: %w", i, err)
		}
		req.Images = append(req.Images, image)
	}
	if p.Schema != nil && p.Schema.Kind() != '{' {
		return errors.New("schema must be a JSON Schema object")
	}
	_, err := llm.ParseLevel(p.Think)
	return err
}

func newRequest(caller rpc.Caller, idempotencyKey string, session turn.SessionKey, text string) *turn.Request {
	return &turn.Request{
		Source:  fmt.Sprintf("api:%q:%s", caller.ID, cmp.Or(idempotencyKey, rand.Text())),
		Session: session, Text: text, Time: time.Now(), Origin: turn.FromUser,
		Sender: chat.Sender{ID: caller.ID}, Role: caller.Role, Address: chat.Address{Channel: turn.APIChannel},
	}
}
