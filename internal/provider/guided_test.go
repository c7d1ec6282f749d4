package provider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// admits reports whether the schema of the last request lets a model give a reply.
func (w *world) admits(reply string) bool {
	var schema jsonschema.Schema
	require.NoError(w.t, schema.UnmarshalJSON(w.LastRequest().Schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(w.t, err)
	var instance any
	require.NoError(w.t, codec.Unmarshal([]byte(reply), &instance))
	return resolved.Validate(instance) == nil
}

func withFurtherTools() *llm.Request {
	req := hello()
	req.Tools[0].Example = llm.Example{Request: "What is in b?", Args: `{"path": "b"}`}
	req.Tools = append(req.Tools,
		llm.ToolSpec{Name: "odd", Schema: codec.Raw(`{"type":"object","properties":{"z":{"type":"string","pattern":"(?=x)"},"a":{"$ref":"#/$defs/a"},"any":true,"w":{"type":"string","pattern":"^[a-z ]+$"}}}`)},
		llm.ToolSpec{Name: "use_tool", Schema: codec.Raw(`{"type":"object"}`), Reaches: []string{"browser"}})
	return req
}

func TestAGuidedModelCanOnlyCallOrAnswer(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("ollama/m", provider.Settings{Guided: new(true)})
		req := withFurtherTools()
		reply := w.step(req, "ollama/m", fakemodel.Say(`{"name": "read", "arguments": {"path": "a"}}`))
		require.Equal(t, []string{"", "", "read", `{"path": "a"}`}, []string{w.text, reply.Text, reply.Calls[0].Name, reply.Calls[0].Args})
		require.Equal(t, llm.StopTools, reply.Stop)

		first := w.LastRequest()
		require.Empty(t, first.Tools)
		require.Equal(t, 0.2, *first.Temperature)
		for _, line := range []string{"- read(path): Read a file\n", "- odd(z?, a?, any?, w?)", "Rarely needed: browser\n", "What is in b?\n" + `{"name": "read", "arguments": {"path": "b"}}`} {
			require.Contains(t, first.System, line)
		}
		require.NotRegexp(t, `\?=x|\$ref`, string(first.Schema))
		require.True(t, w.admits(`{"name": "browser", "arguments": {"action": "open"}}`))
		require.True(t, w.admits(`{"name": "answer", "arguments": {"text": "Hi"}}`))
		require.False(t, w.admits(`{"name": "read", "arguments": {}}`))
		require.False(t, w.admits(`{"name": "odd", "arguments": {"w": "{'a': 1}"}}`))
		require.False(t, w.admits(`{"name": "answer", "arguments": {"text": ""}}`))
		require.False(t, w.admits(`{"name": "other", "arguments": {}}`))

		reply = w.step(req, "ollama/m", fakemodel.Say(`{"name": "answer", "arguments": {"text": "It is \"a\"."}}`))
		require.Equal(t, []string{`It is "a".`, `It is "a".`}, []string{w.text, reply.Text})
		require.Empty(t, reply.Calls)

		req.Messages, req.TextOnly = append(req.Messages, user("thanks")), true
		w.step(req, "ollama/m", fakemodel.Say(`{"name": "answer", "arguments": {"text": "Bye"}}`))
		last := w.LastRequest()
		require.Equal(t, first.System, last.System, "the prefix stays in the cache")
		require.Equal(t, `{"name": "read", "arguments": {"path": "a"}}`, last.Messages[1].Text)
		require.Contains(t, last.Messages[2].Text, "\ndid read\n")
		require.Equal(t, `{"name": "answer", "arguments": {"text":"It is \"a\"."}}`, strings.Replace(last.Messages[3].Text, `"text": `, `"text":`, 1))
		require.False(t, w.admits(`{"name": "read", "arguments": {"path": "a"}}`))
	})
}

func TestAGuidedAnswerStreamsAsPlainText(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("llamacpp/m", provider.Settings{Guided: new(true)})
		w.Script(letterByLetter("{ \"name\":\"answer\",\n \"arguments\": {\"text\": \"Tee \\u00e4 \\ud83c\\udf75 茶\\n\\\\ \\\"q\\\"\"} }\n"))
		const want = "Tee ä 🍵 茶\n\\ \"q\""
		require.Equal(t, want, w.ask(hello(), "llamacpp/m").Text)
		require.Equal(t, want, w.text)
	})
}

func TestAGuidedReplyThatRunsOutKeepsWhatItHas(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("ollama/m", provider.Settings{Guided: new(true)})
		cut := func(text string) llm.Message {
			w.Script(fakemodel.Reply{Text: text, Length: true})
			reply := w.ask(hello(), "ollama/m")
			require.Equal(t, llm.StopLength, reply.Stop)
			return reply
		}
		require.Equal(t, "Once upon", cut(`{"name": "answer", "arguments": {"text": "Once upon`).Text)
		require.Equal(t, `{"path": "lo`, cut(`{"name": "read", "arguments": {"path": "lo`).Calls[0].Args)
		require.Empty(t, cut(`{`).Text)
	})
}

func TestAGuidedAnswerIsNeverLostOrRun(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("vllm/m", provider.Settings{Guided: new(true)})
		for _, loose := range []string{"Lima.", `{"arguments": {"text": "Lima."}, "name": "answer"}`} {
			w.Script(fakemodel.Say(loose))
			require.Equal(t, "Lima.", w.ask(hello(), "vllm/m").Text)
			require.Equal(t, "Lima.", w.text)
		}
		w.Script(fakemodel.Say(`{"name": "answer", "arguments": {"text": "read({\"path\": \"a\"})"}}`), fakemodel.Say(`{"name": "answer", "arguments": {"text": "Hi"}}`))
		reply := w.ask(hello(), "vllm/m")
		require.Equal(t, []string{"Hi", "Hi"}, []string{reply.Text, w.text})
		require.Empty(t, reply.Calls)
	})
}

func TestTheServersWordDecidesWhichModelsAreGuided(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		shown := func(size float64, capabilities string) string {
			return fmt.Sprintf(`{"capabilities":[%s],"model_info":{"general.parameter_count":%.0f}}`, capabilities, size)
		}
		props := func(caps string) string {
			return `{"default_generation_settings":{"n_ctx":8192},"chat_template_caps":{` + caps + `}}`
		}
		for i, c := range []struct {
			provider, answer string
			guided           bool
		}{
			{"ollama", shown(1.7e9, `"tools"`), true},
			{"ollama", shown(3.1e9, `"tools"`), true},
			{"ollama", shown(12e9, `"completion"`), true},
			{"ollama", shown(4.02e9, `"tools"`), false},
			{"ollama", shown(2e9, `"tools","thinking"`), false},
			{"ollama", shown(135e6, `"tools"`), false},
			{"ollama", `{"template":"{{ .Prompt }}","capabilities":["completion"],"model_info":{"general.parameter_count":3e9}}`, false},
			{"llamacpp", props(`"supports_tool_calls":false`), true},
			{"llamacpp", props(`"supports_tool_calls":true`), false},
			{"llamacpp", props(``), false},
		} {
			w.handler = func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, c.answer) }
			require.Equal(t, c.guided, w.chain(fmt.Sprint(c.provider, "/m", i)).Info().Guided, c.answer)
		}
		w.tune("ollama/native", provider.Settings{Guided: new(false)})
		w.handler = func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, shown(3e9, `"tools"`)) }
		require.False(t, w.chain("ollama/native").Info().Guided)
	})
}

func TestOllamaIsToldOfEveryToolThatIsListed(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.ask(withFurtherTools(), "ollama/m")
		var names []string
		for _, spec := range w.LastRequest().Tools {
			names = append(names, spec.Name)
		}
		require.Equal(t, []string{"read", "odd", "use_tool", "browser"}, names)
	})
}

func TestASelfHostedModelsWrittenCallRunsUnlessItMayBeAQuotation(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		const call = `{"name": "read", "arguments": {"path": "a"}}`
		w.Script(letterByLetter(call))
		require.Equal(t, "read", w.ask(hello(), "vllm/m").Calls[0].Name)
		require.Empty(t, w.text)

		req := hello()
		req.Messages[0].Text = "What does this page say? " + call
		w.Script(letterByLetter(call), fakemodel.Say("It holds a call."))
		reply := w.ask(req, "vllm/m")
		require.Equal(t, "It holds a call.", reply.Text)
		require.Empty(t, reply.Calls)
	})
}
