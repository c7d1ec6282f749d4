package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/guided"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/provider/written"
	"github.com/chela-agent/chela/internal/turn"
)

const markupReminder = "\n\n[Do not write a tool call as text. Call the tool through the tool interface if one is offered, or else answer in plain words. Put an example in a code block, after a sentence.]"

// ask sends a fitted request once, in the way that gets this model to call tools.
func (m *model) ask(ctx context.Context, e wire.Endpoint, req *llm.Request, out *relay) (llm.Message, error) {
	e.Model.Guided = e.Model.Guided && guided.Applies(req)
	if e.Model.Guided && e.Temperature == nil && !e.Quirks.Has(wire.NoTemperature) {
		e.Temperature = new(guided.Temperature)
	}
	var inner llm.Model = untagged{m.metered(&e)}
	if e.Model.Guided {
		inner = guided.Model{Model: inner}
	}
	return m.withoutMarkup(ctx, inner, req, out)
}

// withoutMarkup returns a reply in whose text, streamed or whole, no call is written out. It
// turns such calls into real ones where that is safe, or else asks again.
func (m *model) withoutMarkup(ctx context.Context, inner llm.Model, req *llm.Request, out *relay) (llm.Message, error) {
	for range 2 {
		out.restart()
		filter := written.NewFilter(req)
		reply, err := inner.Generate(ctx, req, func(d llm.Delta) {
			if d.Restart {
				filter = written.NewFilter(req)
			}
			d.Text = filter.Pass(d.Text)
			out.send(d)
		})
		if err != nil {
			return reply, err
		}
		if !filter.Found() {
			out.send(llm.Delta{Text: filter.Rest()})
			return reply, nil
		}
		shown := written.NewFilter(req).Pass(reply.Text)
		markup := reply.Text[len(shown):]
		reply.Text = strings.TrimSpace(shown)
		if _, isGuided := inner.(guided.Model); len(reply.Calls) == 0 && !isGuided { // A guided model has chosen to answer.
			reply.Calls, reply.Stop = m.callsToRun(req, shown, markup), llm.StopTools
		}
		if len(reply.Calls) > 0 || req.MaxTokens == 1 { // One token is asked for only to fill a cache.
			return reply, nil
		}
		again := *req
		again.Messages = slices.Clone(req.Messages)
		again.Messages[len(again.Messages)-1].Text += markupReminder
		req = &again
	}
	return llm.Message{}, turn.Notice(fmt.Sprintf(
		`The model %s keeps writing its tool calls as text. Switch on tool calling in its server, set toolCalls: "guided" or toolMarkup: true for it in models.providers, or choose another model.`, m.endpoint.Model.Ref()))
}

// callsToRun returns the calls in a reply's markup that count as the model's wish. A hosted
// service passes real calls on as such, so there none does unless the owner says so.
func (m *model) callsToRun(req *llm.Request, before, markup string) []llm.Call {
	selfHosted, allowed := m.describe != nil, m.settings.ToolMarkup
	if len(req.Tools) == 0 || req.TextOnly || !selfHosted && !allowed {
		return nil
	}
	calls, after := written.Calls(markup)
	if allowed && written.Tagged(markup) || written.Meant(req, before, markup, after) {
		return calls
	}
	return nil
}
