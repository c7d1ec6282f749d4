package middleware

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// probedMedia stands for media with a piece of middleware.
type probedMedia struct{ around turn.Middleware }

func (m probedMedia) AroundReply(next turn.Handler) turn.Handler { return m.around(next) }

func (probedMedia) Receive(context.Context, *turn.Turn, *turn.Request) error { return nil }

func TestTheOrder(t *testing.T) {
	var trace []string
	probe := func(name string) turn.Middleware {
		return before(func(tr *turn.Turn) error {
			trace = append(trace, name+": "+tr.Text)
			require.Equal(t, "folder", tr.Dir)
			require.Error(t, tr.Policy("exec"))
			return nil
		})
	}
	features := feature.NewSet()
	require.NoError(t, features.Add(feature.Feature{AroundReply: probe("first")}))
	require.NoError(t, features.Add(feature.Feature{AroundTurn: probe("any work"), AroundReply: probe("second")}))
	chain := New(Options{
		Folder: func(tr *turn.Turn) (string, error) {
			require.Nil(t, tr.Policy)
			return "folder", nil
		},
		Policy: &policy.Tools{Roles: policy.Roles{"guest": {}}}, Media: probedMedia{probe("media")}, Features: features,
		Config: Config{RateLimitRpm: 3, BannedKeywords: []string{"BAD@"}, RedactPII: []string{"email"}},
	})
	run := func(around turn.Middleware, text string) (turn.Outcome, error) {
		trace = nil
		tr := &turn.Turn{Request: *turn.NewRequest(turn.Authority{Role: "guest"}, turn.FromUser, "", text)}
		tr.Watch(func(turn.Event) { t.Error("unredacted text was streamed") })
		return around(func(_ context.Context, tr *turn.Turn) (turn.Outcome, error) {
			tr.Emit(turn.Event{Kind: turn.EventText, Text: "write to b@"})
			return turn.Outcome{Text: "write to b@example.com"}, nil
		})(t.Context(), tr)
	}

	out, err := run(chain.AroundReply, "a@example.com")
	require.NoError(t, err)
	require.Equal(t, "write to [email]", out.Text)
	require.Equal(t, []string{"media: a@example.com", "any work: [email]", "first: [email]", "second: [email]"}, trace)

	_, err = run(chain.AroundOtherWork, "a@example.com")
	require.NoError(t, err)
	require.Equal(t, []string{"any work: [email]"}, trace)

	_, err = run(chain.AroundReply, "bad@example.com")
	require.ErrorContains(t, err, "blocked", "the filter sees the text before it is masked")
	require.Equal(t, []string{"media: bad@example.com"}, trace)

	_, err = run(chain.AroundReply, "bad@example.com")
	require.ErrorContains(t, err, "faster than 3", "the limit comes first")
	require.Empty(t, trace)
}

func TestPersonalDataIsMaskedAndLookAlikesAreNot(t *testing.T) {
	redact := newRedactor([]string{"email", "phone", "card", "iban", "key"})
	for text, want := range map[string]string{
		"mail jörg.a+b@mail.example.com.":                       "mail [email].",
		"+49 30 1234567, (555) 010-4477, 030 1234567":           "[phone], [phone], [phone]",
		"4111 1111 1111 1111 or 378282246310005":                "[card] or [card]",
		"GB82 WEST 1234 5698 7654 32, BE68 5390 0754 7034 ASAP": "[iban], [iban] ASAP",
		"sk-proj-abcdefghijklmnopqrstuvwxyz0123":                "[key]",
	} {
		require.Equal(t, want, redact(text))
	}
	const plain = "On 2026-12-25 at 09:30, order 4111111111111112 of v1.2.3 cost 1,234.56 at 192.0.2.1 (id 1798189691439)."
	require.Equal(t, plain, redact(plain))
}
