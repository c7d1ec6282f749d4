package app_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAJobDeliversToAWebhook(t *testing.T) {
	const address = "127.0.0.1:7002"
	apptest.Run(t, `cron: {webhookToken: "a-token-for-the-hook"}`, func(t *testing.T, c *apptest.Chela) {
		var status atomic.Int64
		type call struct{ token, key, body string }
		calls := make(chan call, 10_000)
		t.Cleanup(c.Net.Serve(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			calls <- call{r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), string(body)}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(int(status.Load()))
		})))
		job := `{"schedule":{"at":"10m"},"payload":{"text":"Water <the> plants"},"delivery":{"mode":"webhook","to":"http://` + address + `/in/key"}}`
		c.Model.Script(scheduling(job), fakemodel.Say("Set."))
		require.Contains(t, c.Chat(owner, "tell my hook"), "http://"+address+"/in/key", "the owner is asked, and sees the address")
		require.Empty(t, allJobs(c))
		c.Chat(owner, "/approve")
		c.Pass(time.Minute)
		id := allJobs(c)[0].ID

		status.Store(http.StatusServiceUnavailable)
		c.Pass(10 * time.Minute)
		require.Equal(t, "pending", jobRuns(c, id)[0].Delivery)
		c.Kill()
		status.Store(http.StatusNoContent)
		c.Start()
		c.Pass(time.Minute)
		require.Equal(t, "delivered", jobRuns(c, id)[0].Delivery)
		first := <-calls
		require.Equal(t, "Bearer a-token-for-the-hook", first.token)
		require.Contains(t, first.body, `"action":"finished","status":"ok","summary":"⏰ Water`)
		require.Positive(t, len(calls))
		for len(calls) > 0 {
			require.Equal(t, first, <-calls)
		}

		status.Store(http.StatusFound)
		id = apptest.Call(c, schedule.AddMethod, schedule.Spec{
			Schedule: schedule.When{At: "5m"}, Payload: schedule.Payload{Text: "Feed the cat"}, Delivery: schedule.Delivery{Mode: "webhook", To: "http://" + address + "/in/key"},
		}).ID
		c.Pass(10 * time.Minute)
		require.Equal(t, address+" has answered 302 Found", jobRuns(c, id)[0].DeliveryError)
		require.Len(t, calls, 1)
		c.Model.Script(fakemodel.Say("Hello."))
		require.Contains(t, c.Chat(owner, "hi"), "Feed the cat")
		require.NotContains(t, c.Log(), "/in/key")

		c.Model.Script(scheduling(job), fakemodel.Say("No."))
		c.Chat(member, "tell my hook")
		require.Empty(t, allJobs(c))
	})
}
