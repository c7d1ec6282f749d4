package bedrock

import (
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/anthropic"
	"github.com/chela-agent/chela/internal/provider/wire"
)

type request struct {
	ToolConfig struct {
		Tools []tool `json:"tools"`
	} `json:"toolConfig,omitzero"`
	System    []block   `json:"system,omitempty"`
	Messages  []message `json:"messages"`
	Inference struct {
		MaxTokens   int      `json:"maxTokens,omitzero"`
		Temperature *float64 `json:"temperature,omitzero"`
	} `json:"inferenceConfig,omitzero"`
	Reasoning anthropic.Reasoning `json:"additionalModelRequestFields,omitzero"`
	Output    struct {
		Format struct {
			Type      string `json:"type"`
			Structure struct {
				JSON struct {
					Name   string `json:"name"`
					Schema string `json:"schema"`
				} `json:"jsonSchema"`
			} `json:"structure"`
		} `json:"textFormat"`
	} `json:"outputConfig,omitzero"`
}

type tool struct {
	Spec struct {
		Name        string `json:"name"`
		Description string `json:"description,omitzero"`
		Schema      struct {
			JSON codec.Raw `json:"json"`
		} `json:"inputSchema"`
	} `json:"toolSpec"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// A block has exactly one of its fields.
type block struct {
	Text  string `json:"text,omitzero"`
	Image struct {
		Format string `json:"format"`
		Source struct {
			Bytes []byte `json:"bytes"`
		} `json:"source"`
	} `json:"image,omitzero"`
	Reasoning struct {
		Text struct {
			Text      string `json:"text"`
			Signature string `json:"signature"`
		} `json:"reasoningText,omitzero"`
		Redacted string `json:"redactedContent,omitzero"`
	} `json:"reasoningContent,omitzero"`
	ToolUse    toolUse    `json:"toolUse,omitzero"`
	ToolResult toolResult `json:"toolResult,omitzero"`
	CachePoint cachePoint `json:"cachePoint,omitzero"`
}

type toolUse struct {
	ID    string    `json:"toolUseId"`
	Name  string    `json:"name"`
	Input codec.Raw `json:"input"`
}

type toolResult struct {
	ID      string  `json:"toolUseId"`
	Content []block `json:"content"`
	Status  string  `json:"status,omitzero"`
}

type cachePoint struct {
	Type string `json:"type"`
}

func (m model) encode(req *llm.Request) *request {
	out := &request{}
	// Reasoning, cache points and a result's status are each vendor's own matter.
	claude := strings.Contains(m.Model.Model, "claude")
	if claude {
		out.Reasoning = anthropic.ReasoningFor(m.Endpoint, req)
	}
	if !m.Quirks.Has(wire.NoMaxTokens) {
		out.Inference.MaxTokens = m.MaxTokens(req)
	}
	if !out.Reasoning.On() {
		out.Inference.Temperature = m.Temperature
	}
	if format := &out.Output.Format; len(req.Schema) > 0 {
		format.Type, format.Structure.JSON.Name, format.Structure.JSON.Schema = "json_schema", "reply", string(req.Schema)
	}
	for _, spec := range req.Tools {
		var t tool
		t.Spec.Name, t.Spec.Description, t.Spec.Schema.JSON = spec.Name, spec.Description, spec.Schema
		out.ToolConfig.Tools = append(out.ToolConfig.Tools, t)
	}
	var mark []block
	if claude && !m.Quirks.Has(wire.NoCachePoints) {
		mark = []block{{CachePoint: cachePoint{"default"}}}
	}
	if req.System != "" {
		out.System = append([]block{{Text: req.System}}, mark...)
	}
	runs := wire.Sides(req.Messages)
	for i, run := range runs {
		to := message{Role: "user"}
		for _, from := range run {
			to.Content = append(to.Content, blocks(from, claude)...)
		}
		if run[0].Role == llm.Assistant {
			to.Role = "assistant"
		} else if i >= len(runs)-3 {
			// Cache points mark the end of this request, and of the one before.
			to.Content = append(to.Content, mark...)
		}
		out.Messages = append(out.Messages, to)
	}
	return out
}

func blocks(m llm.Message, withStatus bool) (out []block) {
	for _, thought := range m.Thoughts {
		var b block
		switch {
		case thought.Signature == "":
			continue
		case thought.Redacted:
			b.Reasoning.Redacted = thought.Signature
		default:
			b.Reasoning.Text.Text, b.Reasoning.Text.Signature = thought.Text, thought.Signature
		}
		out = append(out, b)
	}
	for _, image := range m.Images {
		var b block
		b.Image.Format, b.Image.Source.Bytes = strings.TrimPrefix(image.MIME, "image/"), image.Data
		out = append(out, b)
	}
	if wire.HasText(m) {
		out = append(out, block{Text: m.Text})
	}
	for _, call := range m.Calls {
		out = append(out, block{ToolUse: toolUse{call.ID, call.Name, codec.Raw(call.Args)}})
	}
	if m.Role != llm.Tool {
		return out
	}
	result := toolResult{ID: m.CallID, Content: out}
	if m.Failed && withStatus {
		result.Status = "error"
	}
	return []block{{ToolResult: result}}
}
