package memory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/download"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/storetest"
	"github.com/chela-agent/chela/internal/turn"
)

// slowFiles take a minute to arrive, and fail the first time.
type slowFiles struct{ attempts atomic.Int64 }

func (f *slowFiles) Installed() bool { return f.attempts.Load() > 1 }
func (*slowFiles) Size() int64       { return 223e6 }

func (f *slowFiles) Install(ctx context.Context, _ download.Progress) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Minute):
	}
	if f.attempts.Add(1) == 1 {
		return errors.New("the network is down")
	}
	return nil
}

var ownersChat = chat.Address{Channel: "telegram", Chat: "1001"}

func inChat(role turn.Role, group bool) *turn.Turn {
	t := message("hello", time.Now())
	t.Role, t.Address, t.Group = role, ownersChat, group
	return t
}

func (f *fixture) withOffer() *slowFiles {
	files := &slowFiles{}
	f.offer = newOffer(&feature.Env{DB: f.DB, Log: f.Log, Secrets: f.Secrets, Cache: feature.NewCache(nil)}, files, true)
	return files
}

func (f *fixture) sendRecall(args string) (reply string) {
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) (err error) {
		reply, err = f.recallCommand(Config{}).Run(tx, feature.Call{Request: &inChat(turn.Owner, false).Request, Args: args})
		return err
	}))
	return reply
}

func TestTheOfferIsMadeOnceInAnOwnersDirectChat(t *testing.T) {
	for name, makeDue := range map[string]func(*fixture){
		"after an upgrade": func(f *fixture) {
			require.NoError(f.t, f.DB.Update(func(tx *store.Tx) error { return offerState.Set(tx, standing{Due: true}) }))
		},
		"with many notes": func(f *fixture) {
			for i := range notesWorthAnOffer {
				f.write(fmt.Sprintf("memory/%d.md", i), "text")
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			files := f.withOffer()
			defer f.inBackground()()
			after := func(asking *turn.Turn) []string {
				f.endTurn(asking)
				time.Sleep(time.Hour)
				return storetest.Sent(t, f.DB, ownersChat)
			}
			require.Empty(t, after(inChat(turn.Owner, false)), name)
			makeDue(f)
			require.Empty(t, after(inChat(turn.Member, false)), name)
			require.Empty(t, after(inChat(turn.Owner, true)), name)
			f.endTurn(inChat(turn.Owner, false))
			time.Sleep(time.Hour)
			asked, err := f.DB.NextDelivery(ownersChat)
			require.NoError(t, err, name)
			require.Contains(t, asked.Reply.Text, "223 MB")
			require.Len(t, after(inChat(turn.Owner, false)), 1, "it is not asked again")
			require.Equal(t, []chat.Button{{Label: "Fetch it", Command: "/recall install"}, {Label: "No", Command: "/recall decline"}}, asked.Reply.Buttons)
			require.Contains(t, f.sendRecall("decline"), "not ask again")
			require.Zero(t, files.attempts.Load(), "nothing is fetched without a yes")
		})
	}
}

func TestAnAgreedDownloadOutlastsARestartAndSaysHowItWent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.withOffer()
		stop := f.inBackground()
		require.Contains(t, f.sendRecall("install"), "I am fetching")
		time.Sleep(time.Second)
		stop()
		defer f.inBackground()()
		time.Sleep(time.Hour)
		require.Contains(t, f.sendRecall(""), "`/recall install` fetches it")

		f.sendRecall("install")
		time.Sleep(time.Hour)
		sent := storetest.Sent(t, f.DB, ownersChat)
		require.Len(t, sent, 2)
		require.Contains(t, sent[0], "the network is down")
		require.Equal(t, "I search memory by meaning now.", sent[1])
		require.Contains(t, f.sendRecall(""), "by keywords and by meaning")
	})
}
