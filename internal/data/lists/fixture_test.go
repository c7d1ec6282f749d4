package lists

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

type fixture struct {
	*keeper
	t *testing.T
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	env := &feature.Env{Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Zone: time.UTC, Cache: feature.NewCache(nil)}
	env.Home = t.TempDir()
	open, dsn := store.Open, services.SuiteDSN(t)
	if dsn != "" {
		open = store.OpenPostgres
	}
	db, err := open(cmp.Or(dsn, filepath.Join(env.Home, store.FileName)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	env.DB = db
	var c undo.Config
	c.SetDefaults()
	k := &keeper{env: env, Options: Options{
		Undo:        undo.New(env, c, backend.Backend{}),
		InHousehold: func(_ store.Reader, by turn.Authority) (bool, error) { return by.Sender.ID != "stranger", nil },
		MayUse:      func(*turn.Request, string) bool { return true },
	}}
	k.Undo.Register(undoKind, k.restore)
	return &fixture{k, t}
}

// who returns the authority of "mum" in a direct chat, or of "mum@choir" in a group. A name that
// begins with "owner" is an owner's.
func who(name string) turn.Authority {
	id, group, inGroup := strings.Cut(name, "@")
	by := turn.Authority{Sender: chat.Sender{ID: id, Name: strings.ToUpper(id)}, Role: turn.Member, Group: inGroup}
	by.Address = chat.Address{Channel: "chat", Chat: cmp.Or(group, id)}
	by.Session = turn.NewSessionKey("main", "chat", map[bool]string{true: "group", false: "direct"}[inGroup], by.Address.Chat)
	if strings.HasPrefix(id, "owner") {
		by.Role = turn.Owner
	}
	return by
}

// send returns the reply to /list, or its refusal, without the marks around quoted text.
func (f *fixture) send(name, args string) (reply string) {
	call := feature.Call{Request: turn.NewRequest(who(name), turn.FromUser, rand.Text(), "/list "+args), Args: args}
	err := f.env.DB.Update(func(tx *store.Tx) (err error) {
		reply, err = f.command(tx, call)
		return err
	})
	if err != nil {
		reply = turn.Explain(err)
	}
	return strings.ReplaceAll(reply, "`", "")
}

// items returns the lines of a list as it is shown.
func (f *fixture) items(name, list string) []string {
	return strings.Split(f.send(name, "show "+list), "\n")[1:]
}

func (f *fixture) turn(name, said string, outside ...string) *turn.Turn {
	t := &turn.Turn{Request: *turn.NewRequest(who(name), turn.FromUser, rand.Text(), said)}
	t.Foreign = t.Group && t.Role != turn.Owner
	t.Outside.Add(append(t.OutsideSources(), outside...)...)
	require.NoError(f.t, f.env.DB.Update(func(tx *store.Tx) (err error) {
		t.Claim.Conversation, err = tx.OpenConversation(t.Session, t.User())
		return err
	}))
	return t
}

func (f *fixture) call(t *turn.Turn, given order) string {
	text, err := f.run(f.t.Context(), t, given)
	require.NoError(f.t, err)
	return text
}

// taints reports whether showing a list brings outside text into someone's turn.
func (f *fixture) taints(name, list string) bool {
	t := f.turn(name, "show it")
	f.call(t, order{Action: "show", List: list})
	return t.Outside.Seen()
}

func (f *fixture) takeBack(name string, choice undo.Choice) undo.Report {
	report, err := f.Undo.TakeBack(f.t.Context(), who(name), choice)
	require.NoError(f.t, err)
	return report
}
