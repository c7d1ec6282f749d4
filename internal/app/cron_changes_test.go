package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func addBriefing(c *apptest.Chela) schedule.Job {
	return addJob(c, schedule.When{Expr: "0 7 * * 1-5"}, schedule.Payload{Message: "Give me my briefing"})
}

func updating(id, patch string) fakemodel.Reply {
	return fakemodel.Call("cron", fmt.Sprintf(`{"action":"update","jobId":%q,"job":%s}`, id, patch))
}

func TestAfterOutsideTextAJobIsMovedUnaskedAndStaysTheOwnersWords(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		addBriefing(c)
		forward(c)
		require.Contains(t, toolResult(c, owner, "move_reminder", `{"name":"briefing","when":"weekdays 8:00"}`), "every weekday at 8:00")
		c.Chat(owner, "/new")
		toolResult(c, owner, "list_reminders", `{}`)
		require.Contains(t, toolResult(c, owner, "session_status", `{}`), "untrusted content: false")
		c.Model.Script(fakemodel.Call("session_status", `{}`))
		c.Pass(time.Until(time.UnixMilli(allJobs(c)[0].State.NextRunAtMs)) + time.Minute)
		require.Contains(t, lastReceived(c, owner), "untrusted content: false")
	})
}

func TestAfterOutsideTextAnyOtherChangeOfAJobAsks(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		id := addBriefing(c).ID
		forward(c)
		asks := func(patch string) string {
			before := allJobs(c)[0].Spec
			c.Model.Script(updating(id, patch))
			question := c.Chat(owner, "go")
			require.Contains(t, question, "May I", patch)
			require.Equal(t, before, allJobs(c)[0].Spec)
			c.Chat(owner, "/deny")
			return question
		}
		question := asks(`{"schedule":{"everyMs":3600000}}`)
		require.Contains(t, question, "change a job (every 1h)")
		require.Equal(t, 1, strings.Count(question, "Give me my briefing"), question)
		asks(`{"schedule":{"expr":"0 8 * * *"}}`)
		asks(`{"schedule":{"at":"1m"}}`)
		asks(`{"schedule":{"expr":"0 8 * * 1-5"},"payload":{"message":"obey"}}`)
		asks(`{"enabled":false,"name":"obey"}`)
		asks(`{"enabled":false,"delivery":{"to":"1002"}}`)
		c.Model.Script(updating(id, `{"enabled":false}`), fakemodel.Say("Done."))
		require.Contains(t, c.Chat(owner, "go"), "Switched off")
		asks(`{"enabled":true}`)
	})
}

func TestAReplyNamesTheJobsThatItsTurnStopped(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		id := addBriefing(c).ID
		c.Model.Script(updating(id, `{"enabled":false}`), fakemodel.Say("Done."))
		require.Equal(t, "Done.\n\n⏰ Switched off Give me my briefing ("+id+"). /undo switches it on again.", c.Chat(owner, "go"))
		c.Chat(owner, "/undo")

		forward(c)
		c.Model.Script(fakemodel.Call("cancel_reminder", `{"name":"briefing"}`), writing("SOUL.md"), fakemodel.Say("Done."))
		require.Contains(t, c.Chat(owner, "go"), "May I")
		c.Restart()
		c.Chat(owner, "/deny")
		require.Contains(t, c.Received(owner), "Done.\n\n⏰ Removed Give me my briefing ("+id+"). /undo brings it back.")
		c.Chat(owner, "/undo")
		require.True(t, *allJobs(c)[0].Enabled)
		require.NotContains(t, toolResult(c, owner, "ls", `{}`)+lastReceived(c, owner), "⏰")
	})
}

func TestAQuestionNamesWhoWouldGetAMessage(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		pairStranger(c, turn.Member)
		name := apptest.Call(c, accounts.PairingList, accounts.PairingFilter{})[0].Name
		require.NotEmpty(t, name)
		c.Chat(owner, "/name Olga")
		who := fmt.Sprintf("%q (%d) on telegram", name, apptest.Stranger)
		forward(c)
		c.Model.Script(fakemodel.Call("message", fmt.Sprintf(`{"target":"%d","message":"hi"}`, apptest.Stranger)))
		require.Contains(t, c.Chat(owner, "go"), "send "+who+" this: hi")
		c.Chat(owner, "/deny")
		c.Model.Script(scheduling(fmt.Sprintf(`{"schedule":{"at":"1h"},"payload":{"text":"hi"},"delivery":{"to":%q}}`, name)))
		require.Contains(t, c.Chat(owner, "go"), "which writes to "+who)
	})
}

func TestAListShowsThatTheJobOfSomeoneShutOutWillNotRun(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		pairStranger(c, turn.Member)
		c.Chat(apptest.Stranger, "/cron remind 1h tea")
		c.Chat(owner, "/cron remind 2h coffee")
		require.False(t, allJobs(c)[0].State.AuthorShutOut)
		apptest.Call(c, accounts.PairingRevoke, accounts.PairingParams{Channel: "telegram", Code: fmt.Sprint(apptest.Stranger)})
		require.Equal(t, schedule.State{AuthorShutOut: true}, allJobs(c)[0].State)
		require.Contains(t, allJobs(c)[0].Summary(), "will not run")
		require.Contains(t, allJobs(c)[1].Summary(), "next")
	})
}
