package app_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

func TestPeopleGoBeforeBackgroundWork(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if strings.HasSuffix(r.Last().Text, "check") {
				return fakemodel.Reply{Text: "checked", Delay: 5 * time.Second}
			}
			return fakemodel.Say("here")
		})
		for range 100 {
			apptest.Call(c, schedule.AddMethod, schedule.Spec{Schedule: schedule.When{At: "1m"}, Payload: schedule.Payload{Message: "check"}})
		}
		c.Pass(time.Minute + time.Second)
		began := time.Now()
		require.Equal(t, "here", c.Chat(member, "hello"))
		require.Less(t, time.Since(began), time.Second)
		c.Pass(time.Minute)
		require.Len(t, c.Received(owner), 100)
	})
}

func TestTheGuardAgainstRepeatsHoldsWithinAReply(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		pay := llm.Call{Name: "exec", Args: `{"command":"echo paid >> ledger.txt"}`}
		c.Model.Script(fakemodel.Reply{Calls: slices.Repeat([]llm.Call{pay}, 40)}, fakemodel.Say("That is all."))
		require.Contains(t, c.Chat(owner, "pay"), "the same exec call gave the same result 5 times")
		require.Equal(t, strings.Repeat("paid\n", 5), c.ReadFile("ledger.txt"))
		require.Contains(t, c.Model.LastRequest().Last().Text, "Not run")
	})
}

// paragraphs returns a reply of which each paragraph fills most of a Telegram message.
func paragraphs(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint("part", i, " ", strings.Repeat("x", 3900)))
	}
	return texts
}

func TestALongReplySurvivesARestartAndEndsAtAStop(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		long := paragraphs(130)
		c.Model.Script(fakemodel.Say(strings.Join(long, "\n\n")))
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 11 || n == 22 {
				faketelegram.Throttle(w, time.Minute)
			}
			return n == 11 || n == 22
		})
		c.Telegram.Say(owner, "write")
		c.Pass(time.Second)
		require.Equal(t, long[:10], c.Received(owner))
		c.Restart()
		c.Telegram.Say(owner, "/stop")
		c.Pass(time.Hour)
		require.Equal(t, append(long[:21:21], "Stopped. The rest of that reply was not sent."), c.Received(owner))
	})
}

func TestAReloadNeitherStrandsAReplyNorMarksIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		onSend(c, func(_ int32, w http.ResponseWriter, _ *http.Request, serve func(http.ResponseWriter)) bool {
			time.Sleep(8 * time.Second)
			serve(w)
			return true
		})
		long := paragraphs(3)
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if strings.HasSuffix(r.Last().Text, "write") {
				return fakemodel.Say(strings.Join(long, "\n\n"))
			}
			return fakemodel.Reply{Text: "queued during the reload", Delay: 4 * time.Second}
		})
		c.Telegram.Say(owner, "write")
		c.Telegram.Say(member, "hello")
		for i := range 3 {
			c.Pass(time.Second)
			require.NoError(t, c.Reconfigure(fmt.Sprintf("tools: {maxResultBytes: %d}", 5000+i)))
		}
		c.Pass(time.Minute)
		require.Equal(t, long, c.Received(owner))
		require.Equal(t, []string{"queued during the reload"}, c.Received(member))
	})
}

func TestAStopEndsALongReplyThatHasNotBegun(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		long := paragraphs(30)
		c.Model.Script(fakemodel.Say(strings.Join(long, "\n\n")))
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if n == 1 {
				faketelegram.Throttle(w, time.Minute)
			}
			return n == 1
		})
		c.Telegram.Say(owner, "write")
		c.Pass(time.Second)
		c.Telegram.Say(owner, "/stop")
		c.Pass(time.Hour)
		require.Equal(t, []string{long[0], "Stopped. The rest of that reply was not sent."}, c.Received(owner))
	})
}

func TestASlowRequestDuringAReloadHoldsUpNobodyAndLeavesOnePreview(t *testing.T) {
	const streaming = `channels: {telegram: {streaming: "partial"}}`
	apptest.Run(t, streaming, func(t *testing.T, c *apptest.Chela) {
		onSend(c, func(n int32, w http.ResponseWriter, _ *http.Request, serve func(http.ResponseWriter)) bool {
			if n == 1 {
				answer := httptest.NewRecorder()
				serve(answer)
				time.Sleep(20 * time.Second)
				_, _ = answer.Body.WriteTo(w)
			}
			return n == 1
		})
		c.Model.Script(fakemodel.Reply{Text: "one two three four five six", Pause: time.Second})
		c.Telegram.Say(owner, "count")
		c.Telegram.Await(owner, 1, time.Minute)
		var reloading sync.WaitGroup
		c.Configure(streaming + `, tools: {maxResultBytes: 5000}`)
		reloading.Go(func() {
			_, err := config.ReloadMethod.Call(t.Context(), c.Client(), rpc.None{})
			assert.NoError(t, err)
		})
		c.Pass(time.Second)
		began := time.Now()
		require.Equal(t, "echo: hello", c.Chat(member, "hello"))
		require.Less(t, time.Since(began), time.Second)
		reloading.Wait()
		c.Pass(time.Minute)
		require.Equal(t, []string{"one two three four five six"}, c.Received(owner))
	})
}
