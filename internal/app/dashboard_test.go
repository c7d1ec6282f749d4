package app_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/turn"
)

func stepTitles(trace activity.Trace) (titles []string) {
	for _, step := range trace.Steps {
		titles = append(titles, step.Title)
	}
	return titles
}

func TestATimelineHasAMessagesWholePath(t *testing.T) {
	const priced = `models: { providers: { fake: { models: [{ id: "one", cost: { input: 2, output: 10, cacheRead: 1 } }] } } }`
	apptest.Run(t, priced, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("a.txt", "alpha")
		read := fakemodel.Call("read", `{"path":"a.txt"}`)
		read.Delay, read.Usage = 2*time.Second, llm.Usage{Input: 1000, Output: 100, CacheRead: 4000}
		c.Model.Script(fakemodel.Reply{Text: "first", Delay: 5 * time.Second}, read, fakemodel.Say("It says alpha."))
		c.Telegram.Say(owner, "one")
		c.Pass(time.Second)
		c.Telegram.Say(owner, "read it")
		c.Pass(0)
		require.Equal(t, []string{"Accepted", "Waits in the queue"}, stepTitles(apptest.Call(c, activity.TraceMethod, activity.TraceQuery{})))
		c.Pass(time.Minute)
		c.Restart()

		list := apptest.Call(c, activity.ListMethod, store.PassageFilter{})
		require.Len(t, list.Runs, 2)
		require.Equal(t, "read it", list.Runs[0].Message)
		require.Equal(t, list.Runs[1:], apptest.Call(c, activity.ListMethod, store.PassageFilter{Before: list.Runs[0].Seq}).Runs)
		require.Empty(t, apptest.Call(c, activity.ListMethod, store.PassageFilter{Status: turn.Failed}).Runs)

		trace := apptest.Call(c, activity.TraceMethod, activity.TraceQuery{Run: list.Runs[0].Run[:8]})
		require.Equal(t, []string{"Accepted", "Left the queue", "fake/one", "read", "fake/one", "Answered", "Delivered to telegram:1001"}, stepTitles(trace))
		require.InDelta(t, 4000, trace.Steps[1].Millis, 100)
		require.InDelta(t, 2000, trace.Steps[2].Millis, 100)
		require.Equal(t, read.Usage, trace.Steps[2].Spend.Tokens)
		require.InDelta(t, 0.007, trace.Steps[2].Spend.Dollars, 1e-9)
		require.Contains(t, trace.Steps[3].Detail, "alpha")

		_, err := activity.TraceMethod.Call(t.Context(), c.Client(), activity.TraceQuery{Run: "nope"})
		require.ErrorContains(t, err, "no such message")
	})
}

func TestARefusedReplyCanBeRetriedOnce(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		onSend(c, func(_ int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
			return true
		})
		c.Telegram.Say(owner, "hello")
		c.Pass(time.Minute)
		steps := apptest.Call(c, activity.TraceMethod, activity.TraceQuery{}).Steps
		refusal := steps[len(steps)-1]
		require.Contains(t, refusal.Detail, "blocked")

		c.Telegram.SetFault(nil)
		apptest.Call(c, activity.DeliveryRetry, activity.DeliveryRef{ID: refusal.Retry})
		c.Pass(time.Minute)
		require.Equal(t, []string{"echo: hello"}, c.Received(owner))
		require.Empty(t, apptest.Call(c, activity.ListMethod, store.PassageFilter{}).Undelivered)
		_, err := activity.DeliveryRetry.Call(t.Context(), c.Client(), activity.DeliveryRef{ID: refusal.Retry})
		require.ErrorContains(t, err, "No refused reply")
	})
}

func TestADashboardLinkWorksOnceAndForFiveMinutes(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		use := func(link dashboard.SignInLink) (int, string) {
			at, err := url.Parse(link.URL)
			require.NoError(t, err)
			resp, err := c.Client().HTTP.Post("http://"+at.Host+"/dashboard/sign-in", "text/plain", strings.NewReader(strings.TrimPrefix(at.Fragment, "code=")))
			require.NoError(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			return resp.StatusCode, string(body)
		}
		link, late := apptest.Call(c, dashboard.LinkMethod, rpc.None{}), apptest.Call(c, dashboard.LinkMethod, rpc.None{})
		status, answer := use(link)
		require.Equal(t, http.StatusOK, status)
		browser := *c.Client()
		name, token, _ := strings.Cut(answer, " ")
		browser.Token = token
		tokens, err := gateway.TokensList.Call(t.Context(), &browser, rpc.None{})
		require.NoError(t, err)
		require.Equal(t, name, tokens[0].Name)
		_, err = gateway.TokensCreate.Call(t.Context(), c.Client(), gateway.TokenParams{Name: "dashboard-wall", Role: "owner"})
		require.ErrorContains(t, err, "Choose another", "only a browser's token acts as the host")

		job := schedule.Spec{Schedule: schedule.When{At: "1m"}, Payload: schedule.Payload{Message: "brief me"}}
		_, err = schedule.AddMethod.Call(t.Context(), &browser, job)
		require.NoError(t, err)
		apptest.Call(c, gateway.TokensRevoke, gateway.TokenParams{Name: name})

		status, _ = use(link)
		require.Equal(t, http.StatusUnauthorized, status)
		c.Pass(5 * time.Minute)
		require.Contains(t, c.Model.LastRequest().Last().Text, "brief me", "a job outlasts the browser's token")
		status, answer = use(late)
		require.Equal(t, http.StatusUnauthorized, status)
		require.Contains(t, answer, "chela dashboard")
	})
}

func TestABrowsersNextLinkEndsItsOldSecretAndNoneOfItsWork(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		signIn := func(held string) (name string, browser *rpc.Client) {
			_, code, _ := strings.Cut(apptest.Call(c, dashboard.LinkMethod, rpc.None{}).URL, "#code=")
			browser = c.Client()
			name, browser.Token, _ = strings.Cut(request(t, c, "POST /dashboard/sign-in", code, "X-Chela-Token", held).body, " ")
			return name, browser
		}
		name, first := signIn("")
		c.Model.Script(fakemodel.Reply{Calls: fakemodel.Call("ls", `{}`).Calls, Delay: time.Minute}, fakemodel.Say("done"))
		result := make(chan string)
		go func() {
			r, _ := gateway.AgentRun.Call(t.Context(), first, gateway.RunParams{Message: "go"})
			result <- r.Text
		}()
		c.Pass(5 * time.Second)

		again, second := signIn(first.Token)
		require.Equal(t, name, again)
		require.Equal(t, "done", <-result)
		_, err := gateway.TokensList.Call(t.Context(), first, rpc.None{})
		require.Error(t, err)
		tokens, err := gateway.TokensList.Call(t.Context(), second, rpc.None{})
		require.NoError(t, err)
		require.Len(t, tokens, 1)

		script := holderOf(c, "script", turn.Owner)
		other, _ := signIn(script.Token)
		require.True(t, strings.HasPrefix(other, dashboard.TokenPrefix))
		_, err = gateway.TokensList.Call(t.Context(), script, rpc.None{})
		require.NoError(t, err, "a token that no link gave keeps its secret")
	})
}

func TestEditingANoteLosesNothing(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		set := func(path, base, text string) error {
			_, err := memory.SetMethod.Call(t.Context(), c.Client(), memory.NoteEdit{Path: path, Base: base, Text: text})
			return err
		}
		c.WriteFile("MEMORY.md", "- tea\r\n")
		require.ErrorContains(t, set("MEMORY.md", "- water\n", "- coffee\n"), "has changed")
		require.NoError(t, set("MEMORY.md", "- tea\n", "- tea\n- coffee\n"))
		require.Equal(t, "- tea\r\n- coffee\r\n", c.ReadFile("MEMORY.md"))
		require.NoError(t, set("memory/trip.md", "", "- Lisbon\n"))
		require.Equal(t, "- Lisbon\n", c.ReadFile("memory/trip.md"))

		c.WriteFile("MEMORY.md", "- "+fakemodel.Key)
		require.ErrorContains(t, set("MEMORY.md", "", "- masked"), "holds a secret")
		require.ErrorContains(t, set("../chela.json", "", "{}"), "not a note")
	})
}
