package gate_test

import (
	"context"
	"log/slog"
	"net/url"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// bench is a gate with one claimed turn.
type bench struct {
	*testing.T
	db   *store.DB
	gate *gate.Gate
	turn *turn.Turn
	key  store.CallKey
	call llm.Call
}

func newBench(t *testing.T, tools ...*tool.Tool) *bench {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	desk := &approval.Desk{Timeout: time.Hour, Owners: func(store.Reader) ([]chat.Address, error) { return nil, nil }}
	gate, err := gate.New(gate.Options{DB: db, Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Ask: desk.Ask, MaxResultBytes: 1000}, tools...)
	require.NoError(t, err)

	b := &bench{T: t, db: db, gate: gate, turn: &turn.Turn{Dir: t.TempDir(), Policy: func(string) error { return nil }}}
	b.turn.Request = turn.Request{Source: "test", Authority: turn.Authority{Session: "agent:main:main", Role: turn.Owner}}
	require.NoError(t, db.Update(func(tx *store.Tx) error { return tx.Enqueue(&b.turn.Request) }))
	open, err := db.OpenWork(b.turn.Session)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *store.Tx) error { return tx.Claim(&open[0]) }))
	b.turn.Claim = open[0].Claim
	return b
}

func (b *bench) record(m llm.Message) store.EntryID {
	var added []store.Entry
	require.NoError(b, b.db.Update(func(tx *store.Tx) (err error) {
		added, err = tx.Append(b.turn.Claim.Conversation, b.turn.Claim.Run, m)
		return err
	}))
	return added[0].ID
}

const waiting = "(waiting)"

// use makes a new call and returns its result, or waiting.
func (b *bench) use(name, value string) string {
	b.call = llm.Call{ID: "c", Name: name, Args: `{"value":"` + value + `"}`}
	b.key = store.CallKey{Entry: b.record(llm.Message{Role: llm.Assistant, Calls: []llm.Call{b.call}})}
	return b.resume()
}

func (b *bench) resume() string {
	result, err := b.gate.Call(b.Context(), b.turn, b.key, b.call)
	if err != nil {
		require.ErrorIs(b, err, turn.ErrWaiting)
		return waiting
	}
	b.record(result)
	return result.Text
}

func (b *bench) answer(verdict store.Verdict) string {
	require.NoError(b, b.db.Update(func(tx *store.Tx) error {
		_, err := approval.Answer(tx, "", b.turn.Session, verdict, approval.Answerer{User: "owner", Owner: true}, "")
		return err
	}))
	return b.resume()
}

type args struct {
	Value string `json:"value"`
}

func echo(name string, needs func(value string) []tool.Need) *tool.Tool {
	t := tool.New(name, "", func(_ context.Context, _ *turn.Turn, a args) (string, error) { return a.Value, nil })
	t.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, a args) ([]tool.Need, error) { return needs(a.Value), nil })
	return t
}

func TestAfterAPageOnlyAComposedAddressThatCouldCarrySomethingAsks(t *testing.T) {
	fetch := echo("fetch", func(value string) []tool.Need {
		address, err := url.Parse(value)
		require.NoError(t, err)
		return []tool.Need{tool.Fetching(address)}
	})
	fetch.Untrusted = true
	fetch.Run = tool.Typed(func(context.Context, *turn.Turn, args) (string, error) {
		return "see https://found.test/a?b=1&c=2", nil
	})
	b := newBench(t, fetch, echo("say", func(string) []tool.Need { return nil }), echo("send", func(to string) []tool.Need { return []tool.Need{tool.Risky("write to " + to)} }))
	b.record(llm.Message{Role: llm.User, Text: "compare it with https://typed.test/x"})

	require.Equal(t, "anyone", b.use("send", "anyone"))
	for _, address := range []string{"https://first.test/", "https://FIRST.test/compare/with", "https://found.test/a?b=1&c=2", "https://typed.test/x"} {
		require.NotEqual(t, waiting, b.use("fetch", address), address)
	}
	require.Equal(t, waiting, b.use("send", "anyone"))
	require.Contains(t, b.answer(store.Denied), "Not run")
	require.Equal(t, waiting, b.use("fetch", "https://first.test/?pin=4711"), "a host that it has been to gets no words of the model's")
	require.Contains(t, b.answer(store.Denied), "Not run")

	const composed = "https://new.test/?data=private"
	require.Equal(t, composed, b.use("say", composed))
	require.Equal(t, waiting, b.use("fetch", composed), "a model cannot make its own address a found one")
	require.Contains(t, b.answer(store.Allowed), "see ")
	require.NotEqual(t, waiting, b.use("fetch", "https://new.test/other"))

	granted, err := b.db.Granted("main", b.turn.Claim.Conversation, tool.HostGrant("first.test"))
	require.NoError(t, err)
	require.False(t, granted, "a visit opens the host to no command")
}

func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	program := "/usr/bin/ls"
	b := newBench(t, echo("run", func(string) []tool.Need { return []tool.Need{{Action: "run ls", Grant: program}} }))
	require.Equal(t, waiting, b.use("run", "ran"))
	require.Equal(t, waiting, b.resume())
	program = "/elsewhere/ls"
	require.Equal(t, waiting, b.answer(store.Allowed))
	require.Equal(t, "ran", b.answer(store.Allowed))
	require.Contains(t, b.resume(), "outcome unknown")

	require.Equal(t, waiting, b.use("run", "ran"), "once means once")
	require.Equal(t, "ran", b.answer(store.AllowedAlways))
	require.Equal(t, "ran", b.use("run", "ran"))
}

func TestABlockedRunIsHeldAndNeverRepeated(t *testing.T) {
	runs := 0
	b := newBench(t, tool.New("download", "", func(context.Context, *turn.Turn, args) (string, error) {
		runs++
		return "403 from the proxy", &tool.Blocked{Needs: []tool.Need{{Action: "connect to a.test", Grant: tool.HostGrant("a.test"), Lasting: true}}}
	}))
	require.Equal(t, waiting, b.use("download", ""))
	require.Regexp(t, `(?s)^403 from the proxy.*connect to a.test. The owner has now allowed it`, b.answer(store.Allowed))
	require.Equal(t, 1, runs)
}

func TestACrashingToolIsAFailedCall(t *testing.T) {
	b := newBench(t, tool.New("crash", "", func(context.Context, *turn.Turn, args) (string, error) { panic("boom") }))
	require.Equal(t, "Error: the tool crashed", b.use("crash", ""))
}
