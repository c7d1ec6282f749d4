package openclaw

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
)

type message struct {
	Role string `json:"role"`
	// Content is a string, or a list of blocks.
	Content    codec.Raw      `json:"content"`
	Provider   string         `json:"provider"`
	Model      string         `json:"model"`
	StopReason llm.StopReason `json:"stopReason"`
	Abort      codec.Raw      `json:"openclawAbort"`
	ToolCallID string         `json:"toolCallId"`
	ToolName   string         `json:"toolName"`
	IsError    bool           `json:"isError"`
	Details    codec.Raw      `json:"details"`
	// Output is that of a command which the user ran.
	Output string `json:"output"`
}

type block struct {
	Type      string    `json:"type"`
	Text      string    `json:"text"`
	Thinking  string    `json:"thinking"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Arguments codec.Raw `json:"arguments"`
	Data      string    `json:"data"`
}

// importedAPI is no protocol of Chela's, so no model is handed the reasoning back,
// whose seals OpenClaw stores in forms of its own.
const importedAPI = "openclaw"

// replyTag is an order to OpenClaw, which a model would go on writing if its history had it.
var replyTag = lazy.Regexp(`\[\[ *reply_to(_current|:[^\]\n]*) *\]\] ?`)

// convert also returns how many parts of the message it has left out.
func (from message) convert() (to llm.Message, foreign int) {
	blocks := []block{{Type: "text", Text: from.Output}}
	if from.Content.Kind() == '"' {
		// The content is known to be a string.
		_ = codec.Unmarshal(from.Content, &blocks[0].Text)
	} else if len(from.Content) > 0 && codec.Unmarshal(from.Content, &blocks) != nil {
		foreign++
	}
	var texts []string
	for _, b := range blocks {
		switch b.Type {
		case "text":
			texts = append(texts, b.Text)
		case "thinking":
			to.Thoughts = append(to.Thoughts, llm.Thought{Text: b.Thinking})
		case "toolCall":
			to.Calls = append(to.Calls, llm.Call{ID: b.ID, Name: b.Name, Args: cmp.Or(string(b.Arguments), "{}")})
		default:
			data, _ := base64.StdEncoding.DecodeString(b.Data)
			if image, err := llm.NewImage(data); err == nil && from.Role != "assistant" {
				to.Images = append(to.Images, image)
			} else {
				foreign++
			}
		}
	}
	to.Text = strings.Join(texts, "\n")
	switch from.Role {
	case "assistant":
		to.Text = replyTag().ReplaceAllString(to.Text, "")
		to.Role, to.Stop = llm.Assistant, from.StopReason
		// OpenClaw names itself as the provider of its own notices.
		if from.Provider != "openclaw" {
			to.Author = llm.Author{API: importedAPI, Provider: from.Provider, Model: from.Model}
		}
	case "toolResult":
		var details struct {
			Status string `json:"status"`
		}
		// Each tool's details have their own shape, so a mismatch is expected.
		_ = codec.Unmarshal(from.Details, &details)
		to.Role, to.CallID, to.ToolName, to.Failed = llm.Tool, from.ToolCallID, from.ToolName, from.IsError || details.Status == "error"
	default:
		to.Role, to.Relayed = llm.User, from.Role != "user"
	}
	return to, foreign
}
