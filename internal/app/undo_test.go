package app_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

func writingFile(name, text string) fakemodel.Reply {
	return fakemodel.Call("write", fmt.Sprintf(`{"path":%q,"content":%q}`, name, text))
}

// turnOfCalls has the model make calls in answer to a user's message.
func turnOfCalls(c *apptest.Chela, user int64, text string, calls ...fakemodel.Reply) {
	c.Model.Script(append(calls, fakemodel.Say("Done."))...)
	c.Chat(user, text)
}

func TestUndoTakesBackTheLastTurnThatChangedAnything(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, c *apptest.Chela, _ string) {
		require.Contains(t, c.Chat(owner, "/undo"), "There is nothing to undo.")
		turnOfCalls(c, owner, "start a list", writingFile("my_list.md", "milk"))
		turnOfCalls(c, owner, "tidy up", writingFile("my_list.md", "nothing"), writingFile("new.md", "x"), fakemodel.Call("message", `{"message":"hi","target":"1002"}`))
		toolResult(c, owner, "read", `{"path":"`+strings.Repeat("long/", 300)+`"}`)
		c.Model.Script(fakemodel.Say("A lease."))
		c.Telegram.Push(owner, fmt.Sprintf(`"caption":"look","document":{%s,"file_name":"lease.txt"}`, c.Telegram.Upload([]byte("rent"))))
		c.Pass(time.Minute)
		c.Restart()

		require.Regexp(t, `(?s)^2 · Sat 1 Jan 00:0\d · “tidy up”\n+. changed my_list.md\n. made new.md\n. sent a message\n+1 · .* “start a list”\n+. made my_list.md\n+To take`, c.Chat(owner, "/changes"))
		require.Regexp(t, `^Undid change 2, “tidy up”:\n+. restored my_list.md\n. removed new.md\n+Not taken back:\n+. sent a message\n+To take this back, send /redo.$`, c.Chat(owner, "/undo"))
		require.Contains(t, toolResult(c, owner, "read", `{"path":"my_list.md"}`), "milk")
		require.Contains(t, historyText(c.Model.LastRequest()), "Undid change 2, “tidy up”:\n- restored my_list.md\n- removed new.md")

		require.Contains(t, c.Chat(owner, "/undo"), "removed my_list.md")
		require.Contains(t, c.Chat(owner, "/changes"), "“start a list” (undone)")
		require.Contains(t, c.Chat(owner, "/redo"), "so that is done again:\n\n• made my_list.md")
		require.Contains(t, c.Chat(owner, "/undo #3"), "changed my_list.md")
		require.Contains(t, toolResult(c, owner, "read", `{"path":"my_list.md"}`), "nothing")
		require.Contains(t, c.Chat(owner, "/redo"), "no undo to take back")
		require.Contains(t, c.Chat(owner, "/undo all"), "Give the number")
	})
}

func TestATurnOfWhichNothingWasRestoredIsNotListedAsUndone(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		turnOfCalls(c, owner, "start a list", writingFile("list.md", "milk"))
		turnOfCalls(c, owner, "say hi", fakemodel.Call("message", `{"message":"hi","target":"1002"}`))
		c.WriteFile("list.md", "milk and tea")
		require.Regexp(t, `(?s)Nothing was restored of change 2.*Another undo would go on to an earlier change: “`, c.Chat(owner, "/undo"))
		require.Contains(t, c.Chat(owner, "/undo"), "Nothing was restored of change 1")
		require.NotContains(t, c.Chat(owner, "/changes"), "(undone)")
	})
}

func TestJobsAreTakenBack(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		jobs := func() []schedule.Job {
			return apptest.Call(c, schedule.ListMethod, schedule.JobQuery{IncludeDisabled: true}).Jobs
		}
		turnOfCalls(c, owner, "remind me", fakemodel.Call("cron", `{"action":"add","job":{"name":"tea","schedule":{"kind":"every","everyMs":3600000},"payload":{"kind":"reminder","text":"tea"}}}`))
		id := jobs()[0].ID
		require.Contains(t, c.Chat(owner, "/undo"), "removed the job “tea”")
		require.Empty(t, jobs())
		require.Contains(t, c.Chat(owner, "/redo"), "made the job “tea”")

		turnOfCalls(c, owner, "coffee", fakemodel.Call("cron", `{"action":"update","jobId":"`+id+`","job":{"payload":{"text":"coffee"}}}`))
		c.Pass(time.Hour)
		turnOfCalls(c, owner, "no more", fakemodel.Call("cron", `{"action":"remove","jobId":"`+id+`"}`))
		c.Pass(5 * time.Hour)
		require.Contains(t, c.Chat(owner, "/undo"), "brought back the job")
		require.Contains(t, c.Chat(owner, "/undo"), "restored the job")
		c.Pass(time.Hour)
		require.Equal(t, []string{"⏰ coffee", "⏰ tea"}, slices.DeleteFunc(c.Received(owner), func(text string) bool { return !strings.HasPrefix(text, "⏰") }))

		apptest.Call(c, schedule.UpdateMethod, schedule.JobPatch{JobRef: schedule.JobRef{ID: id}, Patch: schedule.Spec{Name: "mine"}})
		require.Contains(t, c.Chat(owner, "/undo"), "the job “tea”: it has been changed since")
		require.Len(t, jobs(), 1)

		c.Chat(owner, "/cron remove "+id)
		c.Chat(owner, "/cron remind 10m bins")
		c.Chat(owner, "/cron remove "+jobs()[0].ID)
		c.Pass(time.Hour)
		require.Contains(t, c.Chat(owner, "/undo"), "its time has passed")
		require.Empty(t, jobs())
	})
}

func TestTheChangesOfSubagentsAndScriptsBelongToTheirTurn(t *testing.T) {
	apptest.Run(t, `interpreter: { allowTools: ["write"] }`, func(t *testing.T, c *apptest.Chela) {
		turnOfCalls(c, owner, "research", tasks("tides"), writingFile("tides.md", "x"), fakemodel.Say("Written."),
			fakemodel.Call("eval", `{"code":"await tools.write({path: 'winds.md', content: 'x'})"}`))
		require.Equal(t, "xx", c.ReadFile("tides.md")+c.ReadFile("winds.md"))
		report := apptest.Call(c, undo.UndoMethod, undo.Choice{})
		require.Equal(t, undo.Report{ID: 1, UndoID: 2, Title: "“research”", Restored: []string{"removed tides.md", "removed winds.md"}, Left: []string{}}, report)
		turnOfCalls(c, owner, "and now?")
		require.Contains(t, historyText(c.Model.LastRequest()), "removed tides.md", "the model is told of an undo from the command line too")
	})
}

func TestPeopleSeeAndUndoOnlyTheirOwnChanges(t *testing.T) {
	apptest.Run(t, fmt.Sprintf(forumConfig, "")+`, permissions: {roles: {member: {tools: ["group:fs"]}}}`, func(t *testing.T, c *apptest.Chela) {
		inGroup := func(user int64, text string) string {
			c.Telegram.Post(forum, 7, user, fmt.Sprintf(`"text":"@fake_bot %s"`, text))
			c.Pass(time.Minute)
			said := c.Received(forum)
			return said[len(said)-1]
		}
		c.Model.Script(writingFile("menu.md", "x"), fakemodel.Say("Done."))
		inGroup(owner, "plan")
		turnOfCalls(c, owner, "go", writingFile("gift.md", "x"))
		turnOfCalls(c, member, "go", writingFile("diary.md", "x"))

		require.NotRegexp(t, "diary", c.Chat(owner, "/changes"))
		require.NotRegexp(t, "gift|menu", c.Chat(member, "/changes"))
		require.NotRegexp(t, "gift|diary", inGroup(owner, "/changes"))
		require.NotRegexp(t, "gift|diary|menu", inGroup(member, "/changes"))
		require.Len(t, apptest.Call(c, undo.ListMethod, undo.ListParams{}).Turns, 2)
		for _, reply := range []string{c.Chat(owner, "/undo 3"), c.Chat(member, "/undo 2"), inGroup(owner, "/undo 2"), inGroup(member, "/undo 1")} {
			require.Contains(t, reply, "You have no change")
		}
		require.Contains(t, inGroup(owner, "/undo"), "removed menu.md")
		require.Contains(t, c.Chat(member, "/undo"), "removed diary.md")
		require.Equal(t, "x", c.ReadFile("gift.md"))
	})
}

func TestUndoNamesAToolWithEffects(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		run := func(context.Context, *turn.Turn, struct{}) (string, error) { return "ok", nil }
		order, look := tool.New("order_pizza", "Order.", run), tool.New("see_menu", "Look.", run)
		look.Class = tool.Reads
		c.Extras.Features = []feature.Feature{{Tools: []*tool.Tool{order, look}}}
		c.Restart()
		turnOfCalls(c, owner, "dinner", fakemodel.Call("see_menu", "{}"), fakemodel.Call("order_pizza", "{}"))
		require.Regexp(t, `^Nothing was restored of change 1, “dinner”.\n+Not taken back:\n+. used the tool order_pizza$`, c.Chat(owner, "/undo"))
	})
}

func TestWhatUndoKeepsIsPrunedAndInNoBackup(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		c.WriteFile("a.md", "old")
		turnOfCalls(c, owner, "go", writingFile("a.md", "new"))
		require.Len(t, filesIn(filepath.Join(c.Home, undo.Folder)), 1)
		c.Pass(backupSoon)
		restored := restoreBackup(t, backupStatus(c).File)
		require.NoDirExists(t, filepath.Join(restored, undo.Folder))
		db, err := store.Open(filepath.Join(restored, store.FileName))
		require.NoError(t, err)
		kept, err := db.UndoIDs()
		require.NoError(t, err)
		require.NoError(t, db.Close())
		require.Empty(t, kept)

		c.Model.Forget()
		c.Pass(15 * 24 * time.Hour)
		require.Empty(t, filesIn(filepath.Join(c.Home, undo.Folder)))
		require.Empty(t, c.Model.Requests())
		require.Contains(t, c.Chat(owner, "/undo"), "Changes are kept for 14 days")
	})
}
