package oracle

import (
	"context"
	"encoding/base64"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
)

func TestConverseStream(t *testing.T) {
	tr := trial{api: "bedrock-converse-stream", model: "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0"}
	tr.thoughts = []llm.Thought{{Text: musing, Signature: tr.seal(musing)}, {Redacted: true, Signature: tr.seal("")}}
	tr.compare(t, func(t *testing.T, root string) llm.Message {
		client := bedrockruntime.New(bedrockruntime.Options{
			Region: "us-east-1", BaseEndpoint: &root, Retryer: aws.NopRetryer{},
			Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, nil
			}),
		})
		out, err := client.ConverseStream(t.Context(), converseInput(t, &tr))
		require.NoError(t, err)
		var m llm.Message
		for event := range out.GetStream().Events() {
			addEvent(&m, event)
		}
		require.NoError(t, out.GetStream().Close())
		return m
	})
}

func converseInput(t *testing.T, tr *trial) *bedrockruntime.ConverseStreamInput {
	doc := func(text string) document.Interface { return document.NewLazyDocument(decoded[object](t, text)) }
	use := func(id, args string) types.ContentBlock {
		return &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: &id, Name: new("read"), Input: doc(args)}}
	}
	result := func(id, text string, status types.ToolResultStatus) types.ContentBlock {
		return &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
			ToolUseId: &id, Status: status, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: text}},
		}}
	}
	redacted, err := base64.StdEncoding.DecodeString(tr.seal(""))
	require.NoError(t, err)
	mark := types.CachePointBlock{Type: types.CachePointTypeDefault}
	return &bedrockruntime.ConverseStreamInput{
		ModelId:                      &tr.model,
		InferenceConfig:              &types.InferenceConfiguration{MaxTokens: new(int32(maxTokens))},
		AdditionalModelRequestFields: doc(`{"thinking":{"type":"enabled","budget_tokens":8192}}`),
		System:                       []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: system}, &types.SystemContentBlockMemberCachePoint{Value: mark}},
		ToolConfig: &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
			Name: new("read"), Description: new(purpose), InputSchema: &types.ToolInputSchemaMemberJson{Value: doc(schema)},
		}}}},
		OutputConfig: &types.OutputConfig{TextFormat: &types.OutputFormat{
			Type:      types.OutputFormatTypeJsonSchema,
			Structure: &types.OutputFormatStructureMemberJsonSchema{Value: types.JsonSchemaDefinition{Name: new("reply"), Schema: new(schema)}},
		}},
		Messages: []types.Message{
			{Role: types.ConversationRoleUser, Content: []types.ContentBlock{
				&types.ContentBlockMemberImage{Value: types.ImageBlock{Format: types.ImageFormatPng, Source: &types.ImageSourceMemberBytes{Value: picture.Data}}},
				&types.ContentBlockMemberText{Value: question}, &types.ContentBlockMemberCachePoint{Value: mark},
			}},
			{Role: types.ConversationRoleAssistant, Content: []types.ContentBlock{
				&types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{
					Value: types.ReasoningTextBlock{Text: new(musing), Signature: new(tr.seal(musing))},
				}},
				&types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberRedactedContent{Value: redacted}},
				&types.ContentBlockMemberText{Value: preamble}, use("a", argsA), use("b", argsB),
			}},
			{Role: types.ConversationRoleUser, Content: []types.ContentBlock{
				result("a", found, ""), result("b", missing, types.ToolResultStatusError), &types.ContentBlockMemberCachePoint{Value: mark},
			}},
		},
	}
}

func addEvent(m *llm.Message, event types.ConverseStreamOutput) {
	switch event := event.(type) {
	case *types.ConverseStreamOutputMemberContentBlockStart:
		start := event.Value.Start.(*types.ContentBlockStartMemberToolUse).Value
		m.Calls = append(m.Calls, llm.Call{ID: *start.ToolUseId, Name: *start.Name})
	case *types.ConverseStreamOutputMemberContentBlockDelta:
		switch delta := event.Value.Delta.(type) {
		case *types.ContentBlockDeltaMemberText:
			m.Text += delta.Value
		case *types.ContentBlockDeltaMemberToolUse:
			m.Calls[len(m.Calls)-1].Args += *delta.Value.Input
		case *types.ContentBlockDeltaMemberReasoningContent:
			if m.Thoughts == nil {
				m.Thoughts = make([]llm.Thought, 1)
			}
			switch piece := delta.Value.(type) {
			case *types.ReasoningContentBlockDeltaMemberText:
				m.Thoughts[0].Text += piece.Value
			case *types.ReasoningContentBlockDeltaMemberSignature:
				m.Thoughts[0].Signature += piece.Value
			}
		}
	case *types.ConverseStreamOutputMemberMessageStop:
		m.Stop = claudeStops[string(event.Value.StopReason)]
	case *types.ConverseStreamOutputMemberMetadata:
		u := event.Value.Usage
		m.Usage = llm.Usage{Input: int(*u.InputTokens), Output: int(*u.OutputTokens), CacheRead: int(*u.CacheReadInputTokens), CacheWrite: int(*u.CacheWriteInputTokens)}
	}
}
