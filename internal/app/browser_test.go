package app_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func TestWhoMayUseTheBrowserAndWhenItAsks(t *testing.T) {
	const settings = `browser: {executablePath: "/nowhere/chromium"}, permissions: {roles: {member: {tools: ["*"]}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		const open = `{"action":"open","targetUrl":"https://shop.test/"}`
		require.Contains(t, toolResult(c, apptest.Member, "browser", open), "only an owner")
		require.NotContains(t, c.Model.LastRequest().ToolNames(), "browser")
		require.Contains(t, toolResult(c, owner, "browser", `{"action":"open","targetUrl":"file:///nowhere"}`), "only http and https")
		require.Contains(t, toolResult(c, owner, "browser", open), "correct browser.executablePath")

		for args, question := range map[string]string{
			`{"action":"navigate","targetUrl":"https://other.test/"}`:      "open https://other.test/",
			`{"action":"download","url":"https://shop.test/?data=1"}`:      "open https://shop.test/?data=1",
			`{"action":"open","url":"https://shop.test/#http://a.test/b"}`: "open https://shop.test/#http://a.test/b",
			`{"action":"act","request":{"kind":"evaluate","fn":"1 + 1"}}`:  "starting with: 1 + 1",
			`{"action":"upload","paths":["MEMORY.md"]}`:                    `upload ["MEMORY.md"]`,
		} {
			c.Model.Script(fakemodel.Call("browser", args))
			require.Contains(t, c.Chat(owner, "go"), question)
			c.Chat(owner, "/stop")
		}
	})
}

func TestBrowserControlIsOffByDefaultAndForOwners(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		require.Equal(t, "refused", visit(t, c, "http://127.0.0.1:18791/"))
		c.Configure(`browser: {control: {enabled: true}, evaluateEnabled: false}`)
		c.Restart()
		send := func(token, method, path, body string) string {
			request, err := http.NewRequest(method, "http://127.0.0.1:18791"+path, strings.NewReader(body))
			require.NoError(t, err)
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := c.Net.Client().Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			return response.Status[:4] + string(answer)
		}
		member := apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "guest", Role: turn.Member})
		require.Regexp(t, "^401", send("", "GET", "/", ""))
		require.Regexp(t, "^401", send(member.Secret, "GET", "/", ""))
		require.Equal(t, "200 {\"ok\":true,\"running\":false}\n", send(apptest.Token, "GET", "/", ""))
		require.Regexp(t, "^400.*send a JSON object", send(apptest.Token, "POST", "/navigate", "{"))
		require.Regexp(t, "^400.*browser.evaluateEnabled", send(apptest.Token, "POST", "/act", `{"kind":"evaluate","fn":"1"}`))
	})
}
