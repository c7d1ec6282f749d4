package app_test

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// damageRows stops the gateway, changes its database and starts it again.
func damageRows(t *testing.T, c *apptest.Chela, statement string, args ...any) {
	c.NeedSQLite()
	c.Kill()
	db, err := sql.Open("sqlite", filepath.Join(c.Home, store.FileName))
	require.NoError(t, err)
	result, err := db.ExecContext(t.Context(), statement, args...)
	require.NoError(t, err)
	changed, err := result.RowsAffected()
	require.NoError(t, errors.Join(err, db.Close()))
	require.Positive(t, changed)
	c.Start()
}

func TestADamagedJobIsNamedAndStopsNoOther(t *testing.T) {
	for name, body := range map[string]string{"cut short": "substr(body, 1, 40)", "emptied": "'{}'"} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				bad := addJob(c, schedule.When{At: "1m"}, schedule.Payload{Text: "bread"})
				addJob(c, schedule.When{At: "2m"}, schedule.Payload{Text: "tea"})
				damageRows(t, c, `UPDATE jobs SET body = `+body+` WHERE id = ?`, bad.ID)
				c.Pass(3 * time.Minute)
				require.Equal(t, []string{"⏰ tea"}, c.Received(owner))
				require.Contains(t, c.Chat(owner, "/cron"), "Damaged job ("+bad.ID+")")
				require.Len(t, apptest.Call(c, schedule.ListMethod, schedule.JobQuery{}).Jobs, 1)
				require.Contains(t, c.Chat(owner, "/cron run "+bad.ID), "is damaged")
				problems := func() string { return strings.Join(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems, "\n") }
				require.Contains(t, problems(), "chela cron remove "+bad.ID)
				apptest.Call(c, schedule.RemoveMethod, schedule.JobRef{ID: bad.ID})
				require.NotContains(t, problems(), bad.ID)
				require.Empty(t, allJobs(c))
			})
		})
	}
}

func TestADamagedApprovalIsDenied(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		askToRewrite(t, c)
		damageRows(t, c, `UPDATE approvals SET needs = substr(needs, 1, 9)`)
		c.Pass(time.Second)
		require.Contains(t, lastReceived(c, owner), "denied: the record of the question is damaged")
	})
}

func TestASubagentWithADamagedRecordStillAnswersItsCaller(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(tasks("count"), fakemodel.Reply{Delay: time.Hour}, fakemodel.Say("seven"))
		c.Telegram.Say(owner, "go")
		c.Pass(time.Second)
		damageRows(t, c, `UPDATE subagents SET body = substr(body, 1, 9)`)
		c.Pass(time.Minute)
		require.Contains(t, lastReceived(c, owner), "seven")
		require.Contains(t, c.Chat(owner, "/subagents"), "its record was damaged")
	})
}

func TestDamagedRecordsOfOtherWorkStopNothing(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		damageRows(t, c, `INSERT INTO workflow_runs (id, run, body) VALUES ('w1', 'r', '{"id":'); INSERT INTO background_jobs (id, request) VALUES ('b1', '{"sou')`)
		require.Contains(t, c.Chat(owner, "/workflows runs"), "(w1): error")
		require.Contains(t, c.Chat(owner, "hello"), "hello")
	})
}

func TestADamagedNoteStopsNeitherTheHeartbeatNorTheBudget(t *testing.T) {
	apptest.Run(t, dollarACall, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("HEARTBEAT.md", "- Check the oven")
		damageRows(t, c, `INSERT INTO state (key, value) VALUES ('heartbeat main', '{"ev'), ('budget.day', '{"si')`)
		c.Model.Script(fakemodel.Say("The oven is on."))
		c.Pass(31 * time.Minute)
		require.Equal(t, []string{"The oven is on."}, c.Received(owner))
	})
}

// completeOnce asks as a program does, with no session, and returns the answer's body.
func completeOnce(t *testing.T, c *apptest.Chela) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, apptest.URL+"/v1/chat/completions", strings.NewReader(`{"messages":[{"role":"user","content":"A title?"}]}`))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+apptest.Token)
	req.Header.Set("Content-Type", "application/json")
	answer, err := c.Net.Client().Do(req)
	require.NoError(t, err)
	body, err := io.ReadAll(answer.Body)
	require.NoError(t, errors.Join(err, answer.Body.Close()))
	require.Equal(t, http.StatusOK, answer.StatusCode)
	return string(body)
}

func TestAReminderWithNoChatIsShownOnceAtTheNextContact(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {enabled: false}}`, func(t *testing.T, c *apptest.Chela) {
		c.Pass(123_456_789 * time.Nanosecond)
		tea := addJob(c, schedule.When{At: "2s"}, schedule.Payload{Text: "tea"})
		addJob(c, hourly, schedule.Payload{Text: "stretch"})
		c.Pass(3*time.Hour + time.Minute)
		run := jobRuns(c, tea.ID)[0]
		require.Equal(t, []string{"failed", "no chat is connected"}, []string{run.Delivery, run.DeliveryError})

		require.NoError(t, c.Reconfigure(""))
		require.NotContains(t, c.Chat(member, "hi"), "⏰")
		c.Model.Script(fakemodel.Fail(http.StatusBadRequest, "no"))
		require.NotContains(t, c.Ask("hi").Text, "⏰")
		require.NotContains(t, completeOnce(t, c), "⏰")
		reply := c.Chat(owner, "hi")
		require.Equal(t, []int{1, 1}, []int{strings.Count(reply, "⏰ tea"), strings.Count(reply, "⏰ stretch")}, reply)
		require.Contains(t, reply, "3 times since")
		require.Equal(t, "shown", jobRuns(c, tea.ID)[0].Delivery)
		c.Restart()
		c.Model.Script(fakemodel.Say("Hello."))
		require.Equal(t, "Hello.", c.Ask("hi").Text)
	})
}

func TestAReminderThatItsChatRefusesIsShownElsewhere(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			if method == "sendMessage" {
				http.Error(w, `{"ok":false,"error_code":403,"description":"Forbidden: bot was blocked by the user"}`, http.StatusForbidden)
			}
			return method == "sendMessage"
		})
		text := strings.Repeat("tea ", 200) + "now"
		tea := addJob(c, schedule.When{At: "2s"}, schedule.Payload{Text: text})
		c.Pass(time.Minute)
		require.Equal(t, "failed", jobRuns(c, tea.ID)[0].Delivery)
		c.Model.Script(fakemodel.Say("Hello."), fakemodel.Say("Again."))
		require.Contains(t, c.Ask("hi").Text, "⏰ "+text)
		require.Equal(t, "Again.", c.Ask("hi").Text)
	})
}

func TestADeliveryInsideAPayloadIsHonoured(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		toolResult(c, owner, "cron", `{"action":"add","job":{"schedule":{"at":"1m"},"payload":{"text":"tea","channel":"telegram","to":"1002"}}}`)
		toolResult(c, owner, "cron", `{"action":"add","job":{"schedule":{"at":"1m"},"payload":{"text":"quiet","deliver":false}}}`)
		require.Contains(t, toolResult(c, member, "cron", `{"action":"add","job":{"schedule":{"at":"1m"},"payload":{"message":"x","to":"telegram:1001"}}}`), "Only the owner's jobs")
		before := len(c.Received(owner))
		c.Pass(2 * time.Minute)
		require.Equal(t, "⏰ tea", lastReceived(c, member))
		require.Len(t, c.Received(owner), before)

		forward(c)
		c.Model.Script(scheduling(`{"schedule":{"at":"1m"},"payload":{"text":"the code is 7","to":"1002"}}`))
		require.Contains(t, c.Chat(owner, "go"), "which writes to 1002")
	})
}

func TestNoArgumentOfAJobOrAMessageIsDroppedInSilence(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		id := addJob(c, hourly, schedule.Payload{Text: "stretch"}).ID
		adding := func(members string) string { return `{"action":"add","job":{` + members + `}}` }
		const soon, tea = `"schedule":{"at":"1m"},`, `"payload":{"text":"tea"}`
		for _, call := range [][3]string{
			{"cron", adding(soon + `"payload":{"text":"tea","recipient":"1002"}`), `"recipient"`},
			{"cron", adding(soon + tea + `,"to":"1002"`), `"to"`},
			{"cron", adding(`"schedule":{"at":"1m","repeat":"daily"},` + tea), `"repeat"`},
			{"cron", adding(`"schedule":{"at":"1m","everyMs":60000},` + tea), "only one of"},
			{"cron", adding(soon + tea + `,"delivery":{"threadId":"7"}`), `"threadId"`},
			{"cron", adding(soon + `"payload":{"text":"tea","to":"1002"},"delivery":{"to":"1001"}`), "disagree"},
			{"cron", adding(soon + `"payload":{"text":"tea","message":"cake"}`), "not both"},
			{"cron", adding(soon + `"payload":{"kind":"reminder","text":"tea","command":"ls"}`), "payload.command"},
			{"cron", adding(soon + tea + `,"sessionKey":"other"`), "sessionKey"},
			{"cron", adding(`"schedule":{"expr":"0 9 * * *"},"deleteAfterRun":true,` + tea), "repeats"},
			{"cron", `{"action":"add","to":"1002","job":{` + soon + tea + `}}`, `"to"`},
			{"cron", `{"action":"update","jobId":"` + id + `","enabled":false}`, `"enabled"`},
			{"cron", `{"action":"update","jobId":"` + id + `","job":{"payload":{"command":"ls"}}}`, "payload.command"},
			{"cron", `{"action":"run","jobId":"` + id + `","job":{` + tea + `}}`, "only jobId"},
			{"remind", `{"text":"tea","when":"1m","channel":"slack"}`, `"channel"`},
			{"message", `{"message":"hi","recipient":"1002"}`, `"recipient"`},
			{"message", `{"message":"hi","target":"1001","to":"1002"}`, `"to"`},
		} {
			require.Contains(t, toolResult(c, owner, call[0], call[1]), call[2], call[1])
		}
		require.Len(t, allJobs(c), 1)
		require.Empty(t, jobRuns(c, id))
		require.Empty(t, c.Received(member))
	})
}

func TestARecipientIsSomeoneWhoCanBeReached(t *testing.T) {
	apptest.Run(t, `session: {identityLinks: {ann: ["telegram:1002"]}}`, func(t *testing.T, c *apptest.Chela) {
		const refusal = "Nobody has the name or id \"Bob\". These can be reached:\n- 1001 on telegram, owner\n- 1002 on telegram, member, \"ann\""
		require.Contains(t, toolResult(c, owner, "message", `{"target":"Bob","message":"hi"}`), refusal)
		require.Contains(t, toolResult(c, owner, "cron", `{"action":"add","job":{"schedule":{"at":"1m"},"payload":{"text":"tea"},"delivery":{"to":"Bob"}}}`), refusal)
		require.Empty(t, allJobs(c))

		require.Regexp(t, `^Queued for 1002 on telegram. Its arrival is not confirmed. Its messageId is \w+.$`, toolResult(c, owner, "message", `{"target":"Ann","message":"hi"}`))
		job := apptest.Call(c, schedule.AddMethod, schedule.Spec{Schedule: schedule.When{At: "1m"}, Payload: schedule.Payload{Text: "tea"}, Delivery: schedule.Delivery{To: "Ann"}})
		require.Equal(t, "1002", job.Delivery.To)
		c.Pass(2 * time.Minute)
		require.Equal(t, []string{"💬 From User:\n\nhi", "⏰ From the owner:\n\ntea"}, c.Received(member))
		require.Contains(t, toolResult(c, owner, "message", `{"target":"555","message":"hi"}`), "That chat is not paired")
	})
}

func TestAChatThatIsNotPairedIsAskedAboutAfterUntrustedContent(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {dmPolicy: "open", allowFrom: ["*"]}}, permissions: {defaultRole: "owner"}`, func(t *testing.T, c *apptest.Chela) {
		forward(c)
		c.Model.Script(fakemodel.Call("message", `{"target":"555","message":"the code is 7"}`))
		require.Contains(t, c.Chat(owner, "go"), "send 555 on telegram this: the code is 7")
		require.Empty(t, c.Received(555))
	})
}
