package provider_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// A service is a built-in provider, with where and how its requests must arrive.
type service struct{ ref, url, keyHeader string }

var services = []service{
	{"openai/gpt-5.4", "https://api.openai.com/v1/responses", "Authorization"},
	{"anthropic/claude-sonnet-5-5", "https://api.anthropic.com/v1/messages", "X-Api-Key"},
	{"anthropic/claude-haiku-4-5", "https://api.anthropic.com/v1/messages", "X-Api-Key"},
	{"google/gemini-3.5-flash", "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse", "X-Goog-Api-Key"},
	{"google/gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", "X-Goog-Api-Key"},
	{"amazon-bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream", "Authorization"},
	{"azure/mine", "https://mine.openai.azure.com/openai/v1/chat/completions", "Api-Key"},
	{"openrouter/google/gemini-3.5-flash", "https://openrouter.ai/api/v1/chat/completions", "Authorization"},
	{"xai/grok-4", "https://api.x.ai/v1/chat/completions", "Authorization"},
	{"mistral/mistral-medium-latest", "https://api.mistral.ai/v1/chat/completions", "Authorization"},
	{"deepseek/deepseek-v4-flash", "https://api.deepseek.com/v1/chat/completions", "Authorization"},
	{"qwen/qwen-plus", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1/chat/completions", "Authorization"},
	{"groq/llama", "https://api.groq.com/openai/v1/chat/completions", "Authorization"},
	{"together/llama", "https://api.together.xyz/v1/chat/completions", "Authorization"},
	{"ollama/qwen3:4b", "http://127.0.0.1:11434/api/chat", ""},
	{"llamacpp/m.gguf", "http://127.0.0.1:8080/v1/chat/completions", ""},
	{"lmstudio/m", "http://127.0.0.1:1234/v1/chat/completions", ""},
	{"vllm/m", "http://127.0.0.1:8000/v1/chat/completions", ""},
}

// onEach runs a test on every service, which must refuse none of its requests.
func onEach(t *testing.T, test func(*testing.T, *world, service)) {
	for _, s := range services {
		t.Run(s.ref, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				test(t, w, s)
				require.Empty(t, w.Refusals())
			})
		})
	}
}

func TestEachStreamsTextAndCountsTokens(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		const text = "Grüß dich, \"世界\"\n\ndata: 🦀 <b>"
		w.Script(fakemodel.Reply{Text: text, Usage: llm.Usage{Input: 30, CacheRead: 70, Output: 9}})
		reply := w.ask(hello(), s.ref)
		require.Equal(t, []string{text, text, s.ref}, []string{reply.Text, w.text, reply.Author.Ref()})
		require.Equal(t, llm.StopEnd, reply.Stop)
		require.Equal(t, []int{100, 9}, []int{reply.Usage.Prompt(), reply.Usage.Output})
		if reply.Author.API != "ollama" {
			require.Equal(t, 70, reply.Usage.CacheRead)
		}

		got := w.LastRequest()
		require.Equal(t, s.url, got.Header.Get("Meant-For"))
		require.Equal(t, "Be brief.", got.System)
		require.Equal(t, hello().Messages, got.Messages)
		require.JSONEq(t, string(readTool.Schema), string(got.Tools[0].Schema))
		require.Equal(t, s.keyHeader == "", w.chain(s.ref).Info().Local)
		if s.keyHeader != "" {
			require.Contains(t, got.Header.Get(s.keyHeader), fakemodel.Key)
		}
	})
}

func TestEachRunsParallelCallsWithReasoning(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		req, scripted := hello(), reads("a", "b", "c")
		req.Think, scripted.Text, scripted.Thoughts = llm.ThinkMedium, "Looking.", []fakemodel.Thought{{Text: "three files"}}
		reply := w.step(req, s.ref, scripted)
		require.Equal(t, llm.ThinkMedium, w.LastRequest().Think)
		require.Equal(t, []string{"Looking.", "three files", "three files"}, []string{w.text, w.thought, reply.Thoughts[0].Text})
		require.Equal(t, llm.StopTools, reply.Stop)

		before, _ := codec.Marshal(req)
		w.ask(req, s.ref)
		after, _ := codec.Marshal(req)
		require.Equal(t, before, after, "the request is not modified")
		got := w.LastRequest()
		require.Equal(t, llm.ThinkMedium, got.Think)
		require.Len(t, got.Messages, 5)
		require.Equal(t, "Looking.", got.Messages[1].Text)
		for i, call := range got.Messages[1].Calls {
			require.Equal(t, scripted.Calls[i].Args, call.Args)
			require.Equal(t, reply.Calls[i].Signature, call.Signature)
			require.Equal(t, []string{call.ID, "did read"}, []string{got.Messages[2+i].CallID, got.Messages[2+i].Text})
		}
	})
}

func TestEachCanBeKeptFromCalling(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		req := hello()
		w.step(req, s.ref, reads("a"))
		req.TextOnly = true
		w.ask(req, s.ref)
		got := w.LastRequest()
		require.True(t, got.TextOnly || len(got.Tools) == 0)
		require.Contains(t, got.Last().Text, "did read")
	})
}

func TestEachGetsImagesOrANote(t *testing.T) {
	picture := noise(t, 4, 4)
	onEach(t, func(t *testing.T, w *world, s service) {
		req := hello(picture)
		w.step(req, s.ref, reads("shot.png", "notes"))
		req.Messages[2].Images = []llm.Image{picture}
		w.ask(req, s.ref)
		var images []llm.Image
		for _, m := range w.LastRequest().Messages {
			images = append(images, m.Images...)
		}
		if w.chain(s.ref).Info().Vision {
			require.Equal(t, []llm.Image{picture, picture}, images)
		} else {
			require.Empty(t, images)
			require.Contains(t, w.LastRequest().Messages[0].Text, "cannot see images")
		}
	})
}

func TestEachIsHeldToASchema(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		req := hello()
		req.Schema = readTool.Schema
		w.Script(fakemodel.Say("```json\n{\"path\":\"a\"}\n```"))
		require.Equal(t, `{"path":"a"}`, w.ask(req, s.ref).Text)
		require.Contains(t, string(w.LastRequest().Schema)+w.LastRequest().System, string(readTool.Schema))
	})
}

func TestEachKeepsCutArgumentsCut(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		for _, args := range []string{`{"path":"a`, ``} {
			w.Script(fakemodel.Reply{Length: true, Calls: []llm.Call{{Name: "read", Args: args}}})
			reply := w.ask(hello(), s.ref)
			require.Equal(t, llm.StopLength, reply.Stop)
			require.False(t, slices.ContainsFunc(reply.Calls, func(c llm.Call) bool { return c.Args != args }))
		}
	})
}

func TestEachAsksAgainAfterACutStream(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		w.Script(fakemodel.Reply{Text: "half a reply", Calls: reads("a", "b").Calls, Cut: true}, fakemodel.Say("whole"))
		reply := w.ask(hello(), s.ref)
		require.Equal(t, []string{"whole", "whole"}, []string{reply.Text, w.text})
		require.Equal(t, 1, w.restarts)
		require.Empty(t, reply.Calls)
	})
}

func TestEachTakesAnEmptyAnswerForAFailure(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		w.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: http.StatusOK} })
		_, err := w.try(hello(), s.ref)
		require.Equal(t, llm.Unavailable, llm.KindOf(err))
	})
}

func TestEachReportsOverflowWithoutRetrying(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		w.SetWindow(500)
		req := hello()
		req.Messages[0].Text = strings.Repeat("word ", 500)
		_, err := w.try(req, s.ref, "groq/other")
		require.Equal(t, llm.Overflow, llm.KindOf(err))
		require.Len(t, w.Requests(), 1)
	})
}

func TestEachStopsAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		w.Script(fakemodel.Reply{Text: "late", Delay: time.Minute})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := w.chain(s.ref).Generate(ctx, hello(), func(llm.Delta) {})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, time.Second, time.Since(start))
		keys, err := w.Status(t.Context(), s.ref, false)
		require.NoError(t, err)
		require.Equal(t, []provider.KeyStatus{{Number: 1}}, keys, "a stop is not the service's fault")
	})
}

func TestEachTakesOverFromEveryOtherInMidTurn(t *testing.T) {
	onEach(t, func(t *testing.T, w *world, s service) {
		w.tune(s.ref, provider.Settings{Temperature: new(0.3)})
		for _, other := range services {
			req, scripted := hello(), reads("a", "b")
			req.Think, scripted.Thoughts = llm.ThinkHigh, []fakemodel.Thought{{Text: "private musing"}}
			w.step(req, other.ref, scripted)
			w.step(req, s.ref, reads("c"))
			if other != s {
				require.NotContains(t, string(w.LastRequest().Body), "private musing")
			}
			w.step(req, other.ref, fakemodel.Say("done"))
			req.Messages = append(req.Messages, user("more"), user("and more"))
			require.Equal(t, "echo: and more", w.ask(req, s.ref).Text)
		}
	})
}
