package app_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakedav"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/mailtest"
)

// givenSecret looks like no key, so nothing but the prompt keeps it from the model.
const givenSecret = "/correct-horse.battery.staple"

func askForHookToken(t *testing.T, c *apptest.Chela) string {
	t.Helper()
	require.Contains(t, setUp(c, `{"action":"set","name":"hooks.token"}`), "I will then ask for the secret for hooks.token.")
	prompt := tell(c, owner, "/approve")
	require.Contains(t, prompt, "Send me, as your next message, the secret for hooks.token")
	return prompt
}

func TestASecretIsTakenInTheChatAndGoesOnlyToTheEnvFile(t *testing.T) {
	const earlier = "an-earlier-token-written-in-the-file"
	apptest.Run(t, `hooks: { token: "`+earlier+`" }`, func(t *testing.T, c *apptest.Chela) {
		require.NotContains(t, askForHookToken(t, c), "http")
		c.Kill()
		c.Start()
		require.Contains(t, tell(c, owner, "where do I find it?"), "I am waiting for the secret alone")
		require.Contains(t, tell(c, owner, "/whoami"), "1001")
		require.Equal(t, "Finished.", tell(c, member, "hi"))

		said := c.Telegram.Say(owner, givenSecret)
		c.Pass(time.Minute)
		require.True(t, c.Telegram.Deleted(said))
		require.Regexp(t, "(?s)I have deleted your message.*It is in force", strings.Join(c.Received(owner), "\n"))
		require.Contains(t, homeFile(c, ".env"), "SETTING_HOOKS_TOKEN_SECRET='"+givenSecret+"'")
		c.Telegram.Redeliver(said)
		c.Telegram.Event("edited_message", `"message_id":5,"chat":{"id":1001,"type":"private"},"from":{"id":1001},"text":"x`+givenSecret[2:]+`"`)
		requireNowhere(t, c, givenSecret, ".env")
		// The copy that each save keeps of chela.json is exact.
		requireNowhere(t, c, earlier, ".env", "chela-000000001.json")
		require.Equal(t, "Finished.", tell(c, owner, "thanks"))

		tell(c, owner, "/undo")
		loaded, err := config.Load(c.Home, c.Env)
		require.NoError(t, err)
		require.EqualValues(t, earlier, loaded.Hooks.Token)
	})
}

func TestASecretIsTakenInALinkedChatToo(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(otherPhone, codeFrom(t, c, owner, "/link"))
		askForHookToken(t, c)
		require.Contains(t, tell(c, otherPhone, givenSecret[1:]), "I have it.")
		requireNowhere(t, c, givenSecret, ".env")
	})
}

func TestASecretThatComesTooLateDoesNotReachTheModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		askForHookToken(t, c)
		c.Restart()
		c.Pass(time.Hour)
		require.Contains(t, strings.Join(c.Received(owner), "\n"), "Nothing was changed: the secret did not come within 15 minutes")
		require.Contains(t, tell(c, owner, givenSecret), "have not read this message")
		requireNowhere(t, c, givenSecret)

		for _, word := range []string{"Cancel", "/stop"} {
			askForHookToken(t, c)
			tell(c, owner, word)
			require.Equal(t, "Finished.", tell(c, owner, "hello"), word)
		}
		require.NotContains(t, homeFile(c, "chela.json"), "hooks")

		askForHookToken(t, c)
		c.Telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if method == "deleteMessage" {
				faketelegram.Fail(w, http.StatusBadRequest, "Bad Request: message can't be deleted")
			}
			return method == "deleteMessage"
		})
		require.Contains(t, tell(c, owner, "“two words of it”"), "Delete your message")
		require.Contains(t, homeFile(c, ".env"), "'two words of it'")
	})
}

const publicOrigin = "https://chela.example.org"

// fromAPhone sends a request as a proxy on this machine passes one on.
func fromAPhone(t *testing.T, c *apptest.Chela, method, link, scheme, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, strings.Replace(link, publicOrigin, apptest.URL, 1), strings.NewReader(body))
	require.NoError(t, err)
	request.Host = "chela.example.org"
	request.Header.Set("X-Forwarded-Proto", scheme)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.Net.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

var publicLink = regexp.MustCompile(`https://chela\.example\.org/\S+`)

func TestThePageForASecretSurvivesAPreviewAndWorksOnce(t *testing.T) {
	apptest.Run(t, `gateway: { publicOrigin: "https://Chela.example.org:443/" }`, func(t *testing.T, c *apptest.Chela) {
		link, form := publicLink.FindString(askForHookToken(t, c)), "secret="+url.QueryEscape(givenSecret)
		for _, step := range []struct {
			method, scheme string
			status         int
		}{{"HEAD", "https", 200}, {"GET", "https", 200}, {"POST", "http", 403}, {"POST", "https", 200}, {"POST", "https", 410}, {"GET", "https", 410}} {
			status, _ := fromAPhone(t, c, step.method, link, step.scheme, form)
			require.Equal(t, step.status, status, step)
		}
		requireNowhere(t, c, givenSecret, ".env")
		require.Contains(t, homeFile(c, ".env"), givenSecret)
		require.NotContains(t, string(c.Model.LastRequest().Body), "/secret/")

		link = publicLink.FindString(askForHookToken(t, c))
		c.Pass(16 * time.Minute)
		status, _ := fromAPhone(t, c, "POST", link, "https", form)
		require.Equal(t, http.StatusGone, status)
	})
}

func TestTheDashboardsLinkGoesOnlyToADirectChatAndNeverToLoopback(t *testing.T) {
	apptest.Run(t, listing(smallGroup), func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, tell(c, owner, "/dashboard"), "no address that a phone can open")
		require.NoError(t, c.Reconfigure(listing(smallGroup)+`, gateway: { publicOrigin: "`+publicOrigin+`" }`))
		require.Contains(t, tell(c, member, "/dashboard"), "signs one browser in as you")
		require.Contains(t, sayIn(c, smallGroup, "/dashboard"), "in a direct chat")
		page, code, _ := strings.Cut(publicLink.FindString(tell(c, owner, "/dashboard")), "#code=")
		require.NotContains(t, fmt.Sprint(apptest.Call(c, activity.ListMethod, store.PassageFilter{})), code)
		status, _ := fromAPhone(t, c, "GET", page, "https", "")
		require.Equal(t, http.StatusOK, status)
		for _, step := range []struct {
			scheme string
			status int
		}{{"http", 403}, {"https", 200}, {"https", 401}} {
			status, _ := fromAPhone(t, c, "POST", page+"dashboard/sign-in", step.scheme, code)
			require.Equal(t, step.status, status, step)
		}
		require.Contains(t, apptest.Call(c, dashboard.LinkMethod, rpc.None{}).URL, publicOrigin)

		c.Model.Script(makeCSV("a.csv", ""), fakemodel.Say("Made."))
		c.Ask("make it")
		require.Contains(t, c.Model.LastRequest().Last().Text, publicOrigin+"/download/")

		c.WriteFile("canvas/a.html", "A page")
		_, text := fromAPhone(t, c, "GET", publicLink.FindString(resultOf(c, owner, "canvas", `{"action":"present","target":"canvas/a.html"}`)), "https", "")
		require.Equal(t, "A page", text)
		require.Contains(t, resultOf(c, owner, "settings", `{"action":"address"}`), "tailscale serve --bg 18789")
	})
}

func TestAMemberConnectsTheirMailboxWithAnOwnersApproval(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		box := mailtest.InMemory(t, c.Net, "ann@example.test", mailtest.Server{})
		args := fmt.Sprintf(`{"address":"ann@example.test","server":"imap://%s smtp://%s"}`, box.IMAP, box.SMTP)
		require.Contains(t, setUpWith(c, member, "connect", args), "needs the owner's approval")
		require.Regexp(t, `(?s)May I do this for telegram:1002.*example-mail.person: not set → "telegram:1002"`, lastReceived(c, owner))
		id := apptest.Call(c, approval.ListMethod, rpc.None{})[0].ID
		require.Contains(t, tell(c, member, "/approve "+id), "Only the owner")
		tell(c, owner, "/approve "+id)
		require.Contains(t, lastReceived(c, member), "the password of ann@example.test")

		require.Regexp(t, "(?s)That did not work.*refused.*Send me", tell(c, member, "wrong"))
		require.Empty(t, homeFile(c, ".env"))
		require.Contains(t, tell(c, member, mailtest.Password), "Connected the mail")
		require.Equal(t, "CONNECTION_EXAMPLE_MAIL_PASSWORD='"+mailtest.Password+"'\n", homeFile(c, ".env"))
		require.NotContains(t, resultOf(c, member, "mail", `{"action":"search"}`), "not available")
		require.Contains(t, resultOf(c, owner, "mail", `{"action":"search"}`), "not available")
		require.NotContains(t, string(c.Model.LastRequest().Body)+c.Log(), mailtest.Password)
		require.Contains(t, tell(c, member, "/undo"), "restored the connection to example")
		require.NotContains(t, homeFile(c, "chela.json"), "connections")
	})
}

func TestCalendarsAndAFeedAreConnected(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		server := &fakedav.Server{}
		defer c.Net.Serve("127.0.0.1:5232", server)()
		server.Put(clubFeed, "BEGIN:VCALENDAR\nEND:VCALENDAR")
		setUp(c, `{"action":"connect","value":"feed"}`)
		require.Contains(t, tell(c, owner, "/approve"), "the link to the calendar")
		require.Contains(t, tell(c, owner, "http://127.0.0.1:5232"+clubFeed), "Connected the feed")
		requireNowhere(t, c, clubFeed, ".env")

		// The servers' answers were outside text, so even the search for servers now asks.
		server.Requests()
		require.Contains(t, setUp(c, `{"action":"connect","name":%q,"value":"http://127.0.0.1:5232"}`, fakedav.User), "Look for the servers of")
		require.Empty(t, server.Requests())
		require.Contains(t, tell(c, owner, "/approve"), "connections.home-calendar.url")
		tell(c, owner, "/approve")

		// The secret is only in memory while it is tried, and a second one must not queue for the model.
		server.Before(func(_ http.ResponseWriter, r *http.Request) bool {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return true
		})
		tell(c, owner, fakedav.Password)
		require.Contains(t, tell(c, owner, "another-try"), "I am still trying")
		c.Kill()
		server.Before(nil)
		c.Start()
		c.Pass(time.Second)
		require.Contains(t, lastReceived(c, owner), "I was restarted before I could use what you sent")
		require.Regexp(t, "(?s)Connected the calendar.*Connected the contacts", tell(c, owner, fakedav.Password))
	})
}

func TestAnMCPServerIsAddedWithItsKey(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		server := newRemote("greet")
		server.listen(t, c)
		question := setUp(c, `{"action":"mcp","name":"acme","value":"http://%s/mcp","keyName":"Authorization"}`, remoteAddress)
		require.Contains(t, question, `mcp.servers.acme.headers.Authorization: not set → "Bearer ${MCP_ACME_AUTHORIZATION_SECRET}"`)
		tell(c, owner, "/approve")
		require.Contains(t, tell(c, owner, givenSecret), "The server acme is ready. Its tools: 1.")
		require.Equal(t, "Bearer "+givenSecret, server.header.Load().Get("Authorization"))
		requireNowhere(t, c, givenSecret, ".env")

		question = setUp(c, `{"action":"mcp","value":"{mcpServers: {files: {command: 'npx', args: ['-y', 'files'], env: {NODE_OPTIONS: '--require x'}}}}"}`)
		for _, part := range []string{`args: not set → ["-y", "files"]`, `NODE_OPTIONS: not set → "--require x"`, "outside the sandbox"} {
			require.Contains(t, question, part)
		}
	})
}
