package history

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
)

func TestRepairPairsCallsAndDropsStrays(t *testing.T) {
	stored := []llm.Message{
		{Role: llm.Tool, CallID: "lost", Text: "stray"},
		{Role: llm.Assistant, Calls: []llm.Call{{ID: "a", Name: "read", Args: `{"path":`}, {ID: "a", Name: "no such!", Args: `{}`}, {ID: "b", Name: "exec", Args: `{}`}}},
		{Role: llm.Tool, CallID: "a", Text: "first"},
		{Role: llm.Tool, CallID: "a"},
		{Role: llm.Tool, CallID: "other", Text: "stray"},
		{Role: llm.User, Text: "hello?"},
	}
	calls := []llm.Call{{ID: "a", Name: "read", Args: `{}`}, {ID: "call_1", Name: "no_such_", Args: `{}`}, {ID: "b", Name: "exec", Args: `{}`}}
	require.Equal(t, []llm.Message{
		{Role: llm.User, Text: noContent},
		{Role: llm.Assistant, Calls: calls},
		calls[0].Result("first", false),
		calls[1].Result(noContent, false),
		calls[2].Result(llm.InterruptedResult, true),
		{Role: llm.Assistant, Text: noReply},
		{Role: llm.User, Text: "hello?"},
	}, Repair(stored))
	require.Equal(t, `{"path":`, stored[1].Calls[0].Args, "what is stored stays as it was")
}
