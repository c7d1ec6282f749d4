package oracle

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/genai"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestGenerateContent(t *testing.T) {
	for model, thinking := range map[string]*genai.ThinkingConfig{
		"gemini-2.5-flash": {IncludeThoughts: true, ThinkingBudget: new(int32(8192))},
		"gemini-3.5-flash": {IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevelMedium},
	} {
		tr := trial{api: "google-generative-ai", path: "/v1beta", model: model, headers: []string{"X-Goog-Api-Key"}}
		tr.signature = tr.seal("read")
		tr.compare(t, func(t *testing.T, root string) (m llm.Message) {
			client, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: fakemodel.Key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: root, APIVersion: "v1beta"}})
			require.NoError(t, err)
			signature, err := base64.StdEncoding.DecodeString(tr.signature)
			require.NoError(t, err)
			contents := []*genai.Content{
				genai.NewContentFromParts([]*genai.Part{genai.NewPartFromBytes(picture.Data, picture.MIME), genai.NewPartFromText(question)}, genai.RoleUser),
				genai.NewContentFromParts([]*genai.Part{
					genai.NewPartFromText(preamble),
					{FunctionCall: &genai.FunctionCall{ID: "a", Name: "read", Args: decoded[object](t, argsA)}, ThoughtSignature: signature},
					{FunctionCall: &genai.FunctionCall{ID: "b", Name: "read", Args: decoded[object](t, argsB)}},
				}, genai.RoleModel),
				genai.NewContentFromParts([]*genai.Part{
					{FunctionResponse: &genai.FunctionResponse{ID: "a", Name: "read", Response: object{"output": found}}},
					{FunctionResponse: &genai.FunctionResponse{ID: "b", Name: "read", Response: object{"error": missing}}},
				}, genai.RoleUser),
			}
			config := &genai.GenerateContentConfig{
				SystemInstruction: genai.NewContentFromText(system, genai.RoleUser), MaxOutputTokens: maxTokens, ThinkingConfig: thinking,
				ResponseMIMEType: "application/json", ResponseJsonSchema: decoded[object](t, schema),
				Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "read", Description: purpose, Parameters: decoded[*genai.Schema](t, schema)}}}},
			}
			m.Stop = llm.StopEnd
			for chunk, err := range client.Models.GenerateContentStream(t.Context(), model, contents, config) {
				require.NoError(t, err)
				for _, part := range chunk.Candidates[0].Content.Parts {
					switch call := part.FunctionCall; {
					case call != nil:
						args, err := codec.Marshal(call.Args)
						require.NoError(t, err)
						m.Calls = append(m.Calls, llm.Call{ID: call.ID, Name: call.Name, Args: string(args), Signature: base64.StdEncoding.EncodeToString(part.ThoughtSignature)})
						m.Stop = llm.StopTools
					case part.Thought:
						m.Thoughts = append(m.Thoughts, llm.Thought{Text: part.Text})
					default:
						m.Text += part.Text
					}
				}
				if chunk.Candidates[0].FinishReason == genai.FinishReasonMaxTokens {
					m.Stop = llm.StopLength
				}
				if u := chunk.UsageMetadata; u != nil {
					m.Usage = llm.Usage{Input: int(u.PromptTokenCount - u.CachedContentTokenCount), Output: int(u.CandidatesTokenCount), CacheRead: int(u.CachedContentTokenCount)}
				}
			}
			return m
		})
	}
}
