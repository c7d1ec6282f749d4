package app_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/logfile"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

func TestStatusExplainsASilentBot(t *testing.T) {
	apptest.Run(t, `models: { providers: { fake: { timeouts: { firstByteSeconds: 3000, totalSeconds: 3000 } } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say("Hello."), fakemodel.Fail(400, "no"))
		c.Chat(apptest.Owner, "hi")
		c.Pass(time.Second)
		require.WithinDuration(t, time.Now(), apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity.LastReplies["telegram:default"], 2*time.Second)
		c.Chat(apptest.Owner, "this fails")
		c.Pass(time.Second)
		c.Chat(apptest.Stranger, "let me in")
		c.Pass(time.Second)

		release := make(chan struct{})
		defer close(release)
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply {
			<-release
			return fakemodel.Say("Late.")
		})
		c.Telegram.Say(apptest.Owner, "this hangs")
		c.Pass(4 * time.Minute)
		require.Empty(t, apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity.Stuck)
		c.Pass(2 * time.Minute)
		report := apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity
		require.Len(t, report.Stuck, 1)
		require.Equal(t, "agent:main:telegram:direct:1001 waiting for the model", report.Stuck[0].Where+" "+report.Stuck[0].Doing)
		require.Len(t, report.Dropped, 2)
		require.Contains(t, report.Dropped[0].Reason, "1003 is not paired")
		require.Equal(t, "failed", report.Dropped[1].Kind)
	})
}

func TestMetricsNeedTheTokenAndReadinessDoesNot(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		get := func(path, token string) (int, string) {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, apptest.URL+path, nil)
			require.NoError(t, err)
			req.Header.Set("Authorization", "Bearer "+token)
			res, err := c.Client().HTTP.Do(req)
			require.NoError(t, err)
			defer res.Body.Close()
			body, err := io.ReadAll(res.Body)
			require.NoError(t, err)
			return res.StatusCode, string(body)
		}
		c.Model.Script(fakemodel.Say("Hello."))
		c.Chat(apptest.Owner, "hi")
		c.Pass(time.Second)
		status, _ := get("/readyz", "")
		require.Equal(t, http.StatusOK, status)
		status, _ = get("/metrics", "")
		require.Equal(t, http.StatusUnauthorized, status)
		_, text := get("/metrics", apptest.Token)
		require.Subset(t, strings.Split(text, "\n"), []string{
			`chela_turns_total{origin="user",status="ok"} 1`, `chela_replies_delivered_total{channel="telegram"} 1`,
			`chela_turn_duration_seconds_count 1`, `chela_turns_open 0`, `chela_channel_stopped{channel="telegram",account="default"} 0`,
		})
	})
}

func TestTheLogFileIsJSONAndHoldsNoKey(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		cursor := apptest.Call(c, logfile.TailMethod, logfile.Query{}).Cursor
		c.Model.Script(fakemodel.Fail(400, "bad key "+faketelegram.Token))
		c.Chat(apptest.Owner, "hi")
		lines := apptest.Call(c, logfile.TailMethod, logfile.Query{Cursor: &cursor}).Lines
		require.Regexp(t, `^\{"time":.*"msg":"a turn failed".*bad key \[redacted secret\]`, lines[len(lines)-1])
	})
}

func TestFinishedRowsGoAfterThirtyDays(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { heartbeat: { every: "0m" } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if method == "sendMessage" {
				faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
			}
			return method == "sendMessage"
		})
		c.Model.Script(fakemodel.Fail(400, "no"), fakemodel.Say("One."), fakemodel.Say("Two."))
		c.Telegram.Say(apptest.Owner, "hi")
		c.Pass(time.Minute)
		for _, step := range []struct{ days, dropped int }{{29, 2}, {2, 0}} {
			c.Stop()
			c.Pass(time.Duration(step.days) * 24 * time.Hour)
			c.Start()
			c.Ask("again")
			require.Len(t, apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity.Dropped, step.dropped)
		}
	})
}
