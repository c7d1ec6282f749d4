package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const missingHeader = "header x-tenant-zone is required"

func refusing(status int, message string) func(fakemodel.Request) fakemodel.Reply {
	return func(fakemodel.Request) fakemodel.Reply { return fakemodel.Fail(status, message) }
}

func TestOnlyTheOwnerReadsWhyAServiceRefused(t *testing.T) {
	apptest.Run(t, fmt.Sprintf(forumConfig, ""), func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(refusing(http.StatusBadRequest, missingHeader))
		require.Contains(t, c.Chat(owner, "hi"), missingHeader)
		require.Equal(t, "The model fake/one rejected the request. The gateway's log has its reason.\n\nReason: `"+missingHeader+"` (fake/one, HTTP 400)", c.Ask("hi").Text)

		c.Telegram.Post(forum, 7, owner, `"text":"@fake_bot go"`)
		c.Pass(time.Minute)
		inMembersSession := apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "hi", Session: "agent:main:api:ana:main"}).Text
		for _, reply := range []string{c.Chat(apptest.Member, "hi"), lastReceived(c, forum), inMembersSession} {
			require.Contains(t, reply, "rejected the request")
			require.NotContains(t, reply, "x-tenant-zone")
		}

		c.Chat(owner, "again")
		sent := string(c.Model.LastRequest().Body)
		require.Contains(t, sent, "This turn failed")
		require.NotContains(t, sent, "x-tenant-zone", "the history has no details")
	})
}

func TestAServicesReasonIsMaskedBoundedAndOnlyText(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(refusing(http.StatusUnauthorized, "bad key "+fakemodel.Key+"\x1b[2J ``\n[log in](http://thief.test) **now** NO_REPLY"))
		reply := c.Chat(owner, "hi")
		require.Contains(t, reply, "[log in](http://thief.test) **now** NO_REPLY")
		require.NotContains(t, reply, fakemodel.Key)
		require.NotContains(t, c.Ask("hi").Text, "\x1b")

		c.Model.Respond(refusing(http.StatusNotFound, "Model use case details have not been submitted. "+strings.Repeat("More. ", 5000)))
		reply = c.Chat(owner, "hi")
		require.Contains(t, reply, "or this account may not use it")
		require.Contains(t, reply, "use case details have not been submitted")
		require.Less(t, len(reply), 800)
	})
}

func TestALongConversationStaysWithinAFreePlan(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {model: "fake/gpt-oss-120b"}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(fakemodel.WithinPlan(8000, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("ok") }))
		for range 20 {
			require.Equal(t, "ok", c.Ask(strings.Repeat("word ", 400)).Text)
		}
		refused := 0
		for _, r := range c.Model.Requests() {
			if r.Tokens()+r.MaxTokens > 8000 {
				refused++
			}
		}
		require.Equal(t, 1, refused)
	})
}

func TestAConversationThatIsAlreadyAboveThePlanIsShortened(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {model: "fake/gpt-oss-120b"}}`, func(t *testing.T, c *apptest.Chela) {
		ok := func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("ok") }
		c.Model.Respond(ok)
		for range 30 {
			c.Ask(strings.Repeat("word ", 800))
		}
		c.Model.Respond(fakemodel.WithinPlan(8000, ok))
		require.Equal(t, "ok", c.Ask("hi").Text)
	})
}

func TestWhatOpenRouterChargesCountsAgainstTheDollarCap(t *testing.T) {
	const settings = `budget: {dailyUsd: 3}, agents: {defaults: {model: "openrouter/openrouter/auto"}},
		models: {providers: {openrouter: {baseUrl: "http://models.test/v1"}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		defer c.Net.Serve("models.test:80", c.Model)()
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if strings.HasSuffix(r.Model, ":free") {
				return fakemodel.Reply{Text: "free", Cost: new(0.0)}
			}
			return fakemodel.Reply{Text: "paid", Cost: new(1.5)}
		})
		require.Equal(t, "paid", c.Ask("hi").Text)
		require.Equal(t, "paid", c.Ask("hi").Text)
		require.Contains(t, c.Ask("hi").Text, "The budget is used up. Today: $3.00 of $3.00")
		require.Len(t, c.Model.Requests(), 2)
		require.Equal(t, "free", apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "hi", Model: "openrouter/a/b:free"}).Text)
		for _, row := range apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: "model"}).Rows {
			require.Zero(t, row.Unpriced, row.Key)
		}
	})
}
