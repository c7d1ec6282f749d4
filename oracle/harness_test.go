package oracle

import (
	"log/slog"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// The conversation, which each test writes again in its SDK's terms.
const (
	system    = "Be brief."
	question  = "What is <this> & \"that\"? 🦀"
	musing    = "Two files."
	preamble  = "Looking."
	argsA     = `{"path":"a"}`
	argsB     = `{"path":"b"}`
	found     = "a cat"
	missing   = "no such file"
	purpose   = "Read a file"
	schema    = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	maxTokens = 20_000
)

var picture = llm.Image{MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n\xff\xfe")}

// replies are the streams that both sides read.
var replies = map[string]fakemodel.Reply{
	"text":   {Text: "Grüß dich,\n\n\"世界\"", Usage: llm.Usage{Input: 5, Output: 6}},
	"length": {Text: "It was a dark", Length: true, Usage: llm.Usage{Input: 5, Output: 6}},
	"calls": {
		Thoughts: []fakemodel.Thought{{Text: "Let me see."}}, Text: "Once more.", Usage: llm.Usage{Input: 5, Output: 6, CacheRead: 70},
		Calls: []llm.Call{{ID: "c", Name: "read", Args: `{"path":"é\"c"}`}, {ID: "d", Name: "read", Args: `{}`}},
	},
}

// A trial is one protocol, with the conversation's details that differ by vendor.
type trial struct {
	api, path, model string
	// headers must arrive alike from both sides.
	headers []string
	// thoughts and signature are on the conversation's assistant message.
	thoughts  []llm.Thought
	signature string
}

func (tr *trial) seal(text string) string {
	return fakemodel.Request{API: tr.api, Model: tr.model}.Seal(text)
}

// compare has Chela and an SDK each send the conversation, for each reply.
func (tr *trial) compare(t *testing.T, sdk func(t *testing.T, root string) llm.Message) {
	for name, reply := range replies {
		t.Run(name, func(t *testing.T) {
			fake := &fakemodel.Server{}
			fake.Script(reply, reply)
			server := httptest.NewServer(fake)
			defer server.Close()

			want, got := sdk(t, server.URL), tr.chela(t, server)
			want.Role, want.Author = got.Role, got.Author
			require.Equal(t, want, got)

			require.Empty(t, fake.Refusals())
			theirs, ours := fake.Requests()[0], fake.Requests()[1]
			require.JSONEq(t, string(theirs.Body), string(ours.Body))
			require.Equal(t, theirs.URL, ours.URL)
			for _, name := range tr.headers {
				require.NotEmpty(t, theirs.Header.Get(name))
				require.Equal(t, theirs.Header.Get(name), ours.Header.Get(name))
			}
		})
	}
}

func (tr *trial) chela(t *testing.T, server *httptest.Server) llm.Message {
	registry := &provider.Registry{
		Providers: map[string]provider.Provider{"p": {
			API: tr.api, BaseURL: server.URL + tr.path, Keys: []string{fakemodel.Key},
			Models: map[string]provider.Settings{tr.model: {MaxTokens: maxTokens}},
		}},
		Getenv: func(string) string { return "" }, HTTP: server.Client(), Log: slog.New(slog.DiscardHandler),
		Redact: func(s string) string { return s }, Meter: func(m llm.Model) llm.Model { return m },
	}
	model, err := registry.Chain(llm.ThinkMedium, "p/"+tr.model)
	require.NoError(t, err)
	a, b := llm.Call{ID: "a", Name: "read", Args: argsA, Signature: tr.signature}, llm.Call{ID: "b", Name: "read", Args: argsB}
	reply, err := model.Generate(t.Context(), &llm.Request{
		System: system, Schema: codec.Raw(schema),
		Tools: []llm.ToolSpec{{Name: "read", Description: purpose, Schema: codec.Raw(schema)}},
		Messages: []llm.Message{
			{Role: llm.User, Text: question, Images: []llm.Image{picture}},
			{Role: llm.Assistant, Author: model.Info().Author, Thoughts: tr.thoughts, Text: preamble, Calls: []llm.Call{a, b}},
			a.Result(found, false), b.Result(missing, true),
		},
	}, func(llm.Delta) {})
	require.NoError(t, err)
	return reply
}

// decoded returns JSON as the type that an SDK wants it in.
func decoded[T any](t *testing.T, text string) (v T) {
	require.NoError(t, codec.Unmarshal([]byte(text), &v))
	return v
}

// object is how the SDKs take JSON.
type object = map[string]any
