package turn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

func TestEachKindOfWorkKeepsItsReleasedForm(t *testing.T) {
	const common = `"source":"s","time":"2026-01-02T03:04:05Z","origin":"user","session":"agent:main:main","role":"owner","text":"x"`
	for members, work := range map[string]Work{
		``:                    nil,
		`,"chore":"compact"`:  Compact{},
		`,"chore":"context"`:  ShowContext{},
		`,"chore":"/weather"`: Command{Name: "weather"},
		`,"chore":"note","seed":[{"role":"user","text":"hi"}]`:       Note{Messages: []llm.Message{{Role: llm.User, Text: "hi"}}},
		`,"chore":"invoke","call":{"id":"","name":"ls","args":"{}"}`: Invoke{Call: llm.Call{Name: "ls", Args: "{}"}},
	} {
		stored := "{" + common + members + "}"
		var req Request
		require.NoError(t, codec.UnmarshalStrict([]byte(stored), &req))
		require.Equal(t, work, req.Work)
		require.Empty(t, req.Seed)
		again, err := codec.Marshal(&req)
		require.NoError(t, err)
		require.JSONEq(t, stored, string(again))
	}
}

func TestAnEnvelopeMayReplyToAWholeRequestButHasNoUnknownKeys(t *testing.T) {
	var req Request
	require.NoError(t, codec.UnmarshalStrict([]byte(`{"source":"s","replyTo":{"source":"","text":"","origin":"","session":"agent:main:main","role":"owner"}}`), &req))
	require.Equal(t, &Authority{Session: "agent:main:main", Role: Owner}, req.ReplyTo)
	require.ErrorContains(t, codec.UnmarshalStrict([]byte(`{"source":"s","txet":"x"}`), &req), "txet")
}
