package oracle

import (
	"encoding/base64"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

var claudeStops = map[string]llm.StopReason{"end_turn": llm.StopEnd, "tool_use": llm.StopTools, "max_tokens": llm.StopLength}

// The SDK stays at v1, which speaks version 2023-06-01 of the API. So does Chela, because
// compatible servers know no other.
func TestMessages(t *testing.T) {
	for model, reason := range map[string]func(*anthropic.MessageNewParams){
		"claude-haiku-4-5": func(p *anthropic.MessageNewParams) { p.Thinking = anthropic.ThinkingConfigParamOfEnabled(8192) },
		"claude-sonnet-5-5": func(p *anthropic.MessageNewParams) {
			p.Thinking.OfAdaptive, p.OutputConfig.Effort = &anthropic.ThinkingConfigAdaptiveParam{}, anthropic.OutputConfigEffortMedium
		},
	} {
		tr := trial{api: "anthropic-messages", model: model, headers: []string{"X-Api-Key", "Anthropic-Version"}}
		tr.thoughts = []llm.Thought{{Text: musing, Signature: tr.seal(musing)}, {Redacted: true, Signature: tr.seal("")}}
		tr.compare(t, func(t *testing.T, root string) llm.Message {
			mark := anthropic.NewCacheControlEphemeralParam()
			asked, answered, failed := anthropic.NewTextBlock(question), anthropic.NewToolResultBlock("a", found, false), anthropic.NewToolResultBlock("b", missing, true)
			asked.OfText.CacheControl, failed.OfToolResult.CacheControl = mark, mark
			answered.OfToolResult.IsError = anthropic.ToolResultBlockParam{}.IsError
			params := anthropic.MessageNewParams{
				Model: model, MaxTokens: maxTokens,
				System:       []anthropic.TextBlockParam{{Text: system, CacheControl: mark}},
				OutputConfig: anthropic.OutputConfigParam{Format: anthropic.JSONOutputFormatParam{Schema: decoded[object](t, schema)}},
				Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
					Name: "read", Description: anthropic.String(purpose),
					InputSchema: anthropic.ToolInputSchemaParam{Properties: decoded[object](t, schema)["properties"], Required: []string{"path"}},
				}}},
				Messages: []anthropic.MessageParam{
					anthropic.NewUserMessage(anthropic.NewImageBlockBase64(picture.MIME, base64.StdEncoding.EncodeToString(picture.Data)), asked),
					anthropic.NewAssistantMessage(
						anthropic.NewThinkingBlock(tr.seal(musing), musing), anthropic.NewRedactedThinkingBlock(tr.seal("")), anthropic.NewTextBlock(preamble),
						anthropic.NewToolUseBlock("a", decoded[object](t, argsA), "read"), anthropic.NewToolUseBlock("b", decoded[object](t, argsB), "read")),
					anthropic.NewUserMessage(answered, failed),
				},
			}
			reason(&params)
			// A service, unlike a client, takes nothing from the environment.
			service := anthropic.NewMessageService(option.WithBaseURL(root), option.WithAPIKey(fakemodel.Key))
			stream := service.NewStreaming(t.Context(), params)
			var whole anthropic.Message
			for stream.Next() {
				require.NoError(t, whole.Accumulate(stream.Current()))
			}
			require.NoError(t, stream.Err())

			u := whole.Usage
			m := llm.Message{Stop: claudeStops[string(whole.StopReason)], Usage: llm.Usage{
				Input: int(u.InputTokens), Output: int(u.OutputTokens), CacheRead: int(u.CacheReadInputTokens), CacheWrite: int(u.CacheCreationInputTokens),
			}}
			for _, block := range whole.Content {
				m.Text += block.Text
				switch block.Type {
				case "thinking":
					m.Thoughts = append(m.Thoughts, llm.Thought{Text: block.Thinking, Signature: block.Signature})
				case "tool_use":
					m.Calls = append(m.Calls, llm.Call{ID: block.ID, Name: block.Name, Args: string(block.Input)})
				}
			}
			return m
		})
	}
}
