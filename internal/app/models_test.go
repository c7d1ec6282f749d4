package app_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

// severalModels points three built-in providers at the fake.
var severalModels = fmt.Sprintf(`
	models: { providers: {
		anthropic: { baseUrl: %q, apiKeys: ["first-secret-key", "second-secret-key"] },
		deepseek: { baseUrl: %[1]q, models: [{ id: "deepseek-reasoner", name: "Deep", contextWindow: 64000, input: ["text"] }] },
		mistral: { baseUrl: %[1]q },
	} },
	agents: { defaults: {
		model: { primary: "fake/one", fallbacks: ["mistral/mistral-large"] },
		models: { "anthropic/claude-sonnet-5": { alias: "Sonnet", params: { temperature: 0, maxTokens: 3000 } } },
	} }`, apptest.ModelURL)

func TestTheTurnThenTheSessionThenTheAgentChoosesTheModel(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		used := func(params gateway.RunParams) string {
			params.Message = "hello"
			require.Equal(t, "echo: hello", apptest.Call(c, gateway.AgentRun, params).Text)
			return strings.TrimSpace(c.Model.LastRequest().Model + " " + string(c.Model.LastRequest().Think))
		}
		require.Equal(t, "Model: anthropic/claude-sonnet-5\nThinking: the model's default", c.Ask("/model sonnet").Text)
		require.Equal(t, "claude-sonnet-5", used(gateway.RunParams{}))
		require.Equal(t, []any{new(0.0), 3000}, []any{c.Model.LastRequest().Temperature, c.Model.LastRequest().MaxTokens})

		c.Ask("/think HIGH")
		c.Ask("/new")
		c.Restart()
		require.Equal(t, "claude-sonnet-5 high", used(gateway.RunParams{}))
		require.Contains(t, c.Ask("/status").Text, "Model: anthropic/claude-sonnet-5\nThinking: high")
		require.Equal(t, "two low", used(gateway.RunParams{Model: "fake/two", Think: "low"}))
		require.Equal(t, "one", used(gateway.RunParams{Session: "other"}))

		c.Ask("/model default")
		require.Equal(t, "one high", used(gateway.RunParams{}))
		c.Ask("/think default")
		require.Equal(t, "one", used(gateway.RunParams{}))
	})
}

func TestABadChoiceSaysWhyAndChangesNothing(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, c.Ask("/model sonet").Text, `did you mean "Sonnet"?`)
		require.Contains(t, c.Ask("/model groq/m").Text, "Set GROQ_API_KEY")
		require.Contains(t, c.Ask("/think hard").Text, "use off, minimal")
		require.Contains(t, c.Ask("/model").Text, "Model: fake/one\nThinking: the model's default")
	})
}

func TestOnlyTheOwnerChoosesBeyondTheConfig(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, c.Chat(apptest.Member, "/model fake/dear"), "not among the configured ones")
		require.Contains(t, c.Chat(apptest.Member, "/model sonnet"), "Model: anthropic/claude-sonnet-5")
		require.Contains(t, c.Chat(apptest.Owner, "/model fake/dear"), "Model: fake/dear")
	})
}

func TestReasoningSurvivesARestartAndReturnsOnlyToItsAuthor(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		c.Ask("/model deepseek/deepseek-reasoner")
		listing := fakemodel.Call("ls", "{}")
		listing.Thoughts = []fakemodel.Thought{{Text: "let me look"}}
		c.Model.Script(listing)
		c.Ask("what is here?")
		c.Restart()
		c.Ask("thanks")
		require.Equal(t, []llm.Thought{{Text: "let me look"}}, c.Model.LastRequest().Messages[1].Thoughts)
		system := c.Model.LastRequest().System

		for _, other := range []string{"sonnet", "fake/one"} {
			c.Ask("/model " + other)
			require.Equal(t, "echo: and you?", c.Ask("and you?").Text)
			require.NotContains(t, string(c.Model.LastRequest().Body), "let me look")
			require.Equal(t, system, c.Model.LastRequest().System)
		}
	})
}

func TestFailoverRepeatsOnlyTheModelCall(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		sending := fakemodel.Call("write", `{"path":"mail.txt","content":"sent"}`)
		c.Model.Script(sending)
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if r.Model == "one" {
				c.WriteFile("mail.txt", c.ReadFile("mail.txt")+" once")
				return fakemodel.Fail(http.StatusServiceUnavailable, "down")
			}
			return fakemodel.Say("It is on its way.")
		})
		require.Equal(t, "It is on its way.", c.Chat(apptest.Owner, "send the mail"))
		require.Equal(t, "sent once", c.ReadFile("mail.txt"))
		got := c.Model.LastRequest()
		require.Equal(t, "mistral-large", got.Model)
		require.Regexp(t, `^[a-zA-Z0-9]{9}$`, got.Last().CallID)
		require.Equal(t, got.Last().CallID, got.Messages[1].Calls[0].ID)
	})
}

func TestACallThatRanOutOfOutputDoesNotRun(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("evidence.txt", "")
		for _, model := range []string{"fake/one", "sonnet"} {
			for _, args := range []string{`{"path":"a`, ``} {
				c.Model.Script(fakemodel.Reply{Length: true, Calls: []llm.Call{{Name: "ls", Args: args}}})
				result := apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "list", Model: model})
				require.Equal(t, turn.Done, result.Status)
				require.Contains(t, result.Text, "output")
				require.NotContains(t, result.Text, "evidence.txt")
			}
		}
	})
}

func TestAnEmptyReplyIsAskedAgainOnceAndThenReported(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Reply{Thoughts: []fakemodel.Thought{{Text: "only this"}}})
		require.Equal(t, "echo: hello", c.Ask("hello").Text)
		c.Model.Script(fakemodel.Reply{}, fakemodel.Reply{})
		require.Contains(t, c.Ask("again").Text, "empty reply twice")
	})
}

func TestModelsAreListedAndProbedWithoutShowingAKey(t *testing.T) {
	apptest.Run(t, severalModels, func(t *testing.T, c *apptest.Chela) {
		listed := apptest.Call(c, models.ListMethod, rpc.AgentRef{}).Models
		require.Len(t, listed, 4)
		require.Equal(t, models.ModelReport{
			ID: "deepseek-reasoner", Name: "Deep", Provider: "deepseek", API: "openai-completions",
			ContextWindow: 64000, MaxTokens: 8192, Reasoning: true, Local: true,
		}, listed[3])
		apptest.Call(c, models.StatusMethod, models.StatusParams{})
		require.Empty(t, c.Model.Requests(), "nothing is spent unless a probe is asked for")

		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if key := r.Header.Get("X-Api-Key"); key == "second-secret-key" {
				return fakemodel.Fail(http.StatusUnauthorized, "invalid key "+key)
			}
			return fakemodel.Say("OK")
		})
		status := apptest.Call(c, models.StatusMethod, models.StatusParams{Probe: true})
		keys := status.Models[2].Keys
		require.NotNil(t, keys[0].ProbeMillis)
		require.Equal(t, llm.Auth, keys[1].Failure)
		require.Contains(t, keys[1].Problem, "refused the API key")
		shown, err := codec.Marshal(status)
		require.NoError(t, err)
		require.NotContains(t, string(shown)+c.Log(), "secret-key")
	})
}

func TestCompletionsTakeImagesASchemaAndAnEffort(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		var data bytes.Buffer
		require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))))
		picture := llm.Image{MIME: "image/png", Data: data.Bytes()}
		post := func(url, rest string) string {
			body := fmt.Sprintf(`{"messages":[{"role":"user","content":[{"type":"text","text":"what?"},{"type":"image_url","image_url":{"url":%q}}]}]%s}`, url, rest)
			req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, apptest.URL+"/v1/chat/completions", strings.NewReader(body))
			require.NoError(t, err)
			req.Header.Set("Authorization", "Bearer "+apptest.Token)
			req.Header.Set("Content-Type", "application/json")
			resp, err := c.Net.Client().Do(req)
			require.NoError(t, err)
			defer resp.Body.Close()
			answer, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			return resp.Status + string(answer)
		}
		mislabelled := strings.Replace(picture.URL(), "png", "jpeg", 1)
		require.Contains(t, post(mislabelled, `,"reasoning_effort":"none","response_format":{"type":"json_schema","json_schema":{"name":"x","schema":{"type":"array"}}}`), "200 OK")
		got := c.Model.LastRequest()
		require.Equal(t, []any{[]llm.Image{picture}, `{"type":"array"}`, llm.ThinkOff}, []any{got.Last().Images, string(got.Schema), got.Think})

		require.Regexp(t, "^400.*must be a data URL", post("http://127.0.0.1/cat.png", ""))
		require.Regexp(t, "^400.*send PNG, JPEG, GIF or WebP", post("data:image/png;base64,aGk=", ""))
		require.Regexp(t, "^400.*use text, json_object or json_schema", post(picture.URL(), `,"response_format":{"type":"yaml"}`))
	})
}

func TestAWindowThatCannotHoldThePromptIsNamedAsTheCause(t *testing.T) {
	settings := fmt.Sprintf(`models: { providers: { ollama: { baseUrl: %q, models: [{ id: "m", contextWindow: 200 }] } } }, agents: { defaults: { model: "ollama/m" } }`, apptest.ModelURL)
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		const cause = "ollama/m is served with a window of 200. Raise its contextWindow"
		require.Contains(t, apptest.Call(c, models.ListMethod, rpc.AgentRef{}).Models[0].Problem, cause)
		require.Contains(t, c.Ask("hello").Text, cause)
	})
}

func TestAClashOfAliasesIsAConfigError(t *testing.T) {
	_, err := config.Load(t.TempDir(), []string{`CHELA__AGENTS__DEFAULTS__MODELS={"a/x": {alias: "Fast"}, "b/y": {alias: "fast"}}`})
	require.ErrorContains(t, err, `a/x and b/y both have the alias "fast"`)
}

func TestALocalServerThatIsNotInstalledIsNamedAsTheCause(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { model: "local/m" } }`, func(t *testing.T, c *apptest.Chela) {
		if _, err := exec.LookPath("ollama"); err == nil {
			t.Skip("Ollama is installed")
		}
		require.Contains(t, c.Ask("hello").Text, "Ollama is not installed")
	})
}
