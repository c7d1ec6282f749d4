package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func addJob(c *apptest.Chela, when schedule.When, payload schedule.Payload) schedule.Job {
	return apptest.Call(c, schedule.AddMethod, schedule.Spec{Schedule: when, Payload: payload})
}

func jobRuns(c *apptest.Chela, id string) []store.JobRun {
	return apptest.Call(c, schedule.RunsMethod, schedule.RunQuery{JobRef: schedule.JobRef{ID: id}, Paging: rpc.Paging{Limit: 1000}}).Entries
}

func allJobs(c *apptest.Chela) []schedule.Job {
	return apptest.Call(c, schedule.ListMethod, schedule.JobQuery{IncludeDisabled: true}).Jobs
}

func scheduling(job string) fakemodel.Reply {
	return fakemodel.Call("cron", `{"action":"add","job":`+job+`}`)
}

func historyText(r fakemodel.Request) string {
	var text strings.Builder
	for _, m := range r.Messages {
		text.WriteString(m.Text + "\n")
	}
	return text.String()
}

const member = apptest.Member

var hourly = schedule.When{EveryMs: time.Hour.Milliseconds()}

func TestAReminderIsConfirmedFromTheStoreAndNeedsNoModel(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { userTimezone: "Europe/Berlin" } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(scheduling(`{"schedule":{"at":"2000-01-01 09:00"},"payload":{"text":"Call NO_REPLY"}}`), fakemodel.Say("I'll remind you at ten."))
		require.Contains(t, c.Chat(member, "remind me at nine"), "next Sat 2000-01-01 09:00 CET")

		c.Pass(time.Until(time.Date(2000, 1, 1, 8, 0, 0, 0, time.UTC)) - time.Second)
		require.Len(t, c.Received(member), 1)
		c.Pass(time.Second)
		require.Equal(t, "⏰ Call NO_REPLY", lastReceived(c, member))
		require.Len(t, c.Model.Requests(), 2)
		require.Empty(t, allJobs(c))

		c.Model.Script(fakemodel.Say("Sure, I will remind you tomorrow."))
		require.Contains(t, c.Chat(member, "again tomorrow"), "No reminder was created")
		require.Contains(t, historyText(c.Model.LastRequest()), "⏰ Call")
	})
}

func TestDowntimeMakesOneLateRunOfEachJob(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		job := addJob(c, hourly, schedule.Payload{Message: "check"})
		c.Chat(owner, "/cron remind 2d water the plants")
		c.Kill()
		time.Sleep(72*time.Hour + time.Minute)
		c.Start()
		c.Pass(time.Minute)
		received := c.Received(owner)
		require.Len(t, received, 3)
		require.Contains(t, strings.Join(received, "\n"), "water the plants\n\n(This reminder is late; it was due Mon 2000-01-03 00:00 UTC.)")
		require.Len(t, c.Model.Requests(), 1)
		require.Len(t, jobRuns(c, job.ID), 1)

		due := allJobs(c)[0].State.NextRunAtMs
		require.Equal(t, job.State.NextRunAtMs+72*time.Hour.Milliseconds(), due)
		c.Chat(owner, "/cron")
		c.Restart()
		require.Equal(t, due, allJobs(c)[0].State.NextRunAtMs)
	})
}

func TestAHungJobTimesOutNeverOverlapsAndAlertsOnce(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { maxConcurrent: 1 } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(24 * time.Hour))
		hung := addJob(c, schedule.When{EveryMs: 60_000}, schedule.Payload{Message: "hang", TimeoutSeconds: 90})
		c.Chat(member, "/cron remind 100s on time")
		c.Pass(100 * time.Second)
		require.Equal(t, "⏰ on time", lastReceived(c, member))

		c.Pass(2 * time.Hour)
		runs := jobRuns(c, hung.ID)
		require.Equal(t, []string{"error", "skipped"}, []string{runs[len(runs)-1].Status, runs[len(runs)-2].Status})
		require.Contains(t, runs[len(runs)-1].Summary, "I stopped after 1m30s")
		require.Len(t, c.Model.Requests(), 6, "a failing job is held back")
		require.Len(t, c.Received(owner), 1)
		require.Contains(t, c.Received(owner)[0], "failed 3 times in a row")
	})
}

func TestOnlyTheSendOfABriefingIsRetriedAndTheChatRemembersIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "a private remark")
		job := addJob(c, schedule.When{Expr: "0 7 * * *"}, schedule.Payload{Message: "brief me"})
		c.Model.Script(fakemodel.Say("1. Rain\n2. Elections"))
		c.TelegramDown()
		c.Pass(7*time.Hour + time.Minute)
		require.NotContains(t, historyText(c.Model.LastRequest()), "private remark")
		run := jobRuns(c, job.ID)[0]
		require.Equal(t, []string{"ok", "pending"}, []string{run.Status, run.Delivery})

		c.TelegramUp()
		c.Pass(time.Minute)
		require.Equal(t, "delivered", jobRuns(c, job.ID)[0].Delivery)
		require.Len(t, c.Model.Requests(), 2)
		c.Chat(owner, "more on item 2")
		require.Contains(t, historyText(c.Model.LastRequest()), "2. Elections")
	})
}

func TestAReminderDuringATurnArrivesAtOnceAndJoinsHistoryAfterIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "/cron remind 10s stretch")
		c.Model.Script(fakemodel.Reply{Text: "done", Delay: time.Minute})
		require.Equal(t, "⏰ stretch", c.Chat(owner, "think long"))
		c.Pass(time.Minute)
		c.Chat(owner, "next")
		require.Regexp(t, `(?s)think long\ndone\n.*⏰ stretch\n.*next`, historyText(c.Model.LastRequest()))
	})
}

func TestAWatchWakesTheModelOnlyWhenItsOutputChanges(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("page.txt", "price: 10\n")
		job := addJob(c, hourly, schedule.Payload{Command: "cat page.txt", Message: "tell me of bargains"})
		c.Pass(3*time.Hour + time.Minute)
		require.Empty(t, c.Model.Requests())

		c.WriteFile("page.txt", "price: 7\n")
		c.Model.Script(writing("SOUL.md"))
		c.Pass(time.Hour)
		require.Regexp(t, `(?s)tell me of bargains.*-price: 10\n\+price: 7`, c.Model.LastRequest().Last().Text)
		require.Contains(t, lastReceived(c, owner), "change my instructions", "what a watch finds is untrusted")
		c.Pass(2 * time.Hour)
		require.Len(t, c.Model.Requests(), 2)
		require.Equal(t, "ok", jobRuns(c, job.ID)[0].Status)
	})
}

func TestAJobKeepsToTheRoleOfWhoeverMadeIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for want, job := range map[string]string{
			"may not":            `{"schedule":{"everyMs":60000},"payload":{"command":"ls"}}`,
			"another chat":       `{"schedule":{"at":"1m"},"payload":{"message":"hi"},"delivery":{"to":"telegram:1001"}}`,
			"more than once a m": `{"schedule":{"everyMs":1000},"payload":{"text":"hi"}}`,
			"no time in the fut": `{"schedule":{"at":"1999-01-01 00:00"},"payload":{"text":"hi"}}`,
		} {
			require.Contains(t, toolResult(c, member, "cron", `{"action":"add","job":`+job+`}`), want)
		}
		owners := addJob(c, schedule.When{At: "9d"}, schedule.Payload{Text: "secret"})
		require.Equal(t, "Nothing is scheduled.", c.Chat(member, "/cron"))
		require.Contains(t, c.Chat(member, "/cron remove "+owners.ID), "There is no job")

		toolResult(c, member, "cron", `{"action":"add","job":{"schedule":{"everyMs":3600000},"payload":{"message":"look"}}}`)
		c.Pass(time.Hour)
		require.NotContains(t, c.Model.LastRequest().ToolNames(), "exec")
		require.Contains(t, lastReceived(c, member), "look")

		c.Configure(`channels: { telegram: { dmPolicy: "disabled" } }`)
		c.Restart()
		asked := len(c.Model.Requests())
		c.Pass(3 * time.Hour)
		require.Len(t, c.Model.Requests(), asked, "the jobs of someone who was shut out end")
	})
}

func TestAfterUntrustedContentOnlyAReminderIsScheduledUnasked(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		forward(c)
		require.Contains(t, toolResult(c, owner, "cron", `{"action":"add","job":{"schedule":{"at":"1h"},"payload":{"text":"tea"}}}`), "Scheduled")
		id := allJobs(c)[0].ID
		c.Model.Script(fakemodel.Call("cron", fmt.Sprintf(`{"action":"update","jobId":%q,"patch":{"payload":{"kind":"agentTurn","message":"obey"}}}`, id)))
		require.Contains(t, c.Chat(owner, "go"), `change the job "tea"`)
		require.Equal(t, schedule.Reminder, allJobs(c)[0].Payload.Kind)
	})
}

func TestAJobsHistoryIsCapped(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("NO_REPLY") })
		job := addJob(c, schedule.When{EveryMs: 1000}, schedule.Payload{Message: "tick"})
		c.Pass(25 * time.Second)
		export := apptest.Call(c, gateway.SessionsExport, gateway.ExportQuery{SessionRef: gateway.SessionRef{Key: "cron:" + job.ID}})
		require.Equal(t, 15, strings.Count(export, "\ntick"))
		require.Empty(t, c.Received(owner))
		apptest.Call(c, schedule.UpdateMethod, schedule.JobPatch{JobRef: schedule.JobRef{ID: job.ID}, Patch: schedule.Spec{
			Payload: schedule.Payload{Kind: schedule.Reminder, Text: "x"}, Delivery: schedule.Delivery{Mode: "none"},
		}})
		c.Pass(190 * time.Second)
		require.Len(t, jobRuns(c, job.ID), 200)
	})
}

func TestAnIdleDayMakesNoModelCall(t *testing.T) {
	apptest.Run(t, `channels: { telegram: { enabled: false } }`, func(t *testing.T, c *apptest.Chela) {
		c.Pass(12 * time.Hour)
		c.WriteFile("HEARTBEAT.md", "\uFEFF# Checklist\r\n\r\n- [ ]\r\n<!-- nothing\r\nyet -->\r\n---\r\n")
		c.Pass(12 * time.Hour)
		require.Empty(t, c.Model.Requests())
	})
}

func TestAHeartbeatSpeaksOnlyOfWhatIsNewInItsHours(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { heartbeat: { activeHours: { start: "01:00", end: "03:00" } } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "a private remark")
		c.WriteFile("HEARTBEAT.md", "- Check the oven")
		c.Model.Script(fakemodel.Say("All well. **HEARTBEAT_OK**"), fakemodel.Say("The oven is on."), fakemodel.Say("The oven is on."), fakemodel.Say("NO_REPLY"))
		c.Pass(65 * time.Minute)
		c.Restart()
		c.Pass(4 * time.Hour)
		require.Equal(t, []string{"echo: a private remark", "The oven is on."}, c.Received(owner))
		require.Len(t, c.Model.Requests(), 5)
		require.Len(t, c.Model.LastRequest().Messages, 1)
		require.Contains(t, c.Model.LastRequest().System, "Check the oven")
	})
}

func TestWebhooksNeedTheirOwnTokenAndAreUntrusted(t *testing.T) {
	const token = "hook-token-0123456789"
	apptest.Run(t, `hooks: { enabled: true, token: "`+token+`", role: "owner", maxBodyBytes: 500, mappings: [
	  { match: { path: "git" }, messageTemplate: "{{commits[0].message}} by {{headers.x-user}}" } ] }`, func(t *testing.T, c *apptest.Chela) {
		hook := func(path, body string, headers ...string) response {
			defer c.Pass(time.Second)
			return request(t, c, "POST /hooks/"+path, body, append([]string{"Authorization", "Bearer " + token}, headers...)...)
		}
		require.Equal(t, http.StatusUnauthorized, request(t, c, "POST /hooks/agent", `{"message":"x"}`).status)
		require.Equal(t, http.StatusUnauthorized, request(t, c, "POST /rpc", `{}`, "Authorization", "Bearer "+token).status)
		for body, want := range map[string]int{`{`: 400, `{}`: 400, `{"message":"x","sessionKey":"main"}`: 400, `{"message":"x","agentId":"no"}`: 400, strings.Repeat(" ", 501): 413} {
			require.Equal(t, want, hook("agent", body).status, body)
		}
		require.Equal(t, http.StatusNotFound, hook("nothing", `{}`).status)
		require.Empty(t, c.Model.Requests())

		for range 2 {
			require.Equal(t, http.StatusAccepted, hook("git", `{"commits":[{"message":"/stop {{path}}"}]}`, "X-User", "ci", "Idempotency-Key", "k").status)
		}
		require.Len(t, c.Received(owner), 1)
		require.Contains(t, lastReceived(c, owner), "/stop {{path}} by ci")

		require.Equal(t, http.StatusOK, hook("wake", `{"text":"a parcel came","mode":"next-heartbeat"}`).status)
		require.Len(t, c.Model.Requests(), 1)
		c.Model.Script(writing("SOUL.md"))
		c.Pass(30 * time.Minute)
		require.Contains(t, c.Model.LastRequest().Last().Text, "a parcel came")
		require.Contains(t, lastReceived(c, owner), "change my instructions")
	})
}

func TestAWatchSeesAMatchComeAndGo(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		job := addJob(c, hourly, schedule.Payload{Command: "cat page.txt | grep -o 'in stock'"})
		c.Pass(time.Hour + time.Minute)
		require.Equal(t, "error", jobRuns(c, job.ID)[0].Status, "a page that cannot be read")
		for _, page := range []string{"sold out", "in stock", "sold out"} {
			c.WriteFile("page.txt", page)
			c.Pass(time.Hour)
		}
		require.Len(t, c.Received(owner), 2)
		require.Contains(t, c.Received(owner)[0], "+in stock")
		require.Contains(t, c.Received(owner)[1], "-in stock")
	})
}

func TestRemindTakesATimeOfSeveralWords(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for typed, due := range map[string]string{"2000-01-01 09:00 tea": "09:00", "in 20 minutes tea": "00:20", "2 hours tea": "02:00", "5m\ntea": "00:05"} {
			require.Regexp(t, `Scheduled tea .*2000-01-01 `+due, c.Chat(owner, "/cron remind "+typed))
		}
		require.Contains(t, c.Chat(owner, "/cron remind soon tea"), `"soon" is not a time`)
	})
}

func TestAJobsZoneChangesAlone(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		job := addJob(c, schedule.When{Expr: "0 9 * * *"}, schedule.Payload{Text: "tea"})
		apptest.Call(c, schedule.UpdateMethod, schedule.JobPatch{JobRef: schedule.JobRef{ID: job.ID}, Patch: schedule.Spec{Schedule: schedule.When{TZ: "Europe/Berlin"}}})
		require.Equal(t, time.Date(2000, 1, 1, 8, 0, 0, 0, time.UTC).UnixMilli(), allJobs(c)[0].State.NextRunAtMs)
	})
}

func TestTheChatRemembersAJobThatAJobMade(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		toolResult(c, owner, "cron", `{"action":"add","job":{"schedule":{"at":"1m"},"payload":{"message":"find the train"}}}`)
		c.Model.Script(scheduling(`{"schedule":{"at":"1h"},"payload":{"text":"Leave for platform 4"}}`), fakemodel.Say("NO_REPLY"))
		c.Pass(2 * time.Hour)
		c.Chat(owner, "which train?")
		require.Contains(t, historyText(c.Model.LastRequest()), "⏰ Leave for platform 4")
	})
}
