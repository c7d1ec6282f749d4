package chela_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela"
	"github.com/chela-agent/chela/chelatest"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
)

func TestNobodyGetsAnothersReplyOrConversation(t *testing.T) {
	app, model := chelatest.New(t)
	model.Script(chelatest.Say("for the owner"), chelatest.Say("for 7"), chelatest.Say("for 8"))
	require.Equal(t, "for the owner", ask(t, app, chela.Message{Text: "hi", ID: "1"}))
	for _, user := range []string{"7", "8", "7"} {
		require.Equal(t, "for "+user, ask(t, app, chela.Message{Text: "hi", ID: "1", User: user}))
	}
	_, err := app.Ask(t.Context(), chela.Message{Text: "hi", Role: "member"})
	require.ErrorContains(t, err, "needs a User")
}

func TestAnAgentWithAnEmptyListHasNoTools(t *testing.T) {
	app, model := chelatest.New(t)
	app.AddAgent(chela.Agent{ID: "Mute", Tools: []string{}})
	ask(t, app, chela.Message{Text: "hi", Agent: "Mute"})
	require.Empty(t, model.Requests()[0].Tools)
}

func TestModelMiddlewareChangesTheWholeExchangeAndHoldsItsText(t *testing.T) {
	app, model := chelatest.New(t)
	app.AddTool(adder())
	app.Use(chela.Middleware{HoldReply: true, Model: func(ctx context.Context, req chela.ModelRequest, next func(context.Context, chela.ModelRequest) (chela.ModelReply, error)) (chela.ModelReply, error) {
		if len(req.Messages) == 1 {
			return chelatest.Call("add", `{"a":1}`), nil
		}
		req.Messages[0].Text = "masked"
		req.Tools = slices.DeleteFunc(req.Tools, func(spec chela.ToolSpec) bool { return spec.Name != "add" })
		reply, err := next(ctx, req)
		reply.Text = strings.ReplaceAll(reply.Text, "owner", "somebody")
		return reply, err
	}})
	var streamed strings.Builder
	require.JSONEq(t, `[1,"somebody"]`, ask(t, app, chela.Message{Text: "private", OnText: func(text string) { streamed.WriteString(text) }}))
	require.JSONEq(t, `[1,"somebody"]`, streamed.String())
	require.Len(t, model.Requests(), 1)
	require.Len(t, model.Requests()[0].Tools, 1)
	require.Equal(t, "masked", model.Requests()[0].Messages[0].Text)
}

func TestAskWorksDuringMainAndIsRefusedInAStartHook(t *testing.T) {
	// Main sets these variables, so they must be restored after the test.
	t.Setenv(home.Variable, "")
	t.Setenv(config.OverlayVariable, "")
	app, model := chelatest.New(t)
	var early error
	app.OnStart(func(ctx context.Context) error { early = app.Publish(ctx, chela.Message{Text: "hi"}); return nil })
	var inner chela.Reply
	app.AddCommand(chela.Command{Name: "relay", Run: func(ctx context.Context, _ string) (_ string, err error) {
		inner, err = app.Ask(ctx, chela.Message{Text: "hi", Session: "other"})
		return "", err
	}})
	model.Script(chelatest.Say("relayed"))
	require.Zero(t, app.Main([]string{"agent", "/relay"}))
	require.Equal(t, "relayed", inner.Text)
	require.ErrorContains(t, early, "until OnStart has returned")
}
