package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const owner = apptest.Owner

func slow(d time.Duration) func(fakemodel.Request) fakemodel.Reply {
	return func(r fakemodel.Request) fakemodel.Reply {
		reply := fakemodel.Echo(r)
		reply.Delay = d
		return reply
	}
}

func TestAMessageSurvivesAKillAndItsRedeliveryIsIgnored(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(time.Second))
		update := c.Telegram.Say(owner, "hello")
		c.Kill()
		require.Zero(t, c.Telegram.Unconfirmed())
		require.Empty(t, c.Received(owner))

		c.Telegram.Redeliver(update)
		c.Start()
		c.Pass(time.Minute)
		require.Equal(t, []string{"echo: hello"}, c.Received(owner))
		require.Len(t, c.Model.LastRequest().Messages, 1)
	})
}

func TestAFinishedToolIsNotRunAgainAfterAKill(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("write", `{"path":"a.txt","content":"first"}`), fakemodel.Reply{Delay: time.Hour})
		c.Telegram.Say(owner, "write it")
		c.Kill()
		c.WriteFile("a.txt", "changed since")

		c.Start()
		require.Equal(t, []string{"result: Wrote 5 bytes to a.txt."}, c.Received(owner))
		require.Equal(t, "changed since", c.ReadFile("a.txt"))
	})
}

func TestATurnThatNeverMovesIsRetriedAloneThenSetAside(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if strings.HasSuffix(r.Last().Text, "poison") {
				return fakemodel.Reply{Delay: time.Hour}
			}
			return fakemodel.Echo(r)
		})
		c.Telegram.Say(owner, "poison")
		c.Telegram.Say(owner, "next")
		for range 5 {
			c.Kill()
			c.Start()
			require.Empty(t, c.Received(owner))
		}
		c.Kill()
		c.Start()
		c.Pass(time.Second)
		received := c.Received(owner)
		require.Len(t, received, 2)
		require.Contains(t, received[0], "set your last message aside")
		require.Equal(t, "echo: next", received[1])
	})
}

func TestShutdownDrainsWork(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(3 * time.Second))
		c.Telegram.Say(owner, "one")
		c.Telegram.Say(owner, "two")
		c.Pass(time.Second)
		c.Stop()
		require.Equal(t, []string{"echo: one", "echo: two"}, c.Received(owner))
	})
}

func TestCleanRestartsNeverSetALongTurnAside(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(4 * time.Minute))
		c.Telegram.Say(owner, "think hard")
		for range 8 {
			c.Pass(time.Second)
			c.Restart()
		}
		c.Pass(5 * time.Minute)
		require.Equal(t, []string{"echo: think hard"}, c.Received(owner))
	})
}

func TestSessionsRunInParallelUpToTheCap(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {maxConcurrent: 2}}, channels: {telegram: {allowFrom: [1, 2, 3]}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(time.Second))
		for user := range int64(3) {
			c.Telegram.Say(user+1, fmt.Sprint("from ", user+1))
		}
		c.Pass(0)
		require.Len(t, c.Model.Requests(), 2)
		c.Pass(2 * time.Second)
		for user := range int64(3) {
			require.Equal(t, []string{fmt.Sprint("echo: from ", user+1)}, c.Received(user+1))
		}
	})
}
