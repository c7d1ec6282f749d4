package provider_test

import (
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

// deltas is a Chat Completions stream of exactly these deltas.
func deltas(each ...string) fakemodel.Reply {
	var events []string
	for _, delta := range each {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return fakemodel.Events(append(events, "[DONE]")...)
}

func TestANewIDStartsANewCallWhateverItsIndex(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for _, index := range []string{`"index":0,`, ``} {
			fragment := func(rest string) string { return `{"tool_calls":[{` + index + rest + `}]}` }
			w.Script(deltas(
				fragment(`"id":"a","function":{"name":"read","arguments":"{\"path\":"}`), fragment(`"function":{"arguments":"\"1\"}"}`),
				fragment(`"id":"b","function":{"name":"read","arguments":"{\"path\":"}`), fragment(`"function":{"arguments":"\"2\"}"}`)))
			require.Equal(t, []llm.Call{{ID: "a", Name: "read", Args: `{"path":"1"}`}, {ID: "b", Name: "read", Args: `{"path":"2"}`}}, w.ask(hello(), "groq/m").Calls)
		}
	})
}

func TestReasoningReturnsOnlyInAFieldThatIsTaken(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for _, c := range []struct {
			stream fakemodel.Reply
			replay string
		}{
			{deltas(`{"reasoning":"hm"}`, `{"content":"yes"}`), `{"role":"assistant","content":"yes"}`},
			{deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"yes"}]}`), `{"role":"assistant","content":"yes"}`},
			{deltas(`{"reasoning_content":"hm"}`, `{"content":"yes"}`), `"content":"yes","reasoning_content":"hm"}`},
			{deltas(
				`{"reasoning":"h","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h","format":"f"}]}`,
				`{"reasoning":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","signature":"s"}]}`, `{"content":"yes"}`,
			), `"reasoning_details":[{"type":"reasoning.text","index":0,"text":"hm","signature":"s","format":"f"}]`},
		} {
			req := hello()
			require.Equal(t, "yes", w.step(req, "groq/m", c.stream).Text)
			require.Equal(t, "hm", w.thought)
			req.Messages = append(req.Messages, user("sure?"))
			w.ask(req, "groq/m")
			require.Contains(t, string(w.LastRequest().Body), c.replay)
		}
	})
}

func TestFailuresInsideAStream(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for _, c := range []struct {
			ref   string
			reply fakemodel.Reply
			want  llm.Kind
		}{
			{"anthropic/m", fakemodel.Events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), llm.Unavailable},
			{"anthropic/m", fakemodel.Events(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`), llm.Filtered},
			{"openai/m", fakemodel.Events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"no"}}}`), llm.Overflow},
			{"openrouter/m", fakemodel.Events(`{"error":{"code":402,"message":"Insufficient credits"}}`), llm.Billing},
			{"google/m", fakemodel.Events(`{"promptFeedback":{"blockReason":"SAFETY"}}`), llm.Filtered},
			{"google/m", fakemodel.Events(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), llm.Unavailable},
			{"ollama/m", fakemodel.Reply{Status: http.StatusOK, Body: `{"error":"the runner died"}`}, llm.Unavailable},
			{"amazon-bedrock/m", fakemodel.Reply{Status: http.StatusOK, Body: fakemodel.Frame("exception", "throttlingException", `{"message":"Too many tokens"}`)}, llm.RateLimit},
		} {
			w.Respond(func(fakemodel.Request) fakemodel.Reply { return c.reply })
			_, err := w.try(hello(), c.ref)
			require.Equal(t, c.want, llm.KindOf(err), "%s: %v", c.ref, err)
		}
	})
}

// trickle sends a piece each minute, and then a whole reply.
func trickle(piece string, minutes int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for range minutes {
			_, _ = io.WriteString(w, piece)
			_ = http.NewResponseController(w).Flush()
			if backoff.Sleep(r.Context(), time.Minute) != nil {
				return
			}
		}
		_, _ = io.WriteString(w, deltas(`{"content":"done"}`).Body)
	}
}

func TestASlowModelCompletesAndADeadOneTimesOut(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Script(fakemodel.Reply{Text: "done", Delay: 4 * time.Minute})
		require.Equal(t, "done", w.ask(hello(), "llamacpp/m").Text)
		for _, piece := range []string{": still here\n\n", `data: {"choices":[{"delta":{"reasoning":"hm"}}]}` + "\n\n"} {
			w.handler = trickle(piece, 20)
			require.Equal(t, "done", w.ask(hello(), "groq/m").Text)
		}

		const pauses = 7 * time.Second // This is the sum of the pauses between four attempts.
		for name, c := range map[string]struct {
			limits wire.Timeouts
			piece  string
			each   time.Duration
		}{
			"first": {wire.Timeouts{FirstByte: 10 * time.Second}, "", 10 * time.Second},
			"idle":  {wire.Timeouts{FirstByte: time.Second, Idle: 20 * time.Second}, ":\n\n", 20 * time.Second},
			"total": {wire.Timeouts{Total: 150 * time.Second}, ":\n\n", 150 * time.Second},
		} {
			w.Providers[name], w.handler = provider.Provider{BaseURL: "http://localhost/v1", Timeouts: c.limits}, trickle(c.piece, 20)
			start := time.Now()
			_, err := w.try(hello(), name+"/m")
			require.Equal(t, llm.Timeout, llm.KindOf(err))
			require.Equal(t, 4*c.each+pauses, time.Since(start), name)
		}
	})
}

const markup = "On it.\n<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\":\"a\"}}\n</tool_call>"

func letterByLetter(text string) fakemodel.Reply {
	var each []string
	for _, letter := range text {
		each = append(each, `{"content":`+strconv.Quote(string(letter))+`}`)
	}
	return deltas(each...)
}

func TestMarkupBecomesACallWhereThatIsAllowed(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("groq/m", provider.Settings{ToolMarkup: true})
		w.Script(letterByLetter(markup + `<tool_call>{"name":"ls","arguments":"{}"}`))
		reply := w.ask(hello(), "groq/m")
		require.Equal(t, []string{"On it.", "On it.\n"}, []string{reply.Text, w.text})
		require.Len(t, reply.Calls, 2)
		require.Equal(t, []string{"read", `{"path":"a"}`, "ls", "{}"}, []string{reply.Calls[0].Name, reply.Calls[0].Args, reply.Calls[1].Name, reply.Calls[1].Args})

		w.Script(fakemodel.Say(`<tool_call>{"name":`), fakemodel.Say("plain"))
		require.Equal(t, "plain", w.ask(hello(), "groq/m").Text)
	})
}

func TestOtherMarkupIsAskedAgainAndNeverShown(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Script(letterByLetter(markup), fakemodel.Say("plain"))
		require.Equal(t, "plain", w.ask(hello(), "groq/m").Text)
		require.Equal(t, "plain", w.text)
		require.Contains(t, w.LastRequest().Last().Text, "Do not write a tool call as text")

		w.Script(letterByLetter(markup), letterByLetter(markup))
		_, err := w.try(hello(), "groq/m")
		require.Contains(t, turn.Explain(err), "toolMarkup")
		require.NotContains(t, w.text, "<")

		for _, innocent := range []string{"Qwen writes `<tool_call>` first.", "```\n<tool_call>\n```", "a <tool> and 1 < 2 <tool_"} {
			w.Script(letterByLetter(innocent))
			require.Equal(t, innocent, w.ask(hello(), "groq/m").Text)
			require.Equal(t, innocent, w.text)
		}
	})
}
