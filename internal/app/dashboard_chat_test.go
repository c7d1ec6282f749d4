package app_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAQuestionWaitsForItsPersonUntilTheyAnswerOrGoOn(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		mum, dad := c.SignIn(owner), c.SignIn(member)
		willAsk := func(text string) {
			c.Pass(time.Second)
			c.Model.Script(fakemodel.Call("offer_choices", `{"question":"`+text+`","options":["Yes","No"]}`), fakemodel.Say("Well?"))
		}
		waiting := func(browser *rpc.Client) (all []string) {
			for _, w := range callAs(t, browser, choice.WaitingMethod, rpc.None{}) {
				all = append(all, w.Text+" "+w.Channel+string(w.Session))
			}
			return all
		}
		willAsk("Tea?")
		c.Chat(member, "ask me")
		willAsk("Cake?")
		callAs(t, dad, gateway.AgentRun, gateway.RunParams{Message: "ask me", Session: "web", Browser: true})
		require.Equal(t, []string{"Cake? agent:main:api:telegram%3a1002:web", "Tea? telegram"}, waiting(dad))
		require.Empty(t, waiting(mum))

		c.Chat(member, "never mind")
		require.Len(t, waiting(dad), 1)
		press := callAs(t, dad, gateway.SessionsHistory, gateway.HistoryQuery{SessionRef: gateway.SessionRef{Key: "web"}}).Choices[0].Buttons[0].Command
		require.Contains(t, callAs(t, mum, gateway.AgentRun, gateway.RunParams{Message: press}).Text, "for someone else")
		callAs(t, dad, gateway.AgentRun, gateway.RunParams{Message: press, Session: "web", Browser: true})
		require.Empty(t, waiting(dad))
	})
}

func TestHistoryGivesPathsOnlyForTheReadersOwnFolder(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		mum, dad := c.SignIn(owner), c.SignIn(member)
		sendAs := func(browser *rpc.Client) turn.SessionKey {
			return callAs(t, browser, gateway.AgentRun, gateway.RunParams{Message: "keep", Session: "web", Files: []gateway.SentFile{{Name: "a.txt", Content: "aGk="}}}).Session
		}
		fileIn := func(browser *rpc.Client, key turn.SessionKey) media.Noted {
			return callAs(t, browser, gateway.SessionsHistory, gateway.HistoryQuery{SessionRef: gateway.SessionRef{Key: string(key)}}).Entries[0].Shown.Files[0]
		}
		hers, his := sendAs(mum), sendAs(dad)
		require.NotEmpty(t, fileIn(dad, his).Path)
		require.NotEmpty(t, fileIn(mum, hers).Path)
		require.NotEmpty(t, fileIn(c.Client(), hers).Path)
		require.Equal(t, "a.txt", fileIn(mum, his).Name)
		require.Empty(t, fileIn(mum, his).Path)
	})
}

func TestAFailedTurnIsRunAgainAsItWasAskedUntilItIsDeleted(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		const instructions = "Speak of marmalade."
		c.Model.Script(fakemodel.Fail(http.StatusBadRequest, "not now"))
		request(t, c, "POST /v1/responses", `{"model":"chela","input":"hello","instructions":"`+instructions+`"}`, "Authorization", "Bearer "+c.Client().Token)
		failed := apptest.Call(c, activity.TraceMethod, activity.TraceQuery{})
		again := apptest.Call(c, activity.RetryMethod, activity.TraceQuery{Run: failed.Run})
		require.Equal(t, turn.Done, apptest.Call(c, gateway.AgentWait, gateway.WaitParams{Run: string(again.Run)}).Status)
		require.Len(t, c.Model.Requests(), 2)
		require.Contains(t, fmt.Sprint(c.Model.LastRequest()), instructions)

		request(t, c, "POST /rpc", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"sessions.delete","params":{"key":%q}}`, failed.Session), "Authorization", "Bearer "+c.Client().Token)
		refusalOf(t, c.Client(), activity.RetryMethod, activity.TraceQuery{Run: failed.Run})
		c.NeedSQLite()
		c.Pass(time.Hour)
		c.Stop()
		require.NotContains(t, string(c.Database()), instructions)
	})
}

func TestOnlyAChatOrAnOwnerGetsALinkThatSignsIn(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		program := c.Client()
		program.Token = apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "kid", Role: turn.Member}).Secret
		require.Contains(t, callAs(t, program, gateway.AgentRun, gateway.RunParams{Message: "/dashboard"}).Text, "let in by name")
	})
}

func TestAMemberSeesTheRunOfTheirOneTimeJobAndWhyItWaits(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		dad := c.SignIn(member)
		callAs(t, dad, schedule.AddMethod, reminderIn("1h", "Bins"))
		callAs(t, c.SignIn(owner), schedule.AddMethod, reminderIn("1h", "Presents"))
		c.TelegramDown()
		c.Pass(time.Hour + time.Minute)
		runs := callAs(t, dad, schedule.RunsMethod, schedule.RunQuery{}).Entries
		require.Len(t, runs, 1)
		run := runs[0]
		require.Equal(t, []string{"Bins", "pending"}, []string{run.Name, run.Delivery})
		require.NotEmpty(t, run.DeliveryError)
		require.NotContains(t, run.DeliveryError, faketelegram.Token)
	})
}
