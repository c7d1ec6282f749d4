package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

var down = fakemodel.Fail(http.StatusServiceUnavailable, "down")

// failing makes one model give the same answer every time.
func (w *world) failing(model string, answer fakemodel.Reply) {
	w.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if r.Model == model {
			return answer
		}
		return fakemodel.Echo(r)
	})
}

func TestEachFailureIsToldTrulyAndRetriedOnlyIfItMayPass(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		says     string
		attempts int
	}{
		{429, `{"error":{"type":"insufficient_quota","code":"insufficient_quota","message":"You exceeded your current quota"}}`, "out of credit", 1},
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, "out of credit", 1},
		{402, `{"error":{"message":"Weekly usage limit reached, resets at 14:00"}}`, "rate limiting", 4},
		{413, `{"error":{"type":"tokens","code":"rate_limit_exceeded","message":"Request too large on tokens per minute (TPM): Limit 6000, Requested 9000"}}`, "takes at most 6000 tokens", 2},
		{429, `{"error":{"message":"Too many tokens per minute; reduce the prompt or its context length"}}`, "rate limiting", 4},
		{429, `[{"error":{"code":429,"message":"quota","details":[{"retryDelay":"600s"}]}}]`, "Try again in 10m0s", 1},
		{400, `{"error":{"code":400,"type":"exceed_context_size_error","message":"request too big"}}`, "no longer fits", 1},
		{400, `{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}`, "refused the API key", 1},
		{400, `{"message":"The provided model identifier is invalid."}`, "does not know the model", 1},
		{400, `{"error":{"message":"invalid parameter"}}`, "rejected the request", 1},
		{502, `<html>Bad Gateway</html>`, "is down", 4},
	} {
		t.Run(c.body, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				w.failing("m", fakemodel.Reply{Status: c.status, Body: c.body})
				_, err := w.try(hello(), "groq/m")
				require.Contains(t, turn.Explain(err), c.says)
				require.Len(t, w.Requests(), c.attempts)
			})
		})
	}
}

func TestRetriesBackOffUnlessTheServiceNamesThePause(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Script(down, down, fakemodel.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"30"}}})
		start := time.Now()
		w.ask(hello(), "groq/m")
		var times []time.Duration
		for _, r := range w.Requests() {
			times = append(times, r.Time.Sub(start)/time.Second)
		}
		require.Equal(t, []time.Duration{0, 1, 3, 33}, times)
		require.Zero(t, w.restarts, "nothing was streamed that needs taking back")
	})
}

func TestAFailedModelCoolsDownForLongerEachTime(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		first := func() string { return w.chain("groq/a", "xai/b").Info().Model }
		w.failing("a", down)
		for _, minutes := range []time.Duration{1, 5, 25, 60, 60} {
			require.Equal(t, "a", first())
			before := len(w.Requests())
			w.ask(hello(), "groq/a", "xai/b")
			time.Sleep(minutes*time.Minute - time.Second)
			require.Equal(t, "b", first())
			w.ask(hello(), "groq/a", "xai/b")
			require.Equal(t, []string{"a", "b", "b"}, w.asked()[before:])
			time.Sleep(time.Second)
		}
		w.Respond(fakemodel.Echo)
		w.ask(hello(), "groq/a", "xai/b")
		w.Script(down)
		w.ask(hello(), "groq/a", "xai/b")
		time.Sleep(time.Minute)
		require.Equal(t, "a", first(), "a success ends the row")
	})
}

func TestAnEmptyAccountIsSkippedButStillTheLastResort(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		refs := []string{"groq/a", "groq/same-account", "xai/b"}
		w.Script(fakemodel.Fail(http.StatusPaymentRequired, "no credit"))
		w.ask(hello(), refs...)
		time.Sleep(4 * time.Hour)
		w.ask(hello(), refs...)
		w.Script(fakemodel.Fail(http.StatusUnauthorized, "revoked"))
		w.ask(hello(), refs...)
		require.Equal(t, []string{"a", "b", "b", "b", "a"}, w.asked())
	})
}

func TestWhenAllFailEachCauseIsTold(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Script(fakemodel.Fail(http.StatusPaymentRequired, "no credit"))
		w.failing("b", down)
		_, err := w.try(hello(), "groq/a", "xai/b")
		require.Equal(t, llm.Billing, llm.KindOf(err))
		require.Regexp(t, `^The groq account is out of credit.*\nThe provider xai is down.*$`, turn.Explain(err))
	})
}

func TestSessionsShareTheKeysAndEachKeepsItsOwn(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.env = map[string]string{"GROQ_API_KEY": "k1", "GROQ_API_KEYS": "k2, k3,k1"}
		keyOf := func(session int) string {
			req := hello()
			req.Session = fmt.Sprint("agent:main:telegram:direct:", session)
			w.ask(req, "groq/a", "ollama/b")
			return strings.TrimPrefix(w.LastRequest().Header.Get("Authorization"), "Bearer ")
		}
		uses := map[string]int{}
		for session := range 30 {
			key := keyOf(session)
			require.Equal(t, key, keyOf(session))
			uses[key]++
		}
		require.Len(t, uses, 3)

		pinned, start := keyOf(0), time.Now()
		w.Script(fakemodel.Fail(http.StatusTooManyRequests, "slow down"))
		spare := keyOf(0)
		require.NotContains(t, []string{pinned, ""}, spare)
		require.Equal(t, spare, keyOf(0))
		require.Zero(t, time.Since(start), "no pause while a key is free")

		before := len(w.Requests())
		w.Script(down)
		keyOf(0)
		require.Equal(t, []string{"a", "b"}, w.asked()[before:], "an outage is not the key's fault")

		keys, err := w.Status(t.Context(), "groq/a", true)
		require.NoError(t, err)
		require.Len(t, keys, 3)
		require.Equal(t, pinned, keyOf(0), "a probe that succeeds ends the cooldown")
	})
}

type metered struct {
	llm.Model
	admit func() error
}

func (m metered) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	if err := m.admit(); err != nil {
		return llm.Message{}, err
	}
	return m.Model.Generate(ctx, req, stream)
}

func TestTheMeterSeesEveryAttemptAndHasTheLastWord(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		var seen []string
		spent := errors.New("spent")
		w.Meter = func(m llm.Model) llm.Model {
			return metered{m, func() error {
				seen = append(seen, m.Info().Ref())
				if len(seen) == 4 {
					return spent
				}
				return nil
			}}
		}
		w.Script(fakemodel.Fail(http.StatusBadRequest, "stream_options"), fakemodel.Say(markup), down)
		_, err := w.try(hello(), "groq/a", "xai/b", "xai/c")
		require.ErrorIs(t, err, spent)
		require.Equal(t, []string{"groq/a", "groq/a", "groq/a", "xai/b"}, seen)
	})
}
