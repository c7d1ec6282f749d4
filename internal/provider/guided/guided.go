// Package guided gets tool calls out of a model that is too small to make them by itself.
//
// Left alone, such a model describes a call, garbles its markup, or says that it has done
// the job. So the server is given no tools. The prompt lists them, and a JSON schema, which
// the server enforces token by token, holds each reply to one call. Words for the user are
// a call too, of the tool "answer".
package guided

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// Temperature is low, because a choice of tool gains nothing from variety.
const Temperature = 0.2

// Applies reports whether a request can be guided. One that wants a schema of its own cannot.
func Applies(req *llm.Request) bool { return len(req.Tools) > 0 && len(req.Schema) == 0 }

// Model guides the model that it wraps. It takes only requests that [Applies] accepts.
type Model struct{ llm.Model }

// Generate implements [llm.Model].
func (m Model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	menu := newMenu(req.Tools)
	asked := *req
	asked.Tools, asked.TextOnly = nil, false
	asked.System, asked.Schema, asked.Messages = req.System+menu.text(), menu.schema(req.TextOnly), rewriteHistory(req.Messages, menu.answer)
	var live answerReader
	var streamed bool
	reply, err := m.Model.Generate(ctx, &asked, func(d llm.Delta) {
		d.Text = live.read(d.Text, menu.answer)
		streamed = streamed || d.Text != ""
		stream(d)
	})
	if err != nil {
		return reply, err
	}
	call, isCall := callIn(reply.Text)
	if isCall && call.Name != menu.answer {
		reply.Text, reply.Calls = "", []llm.Call{call}
		if reply.Stop == llm.StopEnd {
			reply.Stop = llm.StopTools
		}
		return reply, nil
	}
	if isCall {
		var whole answerReader
		reply.Text = whole.read(fmt.Sprintf(`{"name":%q,"arguments":%s`, call.Name, call.Args), menu.answer)
	} else if strings.HasPrefix(strings.TrimSpace(reply.Text), "{") {
		reply.Text = "" // The output ran out before it had named a tool.
	}
	if !streamed { // The server did not keep to the schema, so the text was not known for what it is.
		stream(llm.Delta{Text: reply.Text})
	}
	return reply, nil
}

// callStart matches a reply up to its arguments. The schema fixes the order of the members.
var callStart = lazy.Regexp(`^\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"arguments"\s*:\s*`)

// callIn returns the call that a reply is. If the output ran out, its arguments are incomplete.
func callIn(reply string) (llm.Call, bool) {
	var whole struct {
		Name      string    `json:"name"`
		Arguments codec.Raw `json:"arguments"`
	}
	if codec.Unmarshal([]byte(reply), &whole) == nil && whole.Name != "" {
		return llm.Call{ID: wire.NewCallID(), Name: whole.Name, Args: string(whole.Arguments)}, true
	}
	if start := callStart().FindStringSubmatch(reply); start != nil {
		return llm.Call{ID: wire.NewCallID(), Name: start[1], Args: reply[len(start[0]):]}, true
	}
	return llm.Call{}, false
}
