package app_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// onSend lets fault answer the nth sendMessage, counted from 1.
func onSend(c *apptest.Chela, fault func(n int32, w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) bool) {
	var sends atomic.Int32
	c.Telegram.SetFault(func(method string, w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) bool {
		return method == "sendMessage" && fault(sends.Add(1), w, r, serve)
	})
}

func TestEveryReplyArrivesInOrderAfterAnOutage(t *testing.T) {
	outages := map[string]func(*apptest.Chela) (end func()){
		"bad gateway": func(c *apptest.Chela) func() {
			c.Telegram.SetFault(func(_ string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
				http.Error(w, "<html><h1>502 Bad Gateway</h1></html>", http.StatusBadGateway)
				return true
			})
			return func() { c.Telegram.SetFault(nil) }
		},
		"refused connections": func(c *apptest.Chela) func() {
			c.TelegramDown()
			return c.TelegramUp
		},
	}
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				c.Model.Respond(slow(time.Second))
				var want []string
				say := func(n int) {
					for range n {
						text := fmt.Sprint("message ", len(want))
						c.Telegram.Say(owner, text)
						want = append(want, "echo: "+text)
						c.Pass(time.Second + time.Millisecond)
					}
				}
				c.Telegram.Say(owner, "before")
				want = append(want, "echo: before")
				c.Pass(0)
				end := begin(c)
				say(1)
				c.Pass(30 * time.Second)
				require.Empty(t, c.Received(owner))
				end()
				c.Pass(time.Minute)
				say(2)
				require.Equal(t, want, c.Received(owner))
			})
		})
	}
}

var threeChunks = fakemodel.Say(strings.Repeat("a", 3000) + "\n\n" + strings.Repeat("b", 3000) + "\n\n" + strings.Repeat("c", 3000))

func initials(texts []string) (short []string) {
	for _, text := range texts {
		rest, repeat := strings.CutPrefix(text, chat.RepeatNote)
		short = append(short, fmt.Sprint(rest[:1], map[bool]string{true: " again"}[repeat]))
	}
	return short
}

func TestOnlyUnconfirmedChunksAreSentAfterAKill(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(threeChunks)
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 2 {
				faketelegram.Fail(w, http.StatusInternalServerError, "Internal Server Error")
			}
			return n == 2
		})
		c.Telegram.Say(owner, "long")
		c.Kill()
		c.Start()
		require.Equal(t, []string{"a", "b", "c"}, initials(c.Received(owner)))
		require.Len(t, c.Model.Requests(), 1)
	})
}

func TestASendThatWasCutOffIsRepeatedOnceAndMarked(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(threeChunks)
		onSend(c, func(n int32, _ http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) bool {
			if n == 2 {
				serve(httptest.NewRecorder())
				<-r.Context().Done()
			}
			return n == 2
		})
		c.Telegram.Say(owner, "long")
		c.Kill()
		c.Start()
		require.Equal(t, []string{"a", "b", "b again", "c"}, initials(c.Received(owner)))
	})
}

func TestARateLimitPausesOnlyThatChatForAsLongAsAsked(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 1 {
				http.Error(w, `{"ok":false,"error_code":429,"description":"Too Many Requests","parameters":{"retry_after":35}}`, http.StatusTooManyRequests)
			}
			return n == 1
		})
		c.Telegram.Say(owner, "one")
		c.Pass(time.Second)
		c.Telegram.Say(owner, "two")
		require.Equal(t, "echo: other", c.Chat(apptest.Member, "other"))
		c.Pass(33 * time.Second)
		require.Empty(t, c.Received(owner))
		c.Pass(time.Second)
		require.Equal(t, []string{"echo: one", "echo: two"}, c.Received(owner))
	})
}

func TestRefusedMarkupIsSentAgainAsPlainText(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say("**a < b** [docs](https://example.com/x)"))
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 1 {
				faketelegram.Fail(w, http.StatusBadRequest, "Bad Request: can't parse entities")
			}
			return n == 1
		})
		require.Equal(t, "a < b docs (https://example.com/x)", c.Chat(owner, "hi"))
		require.False(t, c.Telegram.Sent(owner)[0].HTML)
	})
}

func TestABlockedChatIsReportedAndHoldsNothingUp(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 1 {
				faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
			}
			return n == 1
		})
		c.Telegram.Say(owner, "one")
		c.Pass(time.Second)
		require.Equal(t, "echo: two", c.Chat(owner, "two"))
		require.Equal(t, 1, apptest.Call(c, monitor.StatusMethod, rpc.None{}).Outbox.Failed)
	})
}

func TestTypingStopsHoweverATurnEnds(t *testing.T) {
	endings := map[string]fakemodel.Reply{
		"reply":  {Text: "done", Delay: 10 * time.Second},
		"error":  {Status: http.StatusUnauthorized, Delay: 10 * time.Second},
		"cancel": {Text: "never", Delay: time.Hour},
	}
	for name, reply := range endings {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				c.Model.Script(reply)
				c.Telegram.Say(owner, "hi")
				c.Pass(10 * time.Second)
				if name == "cancel" {
					c.Chat(owner, "/stop")
				}
				c.Pass(time.Minute)
				require.Len(t, c.Telegram.Typing(), 3)
				require.Len(t, c.Received(owner), 1)
			})
		})
	}
}

func TestAHungPollIsTimedOut(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		var hung atomic.Bool
		c.Telegram.SetFault(func(method string, _ http.ResponseWriter, r *http.Request, _ func(http.ResponseWriter)) bool {
			if method != "getUpdates" || hung.Swap(true) {
				return false
			}
			<-r.Context().Done()
			return true
		})
		c.Pass(time.Minute)
		require.Equal(t, "echo: still there?", c.Chat(owner, "still there?"))
		require.True(t, hung.Load())
		require.NotContains(t, c.Log(), faketelegram.Token)
	})
}
