package written_test

import (
	"html"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/written"
)

func request(messages ...llm.Message) *llm.Request {
	return &llm.Request{Messages: messages, Tools: []llm.ToolSpec{{Name: "read"}, {Name: "tool_search"}, {Name: "use_tool", Reaches: []string{"cron"}}}}
}

// byteByByte returns what a reader sees of a reply that arrives in the smallest pieces.
func byteByByte(req *llm.Request, reply string) (shown string, found bool) {
	f := written.NewFilter(req)
	for i := range len(reply) {
		shown += f.Pass(reply[i : i+1])
	}
	if f.Found() {
		return shown, true
	}
	return shown + f.Rest(), false
}

func TestCallsAreHiddenAndUnderstoodHoweverTheyAreWritten(t *testing.T) {
	const read = `read {"path": "a"}`
	for _, c := range []struct{ reply, shown, calls string }{
		{"<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n</tool_call>", "", read},
		{`One moment. <tool_call>[{"name": "read", "arguments": {"path": "a"}}, {"name": "cron"}]</tool_call>`, "One moment. ", read + "; cron {}"},
		{`<tool_search>{"query": "cron"}</tool_search>`, "", `tool_search {"query": "cron"}`},
		{"<tools>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n</tools>", "", read},
		{"<tool name=\"read\">\n{\"arguments\": {\"path\": \"a\"}}\n</tool_call>", "", read},
		{`<tool_call name="read" arguments={"path": "a"} />`, "", read},
		{`<function=read>{"path": "a"}</function>`, "", read},
		{`[TOOL_CALLS][{"name": "read", "arguments": {"path": "a"}}]`, "", read},
		{`<|python_tag|>{"name": "read", "parameters": {"path": "a"}}`, "", read},
		{`{"type": "function", "function": {"name": "read", "arguments": "{\"path\": \"a\"}"}}`, "", read},
		{"Sure.\n\n{ \"name\": \"read\", \"arguments\": {\"path\": \"a\"} }\n\nIt says {nothing}.", "Sure.\n\n", read},
		{"```json\n{\n    \"name\": \"cron\",\n    \"arguments\": {\"action\": \"list\"}\n}\n```", "", `cron {"action": "list"}`},
		{`Read({"path": "a"})`, "", `Read {"path": "a"}`},
		{"{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n</think>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}", "", read},
		{"Use `x`, ~~not~~ ` y.\n```\nz\n```\nread({\"path\": \"a\"})", "Use `x`, ~~not~~ ` y.\n```\nz\n```\n", read},

		// These are hidden, and have to be asked for again.
		{`{'name': 'read', 'arguments': {'path': 'a'}}`, "", ""},
		{`read(path="a", offset=2)`, "", ""},
		{"Sure!\n{\"tool\": \"read\", \"path\": \"a\"}", "Sure!\n", ""},
		{`<tool_search>reminders</tool_search>`, "", ""},
		{`<function_calls><invoke name="read"><parameter name="path">a</parameter></invoke>`, "", ""},
		{`<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call><tool_call>{"name":`, "", ""},
	} {
		shown, found := byteByByte(request(), c.reply)
		require.True(t, found, c.reply)
		require.Equal(t, c.shown, shown, c.reply)
		var calls []string
		read, _ := written.Calls(c.reply[len(shown):])
		for _, call := range read {
			calls = append(calls, call.Name+" "+call.Args)
		}
		require.Equal(t, c.calls, strings.Join(calls, "; "), c.reply)
	}
}

func TestOtherTextPassesWhole(t *testing.T) {
	for _, reply := range []string{
		"Read the manual.\nread (twice) if need be", "A call looks like this:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```",
		`{"name": "Lisbon", "arguments": 3}`, "Qwen writes `<tool_call>` first.", "1 < tool_calls and <read> and [a link](b)",
		"```go\nread({\n```", "ends with <tool_", `It is {"name": "read"} in the file.`, "茶 → re",
		"I advise against it:\n\n    read({\"path\": \"a\"})\n\nShall I?", "So:\n~~~\nread({\"path\": \"a\"})\n~~~", "So:\n````\n```\nread({})\n```\n````",
		"Write ``<tool_call>`` there.", "<read>{text}</read>", "```json\n{\"name\": \"cron\", \"version\": \"1.0\"}\n```",
	} {
		shown, found := byteByByte(request(), reply)
		require.False(t, found, reply)
		require.Equal(t, reply, shown)
	}
	wantsJSON := request()
	wantsJSON.Schema = codec.Raw(`{"type":"object"}`)
	_, found := byteByByte(wantsJSON, `{"name": "read"}`)
	require.False(t, found)
}

func TestAWordThatOpensNoCallIsNotHeldBack(t *testing.T) {
	require.Equal(t, "r ", written.NewFilter(request()).Pass("r "))
}

func TestOnlyACallThatIsPlainlyMeantCounts(t *testing.T) {
	const call = `{"name": "read", "arguments": {"path": "a"}}`
	meant := func(reply string, given ...llm.Message) bool {
		shown, found := byteByByte(request(), reply)
		require.True(t, found, reply)
		_, after := written.Calls(reply[len(shown):])
		return written.Meant(request(given...), shown, reply[len(shown):], after)
	}
	require.True(t, meant(call+"\n"))
	require.True(t, meant("```json\n"+call+"\n```"))
	require.True(t, meant("One moment.\n<tool_call>"+call+"</tool_call>", llm.Message{Role: llm.Assistant, Text: call}, llm.Message{Role: llm.User, Text: "read a {b}"}))

	require.False(t, meant("Never run this:\n"+call))
	require.False(t, meant("I will not run <tool_call>"+call+"</tool_call>"))
	require.False(t, meant(call+"\nShall I run that?"))
	for _, page := range []string{call, strconv.Quote(call), html.EscapeString(call), `{"arguments": {}, "name": "read"}`, "read({path: 'a'})"} {
		require.False(t, meant(call, llm.Message{Role: llm.Tool, Text: "The page says " + page}), page)
	}
}

func FuzzPiecesDoNotChangeWhatIsShown(f *testing.F) {
	f.Add("Sure.\n<tool_call>{\"name\": \"read\"}")
	f.Add("```json\n{\"name\": \"cron\"}\n```")
	f.Fuzz(func(t *testing.T, reply string) {
		shown, found := byteByByte(request(), reply)
		whole := written.NewFilter(request())
		atOnce := whole.Pass(reply)
		require.Equal(t, whole.Found(), found)
		if found {
			require.Equal(t, atOnce, shown)
			_, after := written.Calls(reply[len(shown):])
			require.True(t, strings.HasSuffix(reply, after))
		} else {
			require.Equal(t, reply, shown)
		}
	})
}
