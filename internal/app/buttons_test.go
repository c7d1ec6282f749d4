package app_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAReminderIsSnoozedOrDoneWithoutAModel(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {groups: {"-77": {requireMention: false}}}}`, func(t *testing.T, c *apptest.Chela) {
		c.Chat(member, "/cron remind every day 0:10 pills")
		c.Pass(10 * time.Minute)
		buttons := lastTo(c, member).Buttons
		c.Kill()
		c.Start()
		require.Equal(t, "That is for someone else to answer.", c.Chat(owner, buttons["Done"]))
		press := c.Telegram.Press(member, buttons["Snooze 1 hour"])
		c.Telegram.Redeliver(press)
		snoozed := lastTo(c, member)
		require.Regexp(t, `^⏰ pills\n\n💤 Snoozed until 01:1\d UTC$`, snoozed.Text)
		require.Empty(t, snoozed.Buttons)
		require.Contains(t, c.Chat(member, buttons["Snooze 10 min"]), "That has been answered")
		require.Len(t, allJobs(c), 2)

		c.Pass(time.Hour)
		c.Telegram.Press(member, lastTo(c, member).Buttons["Done"])
		require.Equal(t, "⏰ pills\n\n✓ Done", lastTo(c, member).Text)
		require.Len(t, allJobs(c), 1, "the daily one goes on")

		sayIn(c, -77, "/cron remind 1m bins")
		done := lastTo(c, -77).Buttons["Done"]
		c.Telegram.Post(-77, 0, member, fmt.Sprintf(`"text":%q`, done))
		require.Equal(t, "That is for someone else to answer.", lastTo(c, -77).Text)
		sayIn(c, -77, done)
		require.Contains(t, c.Received(-77), "⏰ bins\n\n✓ Done")
		require.Empty(t, c.Model.Requests())
	})
}

const whichDay = `{"question":"Which day?","options":["Saturday","/new"]}`

func TestAnOptionThatIsPressedIsThePersonsNextMessage(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("offer_choices", whichDay), fakemodel.Say(turn.NoReply), fakemodel.Say("Booked."))
		require.Equal(t, "Which day?", c.Chat(member, "plan a trip"))
		c.Restart()
		c.Telegram.Press(member, lastTo(c, member).Buttons["/new"])
		c.Pass(time.Minute)
		require.Equal(t, []string{"Which day?\n\n✓ /new", "Booked."}, c.Received(member))
		require.Regexp(t, `(?s)^/new\n\n\[This replies to .*> Which day\?$`, heard(c))
		require.Contains(t, historyText(c.Model.LastRequest()), "plan a trip", "an option is never a command")

		require.Contains(t, toolResult(c, member, "offer_choices", `{"question":"?","options":["only"]}`), "give 2 to 10 options")
		require.Contains(t, result(c, "offer_choices", whichDay), "1. Saturday\n2. /new")
	})
}

func TestAChatWithoutButtonsAnswersByNumber(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		p, settings := &pager{sent: map[string][]string{}}, &channel.Config{}
		settings.SetDefaults()
		settings.UserRoles = map[string]turn.Role{"a": turn.Owner}
		c.Extras.Channels = []app.OwnChannel{{Name: "pager", Settings: settings, Adapter: p}}
		c.Restart()
		say := func(text string) string {
			m := chat.Message{ID: time.Now().String(), Address: chat.Address{Chat: "a"}, Sender: chat.Sender{ID: "a"}, Text: text}
			require.NoError(t, p.receive(t.Context(), m))
			c.Pass(2 * time.Minute)
			return p.sent["a"][len(p.sent["a"])-1]
		}
		require.Equal(t, "⏰ tea\n\nReply with a number:\n\n1. Done\n2. Snooze 10 min\n3. Snooze 1 hour", say("/cron remind 1m tea"))
		require.Contains(t, say("/cron remind 1m cake"), "4. Done\n5. Snooze 10 min")
		require.Equal(t, "✓ Done", say("4"))
		require.Contains(t, say(" 3. "), "Snoozed until")
		require.Empty(t, c.Model.Requests())

		say("/cron remind 1m jam")
		c.Model.Script(fakemodel.Say("How many guests?"), fakemodel.Call("offer_choices", whichDay), fakemodel.Say(turn.NoReply), fakemodel.Say("Booked."))
		say("plan a dinner")
		require.Contains(t, say("2"), "1. Saturday", "that number answered the model, and not the reminder")
		require.Equal(t, "Booked.", say("1"))
		require.Contains(t, heard(c), "Saturday\n")
	})
}
