package app_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// With this, a reply of 1,000 tokens, the longest there can be, costs one dollar.
const dollarACall = `models: {providers: {fake: {models: [{id: "one", maxTokens: 1000, cost: {output: 1000}}]}}}`

func costing(output int) func(fakemodel.Request) fakemodel.Reply {
	return func(fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "ok", Usage: llm.Usage{Input: 10, Output: output}, Delay: time.Second}
	}
}

func askAtOnce(t *testing.T, c *apptest.Chela, n int) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			if _, err := gateway.AgentRun.Call(t.Context(), c.Client(), gateway.RunParams{Message: "hi", Session: fmt.Sprint(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestTheDefaultCapHoldsUnderParallelTurns(t *testing.T) {
	apptest.Run(t, dollarACall, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		askAtOnce(t, c, 30)
		require.Len(t, c.Model.Requests(), 10)
		c.Pass(time.Minute)
		told := c.Received(owner)
		require.Len(t, told, 2)
		require.Contains(t, told[0], "Most of the budget is used. Today: $8.00 of $10.00")
		require.Contains(t, told[1], "The budget is used up")

		c.Kill()
		c.Start()
		require.Equal(t, "My budget is used up for now, and my owner has been told. Try again later.", c.Chat(apptest.Member, "hi"))
		c.Pass(time.Minute)
		require.Len(t, c.Received(owner), 2, "the owner is told once")
		require.Contains(t, c.Chat(owner, "/usage"), "Today: $10.00 of $10.00")

		require.Contains(t, c.Chat(apptest.Member, "/budget 20"), "Only the owner")
		require.Contains(t, c.Chat(owner, "/budget $11"), "Today: $10.00 of $11.00")
		c.Restart()
		require.Equal(t, "ok", c.Ask("hi").Text)
		require.Contains(t, c.Ask("hi").Text, "`/budget 22`")
		c.Pass(24 * time.Hour)
		require.Equal(t, "ok", c.Ask("hi").Text)
		require.Contains(t, c.Ask("/budget").Text, "Today: $1.00 of $10.00")
	})
}

func TestCheapCallsWaitForEachOtherInsteadOfFailing(t *testing.T) {
	apptest.Run(t, dollarACall+`, budget: {dailyUsd: 2}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(10))
		askAtOnce(t, c, 12)
		require.Len(t, c.Model.Requests(), 12)
	})
}

func TestTheMonthlyCapSpansDays(t *testing.T) {
	apptest.Run(t, dollarACall+`, budget: {monthlyUsd: 2}, channels: {telegram: {enabled: false}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		for _, want := range []string{"ok", "ok", "This month: $2.00 of $2.00", "ok"} {
			require.Contains(t, c.Ask("hi").Text, want)
			c.Pass(11 * 24 * time.Hour)
		}
	})
}

func TestAnUnpricedModelHasATokenCapUnlessItIsOnLoopback(t *testing.T) {
	const settings = `budget: {dailyTokens: 50000}, models: {providers: {far: {baseUrl: "http://models.test/v1", models: [{id: "x", maxTokens: 1000}]}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		defer c.Net.Serve("models.test:80", c.Model)()
		c.Model.Respond(costing(49_000))
		ask := func(model string) string {
			return apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "hi", Model: model, Session: model}).Text
		}
		require.Equal(t, "ok", ask("far/x"))
		require.Contains(t, ask("far/x"), "49010 tokens of 50000 tokens")
		require.Equal(t, "ok", ask("fake/one"))
		require.Equal(t, "ok", ask("far/claude-haiku-4-5-20251001"))

		var rows []string
		for _, row := range apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: "model"}).Rows {
			rows = append(rows, fmt.Sprintf("%s %d $%.5f %d", row.Key, row.Calls, row.Dollars, row.Unpriced))
		}
		require.ElementsMatch(t, strings.Split("far/claude-haiku-4-5-20251001 1 $0.24501 0,fake/one 1 $0.00000 0,far/x 1 $0.00000 49010", ","), rows)
	})
}

func TestAStoppedCallIsStillCounted(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Reply{Delay: time.Hour})
		c.Telegram.Say(owner, "hi")
		c.Pass(time.Second)
		c.Chat(owner, "/stop")
		rows := apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: "user"}).Rows
		require.Len(t, rows, 1)
		require.Equal(t, "telegram:1001", rows[0].Key)
		require.Positive(t, rows[0].Tokens.Input)
	})
}

func TestASpentBudgetStopsJobsButNotRemindersOrCommands(t *testing.T) {
	apptest.Run(t, dollarACall+`, budget: {dailyUsd: 1}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: "NO_REPLY", Usage: llm.Usage{Output: 1000}}
		})
		addJob(c, hourly, schedule.Payload{Message: "check"})
		c.Chat(owner, "/cron remind 10h water the plants")
		c.Pass(12 * time.Hour)
		require.Len(t, c.Model.Requests(), 1)
		told := strings.Join(c.Received(owner), "\n")
		require.Equal(t, 2, strings.Count(told, "The budget is used up"), "once by itself, and once as the reason that the job fails")
		require.Contains(t, told, "has failed 3 times in a row:\n\nThe budget is used up")
		require.Contains(t, told, "⏰ water the plants")
		require.Contains(t, c.Chat(owner, "/usage"), "Today: $1.00 of $1.00")
	})
}

func TestCallsInFlightOutlastAChangeOfTheBudget(t *testing.T) {
	const capped = dollarACall + `, budget: {dailyUsd: 3}`
	for name, changed := range map[string]string{
		"key":   dollarACall + `, budget: {dailyUsd: 3, dailyTokens: 7}`,
		"price": strings.Replace(capped, "output: 1000", "output: 999", 1),
		"zone":  capped + `, agents: {defaults: {userTimezone: "America/Lima"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, capped, func(t *testing.T, c *apptest.Chela) {
				c.Model.Respond(costing(1000))
				var first sync.WaitGroup
				first.Go(func() { askAtOnce(t, c, 3) })
				c.Pass(time.Millisecond)
				require.Len(t, c.Model.Requests(), 3)
				require.NoError(t, c.Reconfigure(changed))
				require.Contains(t, c.Ask("hi").Text, "Today: $3.00 of $3.00")
				first.Wait()
				require.Len(t, c.Model.Requests(), 3)
			})
		})
	}
}

func TestACrashLoopCannotPassTheCap(t *testing.T) {
	apptest.Run(t, dollarACall+`, budget: {dailyUsd: 2}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		c.Telegram.Say(owner, "hi")
		for range 4 {
			c.Pass(500 * time.Millisecond)
			c.Kill()
			c.Start()
		}
		require.Len(t, c.Model.Requests(), 2)
		rows := apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: "user"}).Rows
		require.Len(t, rows, 1)
		require.Equal(t, "telegram:1001 2 $2.00", fmt.Sprintf("%s %d $%.2f", rows[0].Key, rows[0].Calls, rows[0].Dollars))
	})
}

func TestAPricedModelOfUnknownFamilyIsSentTheLimitThatIsReserved(t *testing.T) {
	const settings = `budget: {dailyUsd: 1}, models: {providers: {fake: {models: [{id: "one", cost: {output: 100}}]}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: "ok", Usage: llm.Usage{Output: cmp.Or(r.MaxTokens, 64_000)}}
		})
		require.Equal(t, "ok", c.Ask("hi").Text)
		require.Contains(t, c.Ask("hi").Text, "Today: $0.82 of $1.00")
	})
}
