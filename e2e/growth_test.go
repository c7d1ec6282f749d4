package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/turn"
)

// fill stores sessions of as many people, each with five finished turns from today. A
// message has 20 words, drawn from 50,000 by Zipf's law.
func (in *install) fill(sessions int) {
	db, err := store.Open(filepath.Join(in.home, store.FileName))
	require.NoError(in.t, err)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 49_999)
	text := func() string {
		var words []string
		for range 20 {
			words = append(words, fmt.Sprintf("w%dx", zipf.Uint64()))
		}
		return strings.Join(words, " ")
	}
	session := func(tx *store.Tx, n int) error {
		req := &turn.Request{Authority: turn.Authority{Session: turn.NewSessionKey("main", "api", fmt.Sprint("p", n), "main"), Sender: chat.Sender{ID: fmt.Sprint("p", n)}, Address: chat.Address{Channel: turn.APIChannel}}}
		for i := range 5 {
			req.Source = fmt.Sprint(n, "-", i)
			question, reply := text(), text()
			if n < 10 && i == 0 {
				question += " passport"
			}
			require.NoError(in.t, tx.Enqueue(req))
			require.NoError(in.t, tx.Finish(req, turn.Done, turn.Outcome{Text: reply, History: []llm.Message{{Role: llm.User, Text: question}, {Role: llm.Assistant, Text: reply}}}))
		}
		c, err := tx.CurrentConversation(req.Session)
		require.NoError(in.t, err)
		require.NoError(in.t, tx.MarkMirrored(c.ID, store.EntryID(10*(n+1)), ""))
		return tx.AddUsage(time.Now().Format(time.DateOnly), store.Payer{Agent: "main", Session: req.Session, User: req.User()}, "fake/one", store.Spend{Calls: 5})
	}
	for from := 0; from < sessions; from += 1000 {
		require.NoError(in.t, db.Update(func(tx *store.Tx) (err error) {
			for n := from; n < min(from+1000, sessions) && err == nil; n++ {
				err = session(tx, n)
			}
			return err
		}))
	}
	require.NoError(in.t, db.Close())
}

func median(times int, f func(i int)) time.Duration {
	var took []time.Duration
	for i := range times {
		began := time.Now()
		f(i)
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return took[times/2].Round(10 * time.Microsecond)
}

// The smaller home has just enough to fill a page of each answer.
func TestMeasureGrowth(t *testing.T) {
	if !need.Measuring() {
		t.Skip("a benchmark, which CHELA_MEASURE=1 runs")
	}
	for _, sessions := range []int{50, 100_000} {
		in := loneInstall(t, "")
		in.fill(sessions)
		t.Log(sessions, "sessions")
		t.Log("launch to first reply", median(11, func(i int) {
			in.telegram.Say(owner, "hello")
			p := in.launch()
			in.replies(owner, i+1)
			require.NoError(t, p.Process.Signal(os.Interrupt))
			require.NoError(t, p.Wait())
		}))
		p := in.gateway()
		holder, err := home.FindHolder(in.home)
		require.NoError(t, err)
		client := &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}
		t.Log("a turn", median(201, func(i int) {
			_, err := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "hello", Session: fmt.Sprint("s", i%20)})
			require.NoError(t, err)
		}))
		t.Log("list 50 sessions", median(101, func(int) {
			list, err := gateway.SessionsList.Call(t.Context(), client, gateway.SessionQuery{})
			require.NoError(t, err)
			require.Len(t, list.Sessions, 50)
		}))
		search := func(text string, want int) func(int) {
			return func(int) {
				hits, err := gateway.SessionsSearch.Call(t.Context(), client, gateway.SearchQuery{Query: text, Limit: 20})
				require.NoError(t, err)
				require.Len(t, hits, want)
			}
		}
		t.Log("the first search", median(1, search("passport", 10)))
		t.Log("search for a rare word", median(101, search("passport", 10)))
		t.Log("search for the 50th commonest word", median(101, search("w49x", 20)))
		t.Log("search for the commonest word", median(101, search("w0x", 20)))
		t.Log("search for the start of that word", median(5, search("w0", 20)))
		t.Log("search memory", median(101, func(int) {
			found, err := memory.SearchMethod.Call(t.Context(), client, memory.SearchParams{Query: memory.Query{Text: "hello"}})
			require.NoError(t, err)
			require.NotEmpty(t, found.Hits)
		}))
		p.kill()
	}
}
