package app_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

type response struct {
	status int
	header http.Header
	body   string
}

// request sends "METHOD /path" with the owner's token. headers come in pairs.
func request(t *testing.T, c *apptest.Chela, route, body string, headers ...string) response {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequest(method, apptest.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+apptest.Token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := c.Net.Client().Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return response{resp.StatusCode, resp.Header, string(text)}
}

const completions = "POST /v1/chat/completions"

func TestEverythingButHealthzNeedsTheToken(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, authorization := range []string{"", "Bearer ", "Bearer wrong", apptest.Token} {
			for _, route := range []string{"POST /rpc", completions, "GET /v1/models", "GET /rpc?token=" + apptest.Token, "GET /other"} {
				got := request(t, c, route, "{}", "Authorization", authorization, "X-Forwarded-For", "127.0.0.1", "X-Forwarded-Proto", "https")
				require.Equal(t, http.StatusUnauthorized, got.status, route)
			}
		}
		require.Equal(t, http.StatusOK, request(t, c, "GET /healthz", "", "Authorization", "").status)
		require.Contains(t, request(t, c, "GET /v1/models", "").body, `"id":"chela:main"`)
	})
}

func TestJSONRPC(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for body, want := range map[string]string{
			`{"jsonrpc":"2.0","id":"a","method":"agent.run","params":{"message":"hi","session_id":"Trip"}}`: `"id":"a","result":\{"run_id":"\w+","session_id":"agent:main:trip","status":"ok","text":"echo: hi","usage":\{"input":\d+`,
			`{"jsonrpc":"2.0","id":1,"method":"agent.run","params":{"mesage":"hi"}}`:                        `-32602.*did you mean \\"message\\"`,
			`{"jsonrpc":"2.0","id":1,"method":"agent.run","params":{"message":1}}`:                          `-32602.*message.*expected string`,
			`{"jsonrpc":"2.0","id":1,"method":"agent.run","params":{"message":"x","agent":"mian"}}`:         `-32602.*no agent`,
			`{"jsonrpc":"2.0","id":1,"method":"agent.run"}`:                                                 `-32602.*empty`,
			`{"jsonrpc":"2.0","id":1,"method":"statsu"}`:                                                    `-32601.*did you mean`,
			`{"jsonrpc":"2.0","method":"status"}`:                                                           `^$`,
			`[ {"jsonrpc":"2.0","id":1,"method":"pairing.list"},{"jsonrpc":"2.0","method":"status"},7]`:     `^\[\{"jsonrpc":"2.0","id":1,"result":\[\]\},\{"jsonrpc":"2.0","id":null,"error":\{"code":-32600`,
			`{`: `"id":null,"error":\{"code":-32700`,
		} {
			require.Regexp(t, want, request(t, c, "POST /rpc", body).body, body)
		}
	})
}

func TestCompletionsKeepASessionOnlyForAUser(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		const messages = `"messages":[{"role":"system","content":"Be terse."},{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":[{"type":"text","text":"c"}]}]`
		for range 2 {
			require.Contains(t, request(t, c, completions, `{"model":"chela",`+messages+`}`).body, `"message":{"role":"assistant","content":"echo: c"},"finish_reason":"stop"`)
			require.Len(t, c.Model.LastRequest().Messages, 3)
			require.Contains(t, c.Model.LastRequest().System, "Be terse.")
		}
		for _, turn := range []struct {
			user     string
			messages int
		}{{"ann", 1}, {"ann", 3}, {"Ann", 1}} {
			request(t, c, completions, `{"model":"openclaw:main","user":"`+turn.user+`",`+messages+`}`)
			require.Len(t, c.Model.LastRequest().Messages, turn.messages)
		}
	})
}

func TestCompletionsNeverRepeatWork(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		const body = `{"model":"chela","messages":[{"role":"user","content":"hi"}]}`
		first := request(t, c, completions, body, "Idempotency-Key", "k")
		c.Restart()
		require.Equal(t, first.body, request(t, c, completions, body, "Idempotency-Key", "k").body)
		require.Len(t, c.Model.Requests(), 1)

		c.Model.Script(fakemodel.Reply{Status: http.StatusUnauthorized})
		failed := request(t, c, completions, body)
		require.Equal(t, http.StatusBadGateway, failed.status)
		require.Equal(t, "false", failed.header.Get("X-Should-Retry"))
	})
}

func TestCompletionsRefuseClearly(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for body, want := range map[string]string{
			`{"messages":[{"role":"user","content":"hi"}],"tools":[{}]}`:   "remove `tools`",
			`{"model":"gpt-4","messages":[{"role":"user","content":"x"}]}`: "does not exist",
			`{"messages":[]}`: "must end with a user message",
			`nonsense`:        "not a chat completion request",
		} {
			got := request(t, c, completions, body)
			require.Equal(t, http.StatusBadRequest, got.status)
			require.Contains(t, got.body, want)
		}
		require.Empty(t, c.Model.Requests())
	})
}

func TestAStreamedCompletionSendsNoTextTwice(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		looking := fakemodel.Call("ls", "{}")
		looking.Text = "Looking."
		c.Model.Script(looking, fakemodel.Reply{Text: "All is well.", Cut: true}, fakemodel.Say("All is well."))
		got := request(t, c, completions, `{"stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"user","content":"hi"}]}`)
		events := strings.Split(strings.TrimSuffix(got.body, "\n\n"), "\n\n")
		require.Equal(t, "data: [DONE]", events[len(events)-1])
		require.Contains(t, events[len(events)-2], `"total_tokens"`)
		require.Contains(t, events[len(events)-3], `"finish_reason":"stop"`)
		var text string
		for _, event := range events[:len(events)-2] {
			var chunk struct {
				Choices []struct {
					Delta struct {
						Content string `json:"content"`
					} `json:"delta"`
				} `json:"choices"`
			}
			require.NoError(t, codec.Unmarshal([]byte(strings.TrimPrefix(event, "data: ")), &chunk))
			text += chunk.Choices[0].Delta.Content
		}
		require.Equal(t, "Looking.\n\nAll is well.", text)
	})
}
