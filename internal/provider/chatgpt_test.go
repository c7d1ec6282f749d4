package provider_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	planRef      = "chatgpt/" + fakechatgpt.DefaultModel
	planFallback = "anthropic/claude-sonnet-5-5"
)

// runOnPlan is run, with the registry signed in to the fake plan.
func runOnPlan(t *testing.T, test func(*testing.T, *world, *fakechatgpt.Server)) {
	run(t, func(t *testing.T, w *world) {
		plan, secrets := fakechatgpt.New(w.Server), &secret.Redactor{}
		w.handler = func(out http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("Meant-For"), "http://plan.test") {
				plan.ServeHTTP(out, r)
			} else {
				w.ServeHTTP(out, r)
			}
		}
		w.Redact = secrets.Redact
		w.ChatGPT = &chatgpt.Account{Home: t.TempDir(), AuthURL: "http://plan.test", APIURL: "http://plan.test/v1", HTTP: w.HTTP, Secrets: secrets}
		require.ErrorIs(t, w.Check(planRef), chatgpt.ErrSignedOut)
		require.NoError(t, fakechatgpt.SignIn(t, w.ChatGPT, false))
		test(t, w, plan)
		require.Empty(t, plan.Refusals())
	})
}

func TestAPlanGetsOnlyWhatItTakes(t *testing.T) {
	runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
		w.tune(planRef, provider.Settings{Temperature: new(0.5), MaxTokens: 900})
		req := hello()
		req.MaxTokens = 100
		w.step(req, planFallback, reads("by another model"))
		require.Equal(t, "read", w.step(req, planRef, reads("a")).Calls[0].Name)
		require.Equal(t, "Done.", w.step(req, planRef, fakemodel.Say("Done.")).Text)
		require.Equal(t, []string{"read"}, w.LastRequest().ToolNames())
		require.Equal(t, "Be brief.", w.LastRequest().System)
		require.Equal(t, 2, plan.Stats().ModelCalls)
		require.Contains(t, w.log.String(), "about=temperature")
		require.True(t, w.chain(planRef).Info().Subscription)
	})
}

func TestA401RefreshesOnce(t *testing.T) {
	runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
		plan.VoidAccessTokens()
		require.Equal(t, "echo: hello", w.ask(hello(), planRef).Text)
		require.Equal(t, 1, plan.Stats().Refreshes)

		plan.Behave(fakechatgpt.Behavior{RejectsTokens: true})
		_, err := w.try(hello(), planRef)
		require.Contains(t, turn.Explain(err), chatgpt.LoginCommand)
		require.Equal(t, 2, plan.Stats().Refreshes)
		require.Equal(t, 4, plan.Stats().ModelCalls)
		require.Contains(t, err.Error(), "The token "+secret.Mask)
	})
}

func TestThePlansOwnRefusalsAreNotRetriedAndLetAFallbackAnswer(t *testing.T) {
	for name, behavior := range map[string]fakechatgpt.Behavior{
		"limit":                  {APIError: fakechatgpt.UsageLimit},
		"limit in stream":        {APIError: fakechatgpt.UsageLimit, InStream: true},
		"not eligible":           {APIError: fakechatgpt.NotEligible},
		"not eligible in stream": {APIError: fakechatgpt.NotEligible, InStream: true},
	} {
		t.Run(name, func(t *testing.T) {
			runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
				plan.Behave(behavior)
				require.Equal(t, "anthropic", w.ask(hello(), planRef, planFallback).Author.Provider)
				require.Equal(t, "echo: hello", w.text)
				_, err := w.try(hello(), planRef)
				require.Contains(t, turn.Explain(err), "https://chatgpt.com/settings/usage")
				require.Equal(t, 2, plan.Stats().ModelCalls)
				require.Zero(t, plan.Stats().Refreshes)
			})
		})
	}
}

func TestAPlansOutageIsRetried(t *testing.T) {
	runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
		plan.Behave(fakechatgpt.Behavior{APIError: fakechatgpt.UsageUnavailable})
		time.AfterFunc(100*time.Millisecond, func() { plan.Behave(fakechatgpt.Behavior{}) })
		require.Equal(t, "echo: hello", w.ask(hello(), planRef).Text)
		require.Equal(t, 2, plan.Stats().ModelCalls)
	})
}

func TestAnExpiredSignInNamesTheCommandAndANewOneIsUsedAtOnce(t *testing.T) {
	runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
		plan.Disconnect()
		_, err := w.try(hello(), planRef)
		require.Equal(t, llm.Auth, llm.KindOf(err))
		require.Contains(t, turn.Explain(err), "expired or was revoked. Run `chela models login chatgpt`")
		require.ErrorIs(t, w.Check(planRef), chatgpt.ErrExpired)
		require.Equal(t, "anthropic", w.ask(hello(), planRef, planFallback).Author.Provider)

		time.Sleep(time.Minute)
		require.NoError(t, fakechatgpt.SignIn(t, w.ChatGPT, false))
		require.Equal(t, "chatgpt", w.ask(hello(), planRef, planFallback).Author.Provider)
	})
}

func TestAProviderOfOnesOwnMayBeNamedChatGPT(t *testing.T) {
	runOnPlan(t, func(t *testing.T, w *world, plan *fakechatgpt.Server) {
		w.Providers["chatgpt"] = provider.Provider{BaseURL: "https://proxy.test/v1"}
		require.Equal(t, "echo: hello", w.ask(hello(), planRef).Text)
		require.Empty(t, w.LastRequest().Header.Get("Authorization"))
		require.Zero(t, plan.Stats().ModelCalls)
		require.False(t, w.chain(planRef).Info().Subscription)
	})
}
