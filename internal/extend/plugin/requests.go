package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// A callContext tells a plugin whom it works for.
type callContext struct {
	Agent     string          `json:"agentId"`
	Workspace string          `json:"workspaceDir"`
	Session   turn.SessionKey `json:"sessionKey,omitzero"`
	Run       turn.RunID      `json:"runId,omitzero"`
	Channel   string          `json:"channelId,omitzero"`
	Sender    string          `json:"senderId,omitzero"`
	Role      turn.Role       `json:"role,omitzero"`
	Call      string          `json:"toolCallId,omitzero"`
}

func (h *Host) contextOf(t *turn.Turn) callContext {
	if t == nil {
		return callContext{Agent: h.Agent, Workspace: h.Workspace}
	}
	return callContext{Agent: t.Agent(), Workspace: t.Dir, Session: t.Session, Run: t.Claim.Run, Channel: t.Address.Channel, Sender: t.Sender.ID, Role: t.Role}
}

// turnOf returns the running turn that a plugin works for, or nil.
func (h *Host) turnOf(c callContext) *turn.Turn {
	found, _ := h.turns.Load(c.Run)
	t, _ := found.(*turn.Turn)
	return t
}

func with[Params any](raw codec.Raw, f func(Params) (any, error)) (any, error) {
	var params Params
	if err := codec.Unmarshal(raw, &params); err != nil {
		return nil, fmt.Errorf("the parameters do not fit: %w", err)
	}
	return f(params)
}

type remark struct {
	Plugin  string      `json:"plugin"`
	Level   slog.Level  `json:"level"`
	Message string      `json:"message"`
	Text    string      `json:"text"`
	Context callContext `json:"context"`
}

// handle answers the sidecar.
func (h *Host) handle(ctx context.Context, method string, raw codec.Raw) (any, error) {
	switch method {
	case "catalog":
		return with(raw, func(catalog []codec.Raw) (any, error) {
			h.setCatalog(catalog)
			return true, nil
		})
	case "log":
		return with(raw, func(r remark) (any, error) {
			h.Log.Log(ctx, r.Level, textfile.Head(r.Message, 4000), "plugin", r.Plugin)
			return true, nil
		})
	case "progress":
		return with(raw, func(r remark) (any, error) {
			if t := h.turnOf(r.Context); t != nil {
				t.Emit(turn.Event{Kind: turn.EventNotice, Text: textfile.Excerpt(r.Text, 500)})
			}
			return true, nil
		})
	case "receive":
		return with(raw, func(m incoming) (any, error) { return true, h.receive(ctx, m) })
	case "file.read":
		return with(raw, h.readPiece)
	case "file.write":
		return with(raw, h.writePiece)
	case "llm.complete":
		return with(raw, func(c completion) (any, error) { return h.complete(ctx, c) })
	}
	return nil, fmt.Errorf("there is no method %s", method)
}

type completion struct {
	Plugin   string `json:"plugin"`
	Messages []struct {
		Role    llm.Role `json:"role"`
		Content string   `json:"content"`
	} `json:"messages"`
	System  string      `json:"systemPrompt"`
	Model   string      `json:"model"`
	Context callContext `json:"context"`
}

type completed struct {
	Text     string `json:"text"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// complete asks a model, at the cost of the plugin's turn, or else of the plugin.
func (h *Host) complete(ctx context.Context, c completion) (completed, error) {
	t := h.turnOf(c.Context)
	if t == nil {
		t = &turn.Turn{Request: turn.Request{Authority: turn.Authority{Session: turn.NewSessionKey(h.Agent, "plugin", c.Plugin), Role: turn.Owner, Job: "plugin:" + c.Plugin}}}
	}
	req := &llm.Request{System: c.System}
	for _, m := range c.Messages {
		if m.Role != llm.User && m.Role != llm.Assistant {
			req.System += m.Content
		} else {
			req.Messages = append(req.Messages, llm.Message{Role: m.Role, Text: m.Content})
		}
	}
	model, err := h.Model(t, c.Model)
	if len(req.Messages) == 0 {
		return completed{}, errors.New("messages needs a user's message")
	}
	var reply llm.Message
	if err == nil {
		reply, err = model.Generate(turn.With(ctx, t), req, func(llm.Delta) {})
	}
	if err != nil {
		return completed{}, errors.New(turn.Explain(err))
	}
	return completed{reply.Text, reply.Author.Provider, reply.Author.Model}, nil
}
