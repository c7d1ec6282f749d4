package gate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

func TestSixtyToolsCostOnlyTheirNames(t *testing.T) {
	var tools []*tool.Tool
	for i := range 60 {
		remote := echo(fmt.Sprintf("mcp__server__tool_%d", i), func(string) []tool.Need { return nil })
		remote.OnDemand, remote.Description = true, fmt.Sprintf("Handles topic%d. %s", i, strings.Repeat("Many details. ", 20))
		tools = append(tools, remote)
	}
	b := newBench(t, tools...)
	b.turn.Policy = func(name string) error {
		return map[bool]error{true: errors.New("removed")}[name == "mcp__server__tool_13"]
	}
	use := func(name, args string) string {
		b.call = llm.Call{ID: "c", Name: name, Args: args}
		b.key = store.CallKey{Entry: b.record(llm.Message{Role: llm.Assistant, Calls: []llm.Call{b.call}})}
		return b.resume()
	}
	specs := b.gate.Specs(b.turn)
	require.Less(t, (&llm.Request{Tools: specs}).Tokens(), 500)
	require.Contains(t, specs[0].Description, "mcp__server__tool_59")
	require.NotContains(t, specs[0].Description, "tool_13")

	require.Regexp(t, `(?s)^mcp__server__tool_42: Handles.*"required":\["value"\]`, use("tool_search", `{"query":"TOPIC42"}`))
	require.Equal(t, "hi", use("tool_call", `{"name":"mcp__server__tool_42","arguments":{"value":"hi"}}`))
	require.Equal(t, "hi", use("tool_call", `{"name":"mcp__server__tool_42","arguments":"{\"value\":\"hi\"}"}`))
	require.Contains(t, use("mcp__server__tool_7", `{}`), "Parameters: {")
	require.Equal(t, specs, b.gate.Specs(b.turn), "the prefix has not changed")

	require.Contains(t, use("tool_search", `{"query":"topic13"}`), "no tool matches")
	require.Contains(t, use("tool_call", `{"name":"mcp__server__tool_13","arguments":{"value":"hi"}}`), "not available here")
}
