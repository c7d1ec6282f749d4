package chela

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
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
	// Model may give next another request, for this call only, and change the reply. The
	// calls that it returns pass the gate as the model's do.
	Model func(ctx context.Context, req ModelRequest, next func(context.Context, ModelRequest) (ModelReply, error)) (ModelReply, error)
	// Tool sees a call that has passed policy and approval, and may change its result.
	Tool func(ctx context.Context, call ToolCall, next func(context.Context) (string, error)) (string, error)

	// HoldReply keeps the model's words from being streamed. Set it if Turn or Model
	// removes what a chat must not see: without it, they are shown as they are written.
	HoldReply bool
}

// Use adds middleware inside the built-in steps, and inside what was added before.
func (a *App) Use(m Middleware) {
	var f feature.Feature
	if m.HoldReply {
		f.AroundTurn = holdReply
	}
	if m.Model != nil {
		f.AroundModel = func(_ *turn.Turn, inner llm.Model) llm.Model { return wrappedModel{inner, m} }
	}
	if m.Tool != nil {
		f.AroundCall = func(ctx context.Context, _ *turn.Turn, name string, args codec.Raw, run func(context.Context) (string, error)) (string, error) {
			return m.Tool(ctx, ToolCall{Name: name, Args: string(args)}, run)
		}
	}
	if m.Turn != nil {
		f.AroundReply = func(next turn.Handler) turn.Handler {
			return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) { return m.aroundTurn(ctx, t, next) }
		}
		// A later message gets a turn of its own, in which the middleware sees it.
		f.Screen = func(context.Context, *turn.Turn, *turn.Request) error { return errors.ErrUnsupported }
	}
	a.add(f)
}

func holdReply(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		t.HoldReply()
		return next(ctx, t)
	}
}

func (m Middleware) aroundTurn(ctx context.Context, t *turn.Turn, next turn.Handler) (out turn.Outcome, err error) {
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

func (w wrappedModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	answer := llm.Message{Role: llm.Assistant}
	reply, err := w.middleware.Model(ctx, publicRequest(req), func(ctx context.Context, changed ModelRequest) (ModelReply, error) {
		if len(changed.Messages) == 0 {
			return ModelReply{}, errors.New("a middleware left the model no message")
		}
		own, err := w.Model.Generate(ctx, changed.over(*req), stream)
		if err == nil {
			answer = own
		}
		return ModelReply{own.Text, publicCalls(own.Calls), Usage(own.Usage)}, err
	})
	return reply.over(answer, len(req.Messages)), err
}

// over returns the request that r was made of, with r's changes. A message that has not
// changed keeps what a [ModelMessage] does not show, such as signed reasoning.
func (r ModelRequest) over(req llm.Request) *llm.Request {
	unused, shown, offered := req.Messages, publicRequest(&req).Messages, req.Tools
	req.System, req.TextOnly, req.Schema, req.MaxTokens, req.Tools, req.Messages = r.System, r.TextOnly, codec.Raw(r.Schema), r.MaxTokens, nil, nil
	for _, spec := range r.Tools {
		var tool llm.ToolSpec
		if i := slices.IndexFunc(offered, func(other llm.ToolSpec) bool { return other.Name == spec.Name }); i >= 0 {
			tool = offered[i]
		}
		tool.Name, tool.Description, tool.Schema = spec.Name, spec.Description, codec.Raw(spec.Schema)
		req.Tools = append(req.Tools, tool)
	}
	toolOf := map[string]string{}
	for _, m := range r.Messages {
		message := llm.Message{Role: llm.Role(m.Role), Text: m.Text, CallID: m.CallID, ToolName: toolOf[m.CallID]}
		for _, call := range m.Calls {
			message.Calls, toolOf[call.ID] = append(message.Calls, llm.Call{ID: call.ID, Name: call.Name, Args: call.Args}), call.Name
		}
		for _, image := range m.Images {
			message.Images = append(message.Images, llm.Image(image))
		}
		if i := slices.IndexFunc(shown, func(old ModelMessage) bool { return reflect.DeepEqual(old, m) }); i >= 0 {
			message, unused, shown = unused[i], unused[i+1:], shown[i+1:]
		}
		req.Messages = append(req.Messages, message)
	}
	return &req
}
