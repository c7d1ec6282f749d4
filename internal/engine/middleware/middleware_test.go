package middleware

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

func TestTheOrder(t *testing.T) {
	var trace []string
	probe := func(name string) Middleware {
		return before(func(tr *turn.Turn) error {
			trace = append(trace, name+": "+tr.Text)
			require.Equal(t, "folder", tr.Dir)
			require.Error(t, tr.Filter("exec"))
			require.NoError(t, tr.Guards[0]("task", codec.Raw(`{"subagent_type":"reader"}`)))
			require.ErrorContains(t, tr.Guards[0]("task", codec.Raw(`{"subagent_type":"coder"}`)), "it may start: [reader]")
			return nil
		})
	}
	handler := Chain(Options{
		Folder: func(tr *turn.Turn) (string, error) {
			require.Nil(t, tr.Filter)
			return "folder", nil
		},
		Policy:      &policy.Tools{Roles: policy.Roles{"guest": {Subagents: []string{"reader"}}}},
		Interpreter: probe("interpreter"), TurnsPerMinute: 2, BannedKeywords: []string{"BAD@"}, RedactPII: []string{"email"},
		User: []Middleware{probe("first"), probe("second")},
	}, func(_ context.Context, tr *turn.Turn) (turn.Outcome, error) {
		tr.Emit(turn.Event{Kind: turn.EventText, Text: "write to b@"})
		return turn.Outcome{Text: "write to b@example.com"}, nil
	})
	run := func(text string) (turn.Outcome, error) {
		trace = nil
		return handler(t.Context(), &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: "guest"}, Content: turn.Content{Text: text}}, Emit: func(turn.Event) { t.Error("unredacted text was streamed") }})
	}

	out, err := run("a@example.com")
	require.NoError(t, err)
	require.Equal(t, "write to [email]", out.Text)
	require.Equal(t, []string{"interpreter: a@example.com", "first: [email]", "second: [email]"}, trace)

	for _, refusal := range []string{"blocked", "faster than 2"} { // the filter sees it unredacted; the limit comes first
		_, err = run("bad@example.com")
		require.ErrorContains(t, err, refusal)
		require.Equal(t, []string{"interpreter: bad@example.com"}, trace)
	}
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
