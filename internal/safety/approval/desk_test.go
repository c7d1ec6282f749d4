package approval

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/storetest"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

var (
	owner  = person("owner", turn.Owner)
	member = person("ann", turn.Member)
	fetch  = tool.Need{Action: "reach example.org", Grant: "host:example.org"}
)

func person(id string, role turn.Role) turn.Authority {
	return turn.Authority{Session: turn.NewSessionKey("main", id), Role: role, Sender: chat.Sender{ID: id}, Address: chat.Address{Channel: "test", Chat: id}}
}

type fixture struct {
	*Desk
	t *testing.T
}

func run(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		desk := &Desk{
			DB: storetest.Open(t), Log: slog.New(slog.DiscardHandler), Timeout: 30 * time.Minute,
			Owners: func(store.Reader) ([]chat.Address, error) { return []chat.Address{owner.Address}, nil },
		}
		defer desk.DB.Subscribe(desk.Feature().Listeners...).Cancel()
		test(t, fixture{desk, t})
	})
}

func (f fixture) write(by turn.Authority, origin turn.Origin) {
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) error { return tx.Enqueue(turn.NewRequest(by, origin, rand.Text(), "hello")) }))
}

// ask starts a turn in an idle session, and has its first call ask for approval.
func (f fixture) ask(by turn.Authority, need tool.Need) (asked store.Approval) {
	f.write(by, turn.FromUser)
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) error {
		open, err := tx.OpenWork(by.Session)
		if err != nil {
			return err
		}
		work := &open[0]
		if err := tx.Claim(work); err != nil {
			return err
		}
		entries, err := tx.Append(work.Claim.Conversation, work.Claim.Run, llm.Message{Role: llm.Assistant})
		if err != nil {
			return err
		}
		asked = store.Approval{Call: store.CallKey{Entry: entries[0].ID}, Tool: "exec", Needs: []tool.Need{need}}
		return f.Ask(tx, &turn.Turn{Request: work.Request, Claim: work.Claim}, asked)
	}))
	return f.reread(asked)
}

func (f fixture) reread(a store.Approval) store.Approval {
	a, err := f.DB.ApprovalFor(a.Call)
	require.NoError(f.t, err)
	return a
}

func (f fixture) answer(id string, verdict store.Verdict) error {
	return f.DB.Update(func(tx *store.Tx) error {
		_, err := Answer(tx, id, owner.Session, verdict, Answerer{owner.User(), true}, "")
		return err
	})
}

func TestOnlyAnOwnersDirectChatGetsTheQuestion(t *testing.T) {
	inGroup := owner
	inGroup.Group, inGroup.Address.Chat = true, "group"
	for _, by := range []turn.Authority{owner, member, inGroup} {
		run(t, func(t *testing.T, f fixture) {
			a := f.ask(by, fetch)
			questions := storetest.Sent(t, f.DB, owner.Address)
			require.Len(t, questions, 1)
			require.Contains(t, questions[0], fetch.Action)
			require.Contains(t, questions[0], "/approve "+a.ID)
			if by.Address != owner.Address {
				require.Contains(t, questions[0], by.User())
				require.Equal(t, []string{"This needs the owner's approval. I have asked."}, storetest.Sent(t, f.DB, by.Address))
			}
		})
	}
}

func TestAQuestionIsAnsweredOnce(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		require.EqualError(t, f.answer("", store.Denied), "Nothing waits for an answer.")
		others := f.ask(member, fetch)
		require.ErrorContains(t, f.answer("", store.Allowed), "Name the approval", "a bare answer stays in its session")
		require.ErrorContains(t, f.answer("nope", store.Allowed), "There is no approval")
		own := f.ask(owner, fetch)
		require.NoError(t, f.answer("", store.Allowed))
		require.Equal(t, store.Allowed, f.reread(own).Verdict)
		require.NoError(t, f.answer(strings.ToLower(others.ID), store.Denied))
		require.ErrorContains(t, f.answer(others.ID, store.Allowed), "answered already (denied)")
		require.Equal(t, "the owner said no", f.reread(others).Reason)
	})
}

func TestHowFarAnAnswerReaches(t *testing.T) {
	for name, c := range map[string]struct {
		verdict                  store.Verdict
		lasting, here, elsewhere bool
	}{
		"once":    {verdict: store.Allowed},
		"lasting": {verdict: store.Allowed, lasting: true, here: true},
		"always":  {verdict: store.AllowedAlways, here: true, elsewhere: true},
		"denied":  {verdict: store.Denied, lasting: true},
	} {
		run(t, func(t *testing.T, f fixture) {
			need := fetch
			need.Lasting = c.lasting
			a := f.ask(owner, need)
			require.NoError(t, f.answer(a.ID, c.verdict))
			granted := func(agent string, in turn.ConversationID) bool {
				kept, err := f.DB.Granted(agent, in, need.Grant)
				require.NoError(t, err)
				return kept
			}
			require.Equal(t, c.here, granted("main", a.Conversation), name)
			require.Equal(t, c.elsewhere, granted("main", a.Conversation+1), name)
			require.False(t, granted("work", a.Conversation+1), name)
		})
	}
}

func TestANeedWithNoGrantCannotBeAllowedAlways(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		a := f.ask(owner, tool.Need{Action: "run a script"})
		require.ErrorContains(t, f.answer(a.ID, store.AllowedAlways), "Allow it once instead")
		require.NoError(t, f.answer(a.ID, store.Allowed))
	})
}

func TestAQuestionExpires(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		missed := f.ask(member, fetch)
		time.Sleep(f.Timeout + time.Second)
		require.ErrorContains(t, f.answer(missed.ID, store.Allowed), "has expired")

		ctx, cancel := context.WithCancel(t.Context())
		var clock sync.WaitGroup
		clock.Go(func() { f.Expire(ctx) })
		defer clock.Wait()
		defer cancel()
		synctest.Wait()
		require.Equal(t, store.Denied, f.reread(missed).Verdict)

		a := f.ask(owner, fetch)
		time.Sleep(f.Timeout - time.Second)
		require.Equal(t, store.Pending, f.reread(a).Verdict)
		time.Sleep(2 * time.Second)
		require.Equal(t, store.Denied, f.reread(a).Verdict)
		require.Equal(t, "the owner did not answer in time", f.reread(a).Reason)
	})
}

func TestANewMessageFromTheAskerOrAnOwnerDenies(t *testing.T) {
	for name, c := range map[string]struct {
		by      turn.Authority
		session turn.SessionKey
		origin  turn.Origin
		want    store.Verdict
	}{
		"the asker":          {member, member.Session, turn.FromUser, store.Denied},
		"an owner":           {owner, member.Session, turn.FromUser, store.Denied},
		"a bystander":        {person("bob", turn.Member), member.Session, turn.FromUser, store.Pending},
		"an owner elsewhere": {owner, owner.Session, turn.FromUser, store.Pending},
		"a job":              {member, member.Session, turn.FromCron, store.Pending},
	} {
		run(t, func(t *testing.T, f fixture) {
			a := f.ask(member, fetch)
			c.by.Session = c.session
			f.write(c.by, c.origin)
			require.Equal(t, c.want, f.reread(a).Verdict, name)
		})
	}
}

func TestAStopDeniesOnlyTheQuestionsOfItsSession(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		stopped, other := f.ask(member, fetch), f.ask(owner, fetch)
		require.NoError(t, f.DB.Update(func(tx *store.Tx) error {
			_, err := tx.Stop(member.Session, member.User())
			return err
		}))
		require.Equal(t, store.Denied, f.reread(stopped).Verdict)
		require.Equal(t, "the turn was stopped", f.reread(stopped).Reason)
		require.Equal(t, store.Pending, f.reread(other).Verdict)
	})
}
