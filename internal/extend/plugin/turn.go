package plugin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// aroundTurn lets plugins find a turn while it runs, and watch its events.
func (h *Host) aroundTurn(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		if h.hooked("message_sending") {
			t.HoldReply()
		}
		if slices.ContainsFunc(h.Catalog(), func(c Catalog) bool { return c.Listens }) {
			t.Watch(func(e turn.Event) {
				h.notify("event", struct {
					callContext
					turn.Event
				}{h.contextOf(t), e})
			})
		}
		h.turns.Store(t.Claim.Run, t)
		defer h.turns.Delete(t.Claim.Run)
		return next(ctx, t)
	}
}

// aroundReply fires the hooks of a message and its answer.
func (h *Host) aroundReply(db store.Reader) turn.Middleware {
	return func(next turn.Handler) turn.Handler {
		return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			if !t.Resumed() {
				h.announce(db, t)
			}
			h.prompts.Store(t, h.prepare(ctx, t))
			defer h.prompts.Delete(t)
			began := time.Now()
			out, err := next(ctx, t)
			if errors.Is(err, turn.ErrWaiting) || errors.Is(context.Cause(ctx), turn.ErrShutdown) {
				return out, err
			}
			end := event{Session: t.Session, Success: new(err == nil), Error: explain(err), Duration: new(time.Since(began).Milliseconds())}
			h.Observe("agent_end", t, end)
			if t.Origin == turn.FromAgent {
				h.Observe("subagent_ended", t, end)
			}
			if err == nil && t.Origin != turn.FromAgent && turn.Spoken(out.Text) != "" {
				c := h.fireBestEffort(ctx, t, event{To: t.Address.Chat, Content: out.Text}, "message_sending")
				out.Text = *cmp.Or(c.Content, &out.Text)
				if c.Cancel {
					out.Text, out.Files = "", nil
				}
			}
			return out, err
		}
	}
}

func explain(err error) string {
	if err == nil {
		return ""
	}
	return turn.Explain(err)
}

func (h *Host) compacting(t *turn.Turn, done bool) {
	name := "before_compaction"
	if done {
		name = "after_compaction"
	}
	h.Observe(name, t, event{Session: t.Session})
}

func (h *Host) announce(db store.Reader, t *turn.Turn) {
	if h.hooked("session_start") {
		if last, err := db.LastEntry(t.Claim.Conversation); err == nil && last == 0 {
			h.Observe("session_start", t, event{Session: t.Session})
		}
	}
	switch t.Origin {
	case turn.FromUser:
		h.Observe("message_received", t, event{From: t.User(), Content: t.Text})
	case turn.FromAgent:
		h.Observe("subagent_spawned", t, event{Session: t.Session})
	}
}

// prepare lets plugins choose the model and add to the prompt.
func (h *Host) prepare(ctx context.Context, t *turn.Turn) change {
	if c := h.fireBestEffort(ctx, t, event{Prompt: t.Text}, "before_model_resolve"); c.Model != "" {
		t.Model = strings.TrimPrefix(c.Provider+"/"+c.Model, "/")
	}
	c := h.fireBestEffort(ctx, t, event{Prompt: t.Text}, promptHooks...)
	t.Text = paragraphs(c.PrependContext, t.Text)
	return c
}

// aroundModel gives the model of an answer the prompt that plugins have changed.
func (h *Host) aroundModel(t *turn.Turn, m llm.Model) llm.Model {
	if c, answering := h.prompts.Load(t); answering {
		return hookedModel{m, h, t, c.(change)}
	}
	return m
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

type hookedModel struct {
	llm.Model
	host   *Host
	turn   *turn.Turn
	prompt change
}

func (m hookedModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	changed, name := *req, m.Info().Ref()
	changed.System = paragraphs(m.prompt.PrependSystem, cmp.Or(m.prompt.System, req.System), m.prompt.AppendSystem)
	m.host.Observe("llm_input", m.turn, event{Model: name, System: changed.System, Prompt: req.Messages[len(req.Messages)-1].Text})
	reply, err := m.Model.Generate(ctx, &changed, stream)
	if err == nil {
		m.host.Observe("llm_output", m.turn, event{Model: name, Texts: []string{reply.Text}, Usage: &reply.Usage})
	}
	return reply, err
}

func (h *Host) aroundTool(ctx context.Context, t *turn.Turn, name string, args codec.Raw, run func(context.Context) (string, error)) (string, error) {
	began := time.Now()
	text, err := run(ctx)
	if errors.Is(err, turn.ErrWaiting) {
		return text, err
	}
	after := event{Tool: name, Params: args, Result: text, Duration: new(time.Since(began).Milliseconds())}
	if err != nil {
		after.Error = err.Error()
	}
	h.Observe("after_tool_call", t, after)
	if c := h.fireBestEffort(ctx, t, event{Tool: name, Message: &toolMessage{"toolResult", []textPart{{"text", text}}, name}}, "tool_result_persist"); c.Message != nil {
		text = ""
		for _, part := range c.Message.Content {
			text = paragraphs(text, part.Text)
		}
	}
	return text, err
}
