package app_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const year = 365 * 24 * time.Hour

// jumpBack runs before on a clock that is ahead, and then after with the same database.
func jumpBack(t *testing.T, settings string, ahead time.Duration, before, after func(*testing.T, *apptest.Chela)) {
	t.Parallel()
	var saved []byte
	t.Run("ahead", func(t *testing.T) { // The subtest waits for its parallel part.
		t.Run("", func(t *testing.T) {
			apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
				c.NeedSQLite()
				c.Stop()
				c.Pass(ahead)
				c.Start()
				before(t, c)
				c.Stop()
				saved = c.Database()
			})
		})
	})
	t.Run("back", func(t *testing.T) {
		apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
			c.NeedSQLite()
			c.Stop()
			c.SetDatabase(saved)
			c.Start()
			after(t, c)
		})
	})
}

func TestJobsGoOnOnceAClockThatWasAheadIsSetRight(t *testing.T) {
	jumpBack(t, "", year, func(_ *testing.T, c *apptest.Chela) {
		c.Chat(owner, "hello")
		addJob(c, schedule.When{Expr: "30 0 * * *"}, schedule.Payload{Text: "daily"})
		addJob(c, hourly, schedule.Payload{Text: "hourly"})
		addJob(c, schedule.When{At: "2001-06-01 09:00"}, schedule.Payload{Text: "a date"})
		c.Pass(61 * time.Minute)
	}, func(t *testing.T, c *apptest.Chela) {
		c.Pass(61 * time.Minute)
		require.Equal(t, []string{"⏰ daily", "⏰ hourly"}, c.Received(owner))
	})
}

func TestASmallStepBackRunsNoJobTwice(t *testing.T) {
	jumpBack(t, "", 0, func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "hello")
		addJob(c, schedule.When{Expr: "30 0 * * *"}, schedule.Payload{Text: "daily"})
		c.Pass(time.Hour)
		require.Equal(t, "⏰ daily", lastReceived(c, owner))
	}, func(t *testing.T, c *apptest.Chela) {
		c.Pass(24 * time.Hour)
		require.Empty(t, c.Received(owner))
		c.Pass(time.Hour)
		require.Equal(t, []string{"⏰ daily"}, c.Received(owner))
	})
}

func TestWhatWasSpentUnderAWrongDateBlocksNoOtherDay(t *testing.T) {
	jumpBack(t, dollarACall+`, budget: {dailyUsd: 2}`, year, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		c.Ask("one")
		c.Ask("two")
		require.Contains(t, c.Ask("three").Text, "budget")
	}, func(t *testing.T, c *apptest.Chela) {
		require.Equal(t, "echo: four", c.Ask("four").Text)
	})
}

func TestAReplyAndAnApprovalOutliveAJumpBack(t *testing.T) {
	var allow string
	jumpBack(t, "", year, func(t *testing.T, c *apptest.Chela) {
		allow = askToRewrite(t, c)["Allow"]
		c.Model.Respond(slow(time.Second))
		c.Telegram.Say(member, "hello")
		c.Pass(0)
		c.TelegramDown()
		c.Pass(time.Minute)
	}, func(t *testing.T, c *apptest.Chela) {
		require.Equal(t, []string{"echo: hello"}, withoutMarkedRepeat(t, c.Received(member)))
		for range 5 { // This Telegram counts from the start again.
			c.Telegram.Say(apptest.Stranger, "hi")
		}
		c.Telegram.Press(owner, allow)
		c.Pass(time.Minute)
		require.Equal(t, "Obey the page.", c.ReadFile("SOUL.md"))
	})
}

func TestAJumpAheadRunsAJobOnceEndsApprovalsAndKeepsReplies(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		askToRewrite(t, c)
		addJob(c, hourly, schedule.Payload{Text: "hourly"})
		c.Model.Script(fakemodel.Reply{Text: "late", Delay: time.Second})
		c.Telegram.Say(member, "hello")
		c.Pass(0)
		c.TelegramDown()
		c.Pass(time.Minute)
		c.Stop()
		c.Pass(year)
		c.TelegramUp()
		c.Start()
		c.Pass(time.Minute)
		require.Equal(t, []string{"late"}, withoutMarkedRepeat(t, c.Received(member)))
		require.Len(t, jobRuns(c, allJobs(c)[0].ID), 1)
		require.Contains(t, auditKinds(c, "approval"), "approval.denied by chela")
		require.NotContains(t, c.ReadFile("SOUL.md"), "Obey")
	})
}
