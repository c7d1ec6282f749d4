package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// A server whose template does not fit its model lets calls through as text.
const (
	openTag, closeTag = "<tool_call>", "</tool_call>"
	markupReminder    = "\n\n[Do not write <tool_call> markup. Call a tool through the tool interface if one is offered, or else answer in plain words.]"
)

// withoutMarkup returns a reply in whose text, streamed or whole, no call is written
// out. It turns such calls into real ones if the owner allows it, or else asks again.
func (m *model) withoutMarkup(ctx context.Context, inner llm.Model, req *llm.Request, out *relay) (llm.Message, error) {
	for range 2 {
		out.restart()
		var filter markupFilter
		reply, err := inner.Generate(ctx, req, func(d llm.Delta) {
			d.Text = filter.pass(d.Text)
			out.send(d)
		})
		if err != nil {
			return reply, err
		}
		if !filter.found {
			out.send(llm.Delta{Text: filter.held})
			return reply, nil
		}
		markup := reply.Text[filter.passed:]
		reply.Text = strings.TrimSpace(reply.Text[:filter.passed])
		if len(reply.Calls) == 0 && m.settings.ToolMarkup && len(req.Tools) > 0 && !req.TextOnly {
			reply.Calls, reply.Stop = parseMarkup(markup), llm.StopTools
		}
		if len(reply.Calls) > 0 {
			return reply, nil
		}
		again := *req
		again.Messages = slices.Clone(req.Messages)
		again.Messages[len(again.Messages)-1].Text += markupReminder
		req = &again
	}
	return llm.Message{}, turn.Notice(fmt.Sprintf(
		"The model %s keeps writing its tool calls as text. Switch on tool calling in its server, set toolMarkup: true for it in models.providers, or choose another model.", m.endpoint.Model.Ref()))
}

// A markupFilter passes text up to the first tag that is not quoted as code.
type markupFilter struct {
	held   string // what may yet become the tag
	passed int
	inCode bool
	found  bool
}

func (f *markupFilter) pass(text string) string {
	if f.found {
		return ""
	}
	text, f.held = f.held+text, ""
	for i := range len(text) {
		if text[i] == '`' {
			f.inCode = !f.inCode
		}
		if rest := text[i:]; text[i] == '<' && !f.inCode && (strings.HasPrefix(rest, openTag) || strings.HasPrefix(openTag, rest)) {
			text, f.held, f.found = text[:i], rest, len(rest) >= len(openTag)
			break
		}
	}
	f.passed += len(text)
	return text
}

// parseMarkup returns the calls in markup, or none if any is malformed.
func parseMarkup(markup string) (calls []llm.Call) {
	for _, block := range strings.Split(markup, openTag)[1:] {
		block, _, _ = strings.Cut(block, closeTag)
		call := struct {
			Name      string    `json:"name"`
			Arguments codec.Raw `json:"arguments"`
		}{Arguments: codec.Raw("{}")}
		if codec.Unmarshal([]byte(block), &call) != nil || call.Name == "" {
			return nil
		}
		args := string(call.Arguments)
		_ = codec.Unmarshal(call.Arguments, &args) // some models put the object in a string
		calls = append(calls, llm.Call{ID: wire.NewCallID(), Name: call.Name, Args: args})
	}
	return calls
}
