package chela

import (
	"context"
	"errors"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// Middleware surrounds turns, model calls and tool calls. Any of its functions may be
// nil. One that does not call next answers in its place. Values that it adds to the
// context reach all that next calls.
//
// A turn that waits or is interrupted returns an error from next, which must be passed
// on, and later passes the middleware again.
type Middleware struct {
	// Turn may give next another text, and change the reply.
	Turn func(ctx context.Context, t Turn, next func(ctx context.Context, text string) (string, error)) (string, error)
	// Model may give next another system prompt, and change the reply's text.
	Model func(ctx context.Context, req ModelRequest, next func(ctx context.Context, system string) (ModelReply, error)) (string, error)
	// Tool sees a call that has passed policy and approval, and may change its result.
	Tool func(ctx context.Context, call ToolCall, next func(context.Context) (string, error)) (string, error)
}

// Use adds middleware inside the built-in steps, and inside what was added before.
func (a *App) Use(m Middleware) {
	a.extras.Middleware = append(a.extras.Middleware, func(next turn.Handler) turn.Handler {
		return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			if m.Model != nil {
				t.AroundModel = append(t.AroundModel, func(inner llm.Model) llm.Model { return wrappedModel{inner, m} })
			}
			if m.Tool != nil {
				t.AroundTool = append(t.AroundTool, func(ctx context.Context, name string, args codec.Raw, run func(context.Context) (string, error)) (string, error) {
					return m.Tool(ctx, ToolCall{Name: name, Args: string(args)}, run)
				})
			}
			if m.Turn == nil || t.Chore != "" {
				return next(ctx, t)
			}
			return m.aroundTurn(ctx, t, next)
		}
	})
}

func (m Middleware) aroundTurn(ctx context.Context, t *turn.Turn, next turn.Handler) (out turn.Outcome, err error) {
	// A later message gets a turn of its own, in which the middleware sees it.
	t.Screens = append(t.Screens, func(*turn.Request) error { return errors.ErrUnsupported })
	var inner error
	text, err := m.Turn(ctx, TurnOf(ctx), func(ctx context.Context, text string) (string, error) {
		t.Text = text
		out, inner = next(ctx, t)
		return out.Text, inner
	})
	if errors.Is(inner, turn.ErrWaiting) || errors.Is(inner, turn.ErrShutdown) {
		return out, inner
	}
	if last := len(out.History) - 1; last >= 0 && err == nil && text != out.Text {
		out.History[last].Text = text
	}
	out.Text = text
	return out, err
}

type wrappedModel struct {
	llm.Model
	middleware Middleware
}

func (w wrappedModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (reply llm.Message, err error) {
	reply = llm.Message{Role: llm.Assistant, Stop: llm.StopEnd}
	text, err := w.middleware.Model(ctx, publicRequest(req), func(ctx context.Context, system string) (ModelReply, error) {
		changed := *req
		changed.System = system
		answer, err := w.Model.Generate(ctx, &changed, stream)
		if err == nil {
			reply = answer
		}
		return ModelReply{answer.Text, publicCalls(answer.Calls), Usage(answer.Usage)}, err
	})
	reply.Text = text
	return reply, err
}
