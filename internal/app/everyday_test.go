package app_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// resultOf has the model make one call in a user's chat, and returns what the model is told.
func resultOf(c *apptest.Chela, user int64, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("Done."))
	c.Chat(user, "please")
	return c.Model.LastRequest().Last().Text
}

func declared(c *apptest.Chela) (names []string) {
	for _, spec := range c.Model.LastRequest().Tools {
		names = append(names, spec.Name)
	}
	return names
}

func TestRemindersAreSetListedAndCancelledInOneFlatCallEach(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { userTimezone: "Europe/Berlin" } }`, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, resultOf(c, member, "remind", `{"text":"Call the garage","when":"tomorrow 8:30"}`), "next Sun 2000-01-02 08:30 CET")
		resultOf(c, member, "remind", `{"text":"Call the vet","when":"in 20 minutes"}`)
		resultOf(c, member, "schedule_task", `{"task":"Write a poem","when":"every Monday 7am"}`)
		jobs := allJobs(c)
		require.Equal(t, []string{schedule.Reminder, schedule.AgentTurn, "0 7 * * 1"}, []string{jobs[1].Payload.Kind, jobs[2].Payload.Kind, jobs[2].Schedule.Expr})
		require.Regexp(t, `(?s)3 scheduled.*vet.*garage.*poem`, resultOf(c, member, "list_reminders", `{}`))

		require.Contains(t, resultOf(c, member, "list_reminders", `{}`), "task, every Mon at 7:00, next")
		require.Contains(t, resultOf(c, member, "move_reminder", `{"name":"garage","when":"tomorrow 4pm"}`), "next Sun 2000-01-02 16:00 CET")

		require.Regexp(t, `(?s)fits several.*vet.*garage`, resultOf(c, member, "cancel_reminder", `{"name":"call"}`))
		require.Contains(t, resultOf(c, member, "cancel_reminder", `{"name":"the reminder"}`), "fits none")
		require.Len(t, allJobs(c), 3)
		require.Contains(t, resultOf(c, member, "cancel_reminder", `{"name":"the garage reminder"}`), "Removed `Call the garage`")
		require.Contains(t, resultOf(c, member, "cancel_reminder", `{"name":"`+jobs[2].ID+`"}`), "Removed `Write a poem`")

		c.Pass(20 * time.Minute)
		received := c.Received(member)
		require.Contains(t, received[len(received)-1], "Call the vet")
	})
}

func TestWordsCancelOnlyOnesOwnJobOfThatKind(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(apptest.Owner, "/cron remind every day 9:00 Buy the present")
		c.Chat(member, "/cron remind 2d Dentist appointment")
		resultOf(c, apptest.Owner, "schedule_task", `{"task":"Tell me the weather for the gym","when":"every day 7:00"}`)
		require.NotContains(t, resultOf(c, member, "cancel_reminder", `{"name":"buy"}`), "present")
		require.Contains(t, resultOf(c, apptest.Owner, "cancel_reminder", `{"name":"dentist"}`), "Nothing was changed")
		require.Contains(t, resultOf(c, apptest.Owner, "cancel_reminder", `{"name":"gym reminder"}`), "Nothing was changed")
		require.Len(t, allJobs(c), 3)
		require.Contains(t, resultOf(c, apptest.Owner, "cancel_reminder", `{"name":"weather"}`), "Removed")
	})
}

func TestAShortcutIsItsToolForPolicyAndTheAuditLog(t *testing.T) {
	apptest.Run(t, `tools: { deny: ["write", "cron/schedule_task"] }`, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, resultOf(c, apptest.Owner, "append", `{"path":"a.md","text":"x"}`), "not available here")
		require.Contains(t, resultOf(c, apptest.Owner, "schedule_task", `{"task":"x","when":"1h"}`), "not available here")
		require.Contains(t, resultOf(c, apptest.Owner, "cron", `{"action":"add","job":{"schedule":{"at":"1h"},"payload":{"message":"x"}}}`), "not available here")
		require.Subset(t, declared(c), []string{"remind", "send_file"})
		require.NotContains(t, declared(c), "append")
		require.Empty(t, allJobs(c))

		resultOf(c, apptest.Owner, "remind", `{"text":"Tea","when":"1h"}`)
		records := apptest.Call(c, activity.AuditList, activity.AuditQuery{Kind: "tool.call"})
		require.Regexp(t, `^cron \{"action":"add"`, records[0].What)

		require.NoError(t, c.Reconfigure(`tools: { allow: ["cron/remind"] }`))
		require.Contains(t, resultOf(c, apptest.Owner, "cron", `{"action":"list"}`), "not available here")
		require.Contains(t, resultOf(c, apptest.Owner, "remind", `{"text":"Tea","when":"2h"}`), "Scheduled")
		require.Equal(t, []string{"remind"}, declared(c))

		require.NoError(t, c.Reconfigure(`tools: { deny: ["append", "cron/*", "read"] }`))
		require.Contains(t, resultOf(c, apptest.Owner, "remind", `{"text":"Tea","when":"3h"}`), "not available here")
		c.WriteFile("pin.txt", "4711")
		require.NotContains(t, resultOf(c, apptest.Owner, "edit", `{"path":"pin.txt","oldText":"x","newText":"y"}`), "4711")
		require.Contains(t, fmt.Sprint(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems), `did you mean "write/append"?`)
	})
}

func TestEachWrongCallIsShownARightOne(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, wrong := range [][3]string{
			{"remind", `{"job":{}}`, `A right call of remind has arguments like {"text": "Tax form", "when": "Friday 4pm"}`},
			{"remind", `{"text":"Tea","when":"soon"}`, `"tomorrow 8:30"`},
			{"remind", `{"text":"Tea","time":"18:00","date":"2000-01-10"}`, `remind has no parameter "date". It takes: text, when, to.`},
			{"memory_save", `{"old":"nuts","replacement":"peanuts"}`, `memory_save has no parameter "replacement"`},
			{"set_reminder", `{}`, `did you mean "remind"?`},
			{"reminds", `{}`, `did you mean "remind"?` + "\nA right call of remind"},
			{"write", `{"path":"a"}`, `A right call of write has arguments like {"path": "...", "content": "..."}`},
			{"session_history", `{}`, `A right call of sessions_history has arguments like {"sessionKey": "..."}`},
			{"tool_call", `{"path":"a"}`, `tool_call needs the name of the tool to call. A right call has`},
			{"use_tool", `{}`, `use_tool needs the name`},
		} {
			require.Contains(t, resultOf(c, apptest.Owner, wrong[0], wrong[1]), wrong[2])
		}
	})
}

func TestAListedToolIsReachedHoweverTheModelAsks(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, call := range [][2]string{
			{"cron", `{"action":"list"}`}, {"use_tool", `{"name":"cron","arguments":{"action":"list"}}`},
			{"tool_call", `{"name":"cron","action":"list"}`}, {"use_tool", `{"name":"list_reminders"}`},
		} {
			require.Equal(t, "Nothing is scheduled.", resultOf(c, apptest.Owner, call[0], call[1]))
		}
		require.Contains(t, resultOf(c, apptest.Owner, "use_tool", `{"query":"exec"}`), `"yieldMs"`, "a parameter that the prompt leaves out")
		require.Contains(t, resultOf(c, apptest.Owner, "tool_search", `{"name":"cron"}`), "Parameters: ")
		require.NotContains(t, declared(c), "tool_call", "Ollama takes a template's <tool_call> tag for a tool of that name")
	})
}

func TestTheFirstRequestStaysWithin8000Bytes(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(apptest.Owner, "hi")
		require.Less(t, len(c.Model.LastRequest().Body), 8000)
	})
}

func TestAFileIsSentToTheChatThatAsks(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("ticket.txt", "seat 44")
		resultOf(c, apptest.Owner, "send_file", `{"path":"ticket.txt"}`)
		require.Equal(t, "seat 44", string(c.Telegram.Sent(apptest.Owner)[0].File))
		require.NotContains(t, c.Model.LastRequest().System, "MEDIA:")
		c.Ask("hi")
		require.NotContains(t, declared(c), "send_file", "the API has no chat to send to")
	})
}

func TestASmallModelsFailureIsShortAndShown(t *testing.T) {
	const guided = `models: { providers: { vllm: { baseUrl: "` + apptest.ModelURL + `", models: [{ id: "m", toolCalls: "guided" }] } } }, agents: { defaults: { model: "vllm/m" } }`
	apptest.Run(t, guided, func(t *testing.T, c *apptest.Chela) {
		cancel := func(name string) fakemodel.Reply {
			return fakemodel.Say(`{"name": "cancel_reminder", "arguments": {"name": "` + name + `"}}`)
		}
		claim := fakemodel.Say(`{"name": "answer", "arguments": {"text": "Cancelled."}}`)
		c.Model.Script(cancel("a"), claim)
		require.Equal(t, "Cancelled.\n\n(My last step, cancel_reminder, failed.)", c.Chat(apptest.Owner, "cancel it"))

		c.Model.Script(cancel("a"), cancel("b"), cancel("c"), claim)
		require.Contains(t, c.Chat(apptest.Owner, "cancel it"), "I stopped because my last 3 steps failed.")

		for i := range 10 {
			c.Model.Script(fakemodel.Say(fmt.Sprintf(`{"name": "glob", "arguments": {"pattern": "%d"}}`, i)))
		}
		c.Model.Script(claim)
		require.Contains(t, c.Chat(apptest.Owner, "find it"), "its limit of 10 steps")
	})
}

func TestSilenceAfterWorkSaysWhatWasDone(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("memory_save", `{"text":"Tea"}`), fakemodel.Say(" "), fakemodel.Say(" "))
		reply := c.Chat(apptest.Owner, "remember tea")
		require.Contains(t, reply, "memory_save")
		require.NotContains(t, reply, "Try again")
	})
}
