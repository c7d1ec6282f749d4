package app_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestCommandsNeedNoModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, c.Chat(owner, "/start"), "/help")
		require.Contains(t, c.Chat(owner, "/help"), "/approve")
		require.NotContains(t, c.Chat(apptest.Member, "/HELP"), "/approve")
		require.Contains(t, c.Chat(owner, "/statsu"), `did you mean "/status"?`)
		require.Equal(t, "Nothing is running.", c.Chat(owner, "/stop"))
		require.Equal(t, "You are telegram:1001, in the role owner.", c.Chat(owner, "/whoami"))
		require.Empty(t, c.Model.Requests())
		require.Equal(t, "echo: /etc/hosts is what?", c.Chat(owner, "/etc/hosts is what?"))
	})
}

func TestARedeliveredCommandDoesNotRunTwice(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		reset := c.Telegram.Say(owner, "/new")
		c.Pass(0)
		c.Chat(owner, "remember this")
		c.Kill()
		c.Telegram.Redeliver(reset)
		c.Start()
		c.Chat(owner, "and this")
		require.Len(t, c.Model.LastRequest().Messages, 3)
		require.Len(t, c.Received(owner), 3)
	})
}

func TestAMessageAcceptedBeforeAResetJoinsTheOldConversation(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(time.Second))
		for _, text := range []string{"first", "second", "/new third"} {
			c.Telegram.Say(owner, text)
			c.Pass(0)
		}
		c.Pass(time.Minute)
		require.Equal(t, []string{"echo: first", "echo: second", "echo: third"}, c.Received(owner))
		requests := c.Model.Requests()
		require.Len(t, requests[1].Messages, 3)
		require.Len(t, requests[2].Messages, 1)
	})
}

func TestStopSkipsTheQueueAndDropsWhatWaits(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Reply{Delay: time.Hour})
		c.Telegram.Say(owner, "first")
		c.Pass(0)
		c.Telegram.Say(owner, "second")
		c.Pass(0)
		require.Contains(t, c.Chat(owner, "/status"), "running, 1 more waiting")
		require.Equal(t, "Stopped, and dropped 1 waiting.", c.Chat(owner, "/stop"))
		require.Equal(t, "echo: third", c.Chat(owner, "third"))
		require.Equal(t, "(The user stopped this turn.)", c.Model.LastRequest().Messages[1].Text)
		require.Len(t, c.Model.Requests(), 2)
	})
}
