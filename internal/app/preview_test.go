package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const dripConfig = `channels: { telegram: { streaming: "partial" } }, agents: { defaults: { model: "drip/one" } },
	models: { providers: { drip: { baseUrl: "http://127.0.0.1:9060/v1", apiKey: "k" } } }`

// drip makes the model write each piece two seconds after the last, and asks it.
func drip(c *apptest.Chela, pieces ...string) (stop func()) {
	stop = c.Net.Serve("127.0.0.1:9060", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, piece := range pieces {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", piece)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(2 * time.Second)
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	}))
	c.Telegram.Say(apptest.Owner, "go")
	return stop
}

func TestASlowReplyGrowsInOneMessageAlsoAcrossAKill(t *testing.T) {
	apptest.Run(t, dripConfig, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		defer drip(c, "<thi", "nk>hm</th", "ink>No", ", **thanks**", " a lot")()
		c.Pass(7500 * time.Millisecond)
		require.Equal(t, []string{"No, thanks"}, c.Received(apptest.Owner))
		c.Kill()
		c.Start()
		c.Pass(time.Minute)
		sent := c.Telegram.Sent(apptest.Owner)
		require.Equal(t, []string{"No, thanks a lot"}, faketelegram.Texts(sent))
		require.Equal(t, []string{"No", "No, thanks", "No", "No, thanks"}, sent[0].Drafts)
	})
}

func TestSilenceLeavesNoFragmentAndNoDraft(t *testing.T) {
	apptest.Run(t, dripConfig, func(t *testing.T, c *apptest.Chela) {
		defer drip(c, "Nothing new. NO", "_RE", "PLY")()
		c.Pass(5500 * time.Millisecond)
		sent := c.Telegram.Sent(apptest.Owner)
		require.Equal(t, []string{"Nothing new."}, append(sent[0].Drafts, sent[0].Text))
		c.Pass(time.Minute)
		require.Empty(t, c.Received(apptest.Owner))
	})
}

func TestAThrottledEditPausesTheChatAndTheReplyStillComesWhole(t *testing.T) {
	apptest.Run(t, dripConfig, func(t *testing.T, c *apptest.Chela) {
		var throttled atomic.Bool
		var requests atomic.Int32
		c.Telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if method == "editMessageText" && !throttled.Swap(true) {
				faketelegram.Throttle(w, 35*time.Second)
				return true
			}
			if throttled.Load() && method != "getUpdates" {
				requests.Add(1)
			}
			return false
		})
		long := strings.Repeat("word ", 1200)
		defer drip(c, "a ", "b ", long)()
		c.Pass(36 * time.Second)
		require.Zero(t, requests.Load())
		c.Pass(3 * time.Second)
		require.Equal(t, strings.TrimSpace("a b "+long), strings.Join(c.Received(apptest.Owner), " "))
	})
}

func TestAQuickReplyIsOneRequestAndASlowToolShows(t *testing.T) {
	apptest.Run(t, `channels: { telegram: { streaming: "partial" } }`, func(t *testing.T, c *apptest.Chela) {
		var methods sync.Map
		c.Telegram.SetFault(func(method string, _ http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			methods.Store(method, true)
			return false
		})
		c.WriteFile("a.txt", "a")
		c.Model.Script(fakemodel.Say("quick"), fakemodel.Call("read", `{"path":"a.txt"}`), fakemodel.Reply{Text: "done", Delay: 5 * time.Second})
		require.Equal(t, "quick", c.Chat(apptest.Owner, "one"))
		methods.Range(func(method, _ any) bool {
			require.Contains(t, []string{"getUpdates", "sendMessage"}, method)
			return true
		})
		require.Equal(t, "⏳ read", c.Chat(apptest.Owner, "two"))
		c.Pass(time.Minute)
		require.Equal(t, []string{"quick", "done"}, c.Received(apptest.Owner))
	})
}
