// Package gemini speaks Google's native generateContent protocol.
package gemini

import (
	"context"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// API is the protocol's name in config.
const API = "google-generative-ai"

type model struct{ *wire.Endpoint }

// New returns the model behind an endpoint.
func New(e *wire.Endpoint) llm.Model { return model{e} }

func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	path := "/models/" + url.PathEscape(strings.TrimPrefix(m.Model.Model, "models/")) + ":streamGenerateContent?alt=sse"
	r := reply{wire.Draft{Endpoint: m.Endpoint, Stream: stream}}
	return r.Finish(m.Post(ctx, path, m.KeyHeader("X-Goog-Api-Key", ""), m.encode(req), r.read))
}

type request struct {
	Tools      []toolSet `json:"tools,omitempty"`
	ToolConfig struct {
		Calling struct {
			Mode string `json:"mode"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig,omitzero"`
	System   content   `json:"systemInstruction,omitzero"`
	Contents []content `json:"contents"`
	Config   struct {
		MaxTokens   int       `json:"maxOutputTokens"`
		Temperature *float64  `json:"temperature,omitzero"`
		MIME        string    `json:"responseMimeType,omitzero"`
		Schema      codec.Raw `json:"responseJsonSchema,omitzero"`
		Thinking    thinking  `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
}

type thinking struct {
	Include bool   `json:"includeThoughts,omitzero"`
	Budget  *int   `json:"thinkingBudget,omitzero"`
	Level   string `json:"thinkingLevel,omitzero"`
}

type toolSet struct {
	Functions []function `json:"functionDeclarations"`
}

type function struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Parameters  codec.Raw `json:"parameters,omitzero"`
}

type content struct {
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Text      string   `json:"text,omitzero"`
	Thought   bool     `json:"thought,omitzero"`
	Image     blob     `json:"inlineData,omitzero"`
	Call      *call    `json:"functionCall,omitzero"`
	Response  response `json:"functionResponse,omitzero"`
	Signature string   `json:"thoughtSignature,omitzero"`
}

type blob struct {
	MIME string `json:"mimeType"`
	Data []byte `json:"data"`
}

type call struct {
	ID   string    `json:"id"`
	Name string    `json:"name"`
	Args codec.Raw `json:"args"`
}

type response struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Result struct {
		Output string `json:"output,omitzero"`
		Error  string `json:"error,omitzero"`
	} `json:"response"`
}

var levels = map[llm.Level]string{
	llm.ThinkOff: "MINIMAL", llm.ThinkMinimal: "MINIMAL", llm.ThinkLow: "LOW",
	llm.ThinkMedium: "MEDIUM", llm.ThinkHigh: "HIGH", llm.ThinkXHigh: "HIGH",
}

func (m model) encode(req *llm.Request) *request {
	out := &request{}
	config := &out.Config
	config.MaxTokens, config.Temperature = m.MaxTokens(req), m.Temperature
	config.Thinking.Include = req.Think.On()
	if req.Think != "" && m.Quirks.Has(wire.BudgetThinking) {
		config.Thinking.Budget = new(req.Think.Budget(config.MaxTokens))
	} else {
		config.Thinking.Level = levels[req.Think]
	}
	if len(req.Schema) > 0 {
		config.MIME, config.Schema = "application/json", req.Schema
	}
	if len(req.Tools) > 0 {
		out.Tools = []toolSet{{functions(req.Tools)}}
		if req.TextOnly {
			out.ToolConfig.Calling.Mode = "NONE"
		}
	}
	if req.System != "" {
		out.System = content{"user", []part{{Text: req.System}}}
	}
	for _, run := range wire.Sides(req.Messages) {
		to := content{Role: "user"}
		if run[0].Role == llm.Assistant {
			to.Role = "model"
		}
		for _, from := range run {
			to.Parts = append(to.Parts, parts(from)...)
		}
		out.Contents = append(out.Contents, to)
	}
	return out
}

func functions(specs []llm.ToolSpec) (out []function) {
	for _, spec := range specs {
		f := function{Name: spec.Name, Description: spec.Description}
		var schema struct {
			Properties map[string]codec.Raw `json:"properties"`
		}
		// An object without properties is refused.
		if codec.Unmarshal(spec.Schema, &schema) == nil && len(schema.Properties) > 0 {
			f.Parameters = spec.Schema
		}
		out = append(out, f)
	}
	return out
}

func parts(m llm.Message) (out []part) {
	if m.Role == llm.Tool {
		r := response{ID: m.CallID, Name: m.ToolName}
		if m.Failed {
			r.Result.Error = m.Text
		} else {
			r.Result.Output = m.Text
		}
		return []part{{Response: r}}
	}
	for _, image := range m.Images {
		out = append(out, part{Image: blob{image.MIME, image.Data}})
	}
	if wire.HasText(m) {
		text := part{Text: m.Text}
		for _, thought := range m.Thoughts {
			// Only a thought's signature is sent back.
			text.Signature = thought.Signature
		}
		out = append(out, text)
	}
	for i, c := range m.Calls {
		if i == 0 && c.Signature == "" {
			c.Signature = wire.ForeignSignature
		}
		out = append(out, part{Call: &call{c.ID, c.Name, codec.Raw(c.Args)}, Signature: c.Signature})
	}
	return out
}
