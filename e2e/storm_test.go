package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const (
	stormLength = 25 * time.Second
	// approver is the owner whose requests need an approval. The others follow that id.
	approver, firstWriter, writers int64 = 2000, 2001, 3
	// With this model, the longest reply costs ten cents, and those of the storm one.
	stormSettings = `
	  models: {providers: {fake: {models: [{id: "one", maxTokens: 100, cost: {output: 1000}}]}}},
	  budget: {dailyUsd: %d}, messages: {queue: {mode: "followup", cap: 1000}},
	  channels: {telegram: {userRoles: {"2000": "owner", "2001": "owner", "2002": "owner", "2003": "owner"}}},`
	centsACall, mostCentsACall = 1, 10
)

// A storm is a gateway to which everything happens at once.
type storm struct {
	*install
	modelDown, chatDown atomic.Bool
	// served counts the model's replies, which are what its service would bill.
	served atomic.Int64
	kills  int
}

func TestAStormLosesNothingAndRepeatsNothing(t *testing.T) {
	s := &storm{install: loneInstall(t, fmt.Sprintf(stormSettings, 1000))}
	s.model.Respond(s.answer)
	s.telegram.SetFault(func(_ string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
		down := s.chatDown.Load()
		if down {
			faketelegram.Throttle(w, time.Second)
		}
		return down
	})
	running := s.gateway()
	end := time.Now().Add(stormLength)

	var people sync.WaitGroup
	sent := make([]int, writers)
	for i := range writers {
		people.Go(func() { sent[i] = s.writeUntil(end, firstWriter+i) })
	}
	var approved int
	people.Go(func() { approved = s.approveUntil(end) })
	people.Go(func() { // This outage is long enough for turns to give their slots up.
		time.Sleep(stormLength / 5)
		s.modelDown.Store(true)
		time.Sleep(10 * time.Second)
		s.modelDown.Store(false)
	})
	s.disturbUntil(end, running)
	people.Wait()

	for i, n := range sent {
		s.checkWriter(firstWriter+int64(i), n)
	}
	require.Positive(t, approved)
	s.checkOnceAtMost("TOOLS.md", "approved", approved)
	s.checkSpending()
	t.Logf("%d kills, %v messages, %d approvals, %d model calls", s.kills, sent, approved, s.served.Load())
}

// answer is the model. A message is a verb and a mark, and the last reply to it is "done" and that mark.
func (s *storm) answer(r fakemodel.Request) fakemodel.Reply {
	if s.modelDown.Load() {
		return fakemodel.Reply{Status: http.StatusServiceUnavailable}
	}
	var words []string
	for _, m := range r.Messages {
		if m.Role == llm.User {
			words = strings.Fields(m.Text)
		}
	}
	verb, mark := words[len(words)-2], words[len(words)-1]
	reply := fakemodel.Say("done " + mark)
	switch {
	case r.Last().Role == llm.Tool:
	case verb == "run":
		reply = fakemodel.Exec("echo " + mark + " >> ledger")
	case verb == "change":
		reply = fakemodel.Call("append", fmt.Sprintf(`{"path":"TOOLS.md","content":"%s\n"}`, mark))
	}
	reply.Usage, reply.Delay = llm.Usage{Input: 10, Output: 10}, 50*time.Millisecond
	s.served.Add(1)
	return reply
}

func markOf(user int64, n int) string { return fmt.Sprintf("%d-%d", user, n) }

// writeUntil sends a question, a command and a reminder in turn, and returns how many it sent.
func (s *storm) writeUntil(end time.Time, user int64) (n int) {
	for ; time.Now().Before(end); n++ {
		s.telegram.Say(user, []string{"say ", "run ", "/cron remind 2s tea "}[n%3]+markOf(user, n))
		time.Sleep(400 * time.Millisecond)
	}
	return n
}

// approveUntil asks for changes that need an approval and gives it, and returns how many it gave.
func (s *storm) approveUntil(end time.Time) (n int) {
	s.telegram.Push(approver, `"text":"say outside","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"x"}`)
	find := func(text string) (found faketelegram.Message) {
		assert.Eventually(s.t, func() bool {
			sent := s.telegram.Sent(approver)
			i := slices.IndexFunc(sent, func(m faketelegram.Message) bool { return strings.Contains(m.Text+"\n", text+"\n") })
			if i >= 0 {
				found = sent[i]
			}
			return i >= 0
		}, 2*time.Minute, 20*time.Millisecond, "waiting for %q", text)
		return found
	}
	find("done outside")
	for ; time.Now().Before(end) && !s.t.Failed(); n++ {
		mark := fmt.Sprint("approved-", n)
		s.telegram.Say(approver, "change "+mark)
		s.telegram.Press(approver, find(mark).Buttons["Allow"])
		find("done " + mark)
	}
	return n
}

// disturbUntil kills the gateway, edits its config and takes the chat service away, in a seeded order.
func (s *storm) disturbUntil(end time.Time, running *process) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := 0; time.Now().Before(end); round++ {
		time.Sleep(time.Duration(200+random.IntN(800)) * time.Millisecond)
		s.chatDown.Store(false)
		switch kind := random.IntN(4); {
		case kind == 0:
			s.chatDown.Store(true)
		case kind == 1 || s.modelDown.Load() && time.Until(end) > stormLength/2:
			s.write("chela.json", `{ $include: "base.json", `+fmt.Sprintf(stormSettings, 1001+round)+` }`)
		default:
			running.kill()
			running = s.launch()
			s.kills++
		}
	}
	s.chatDown.Store(false)
	s.awaitServing(running)
}

// checkWriter checks that each message has its answer, in order, and each reminder has come.
// A text may come again only if it is marked as a possible repeat.
func (s *storm) checkWriter(user int64, n int) {
	var wantAnswers, wantReminders, answers, reminders []string
	for i := range n {
		if i%3 == 2 {
			wantReminders = append(wantReminders, "⏰ tea "+markOf(user, i))
		} else {
			wantAnswers = append(wantAnswers, "done "+markOf(user, i))
		}
	}
	assert.Eventually(s.t, func() bool {
		answers, reminders = nil, nil
		for _, text := range faketelegram.Texts(s.telegram.Sent(user)) {
			text, marked := strings.CutPrefix(text, chat.RepeatNote)
			switch {
			case marked && slices.Contains(slices.Concat(answers, reminders), text):
			case strings.HasPrefix(text, "done "):
				answers = append(answers, text)
			case strings.HasPrefix(text, "⏰ tea ") && len(strings.Fields(text)) == 3:
				reminders = append(reminders, text)
			}
		}
		return len(answers) >= len(wantAnswers) && len(reminders) >= len(wantReminders)
	}, 2*time.Minute, 50*time.Millisecond)
	require.Equal(s.t, wantAnswers, answers)
	require.ElementsMatch(s.t, wantReminders, reminders)
	s.checkOnceAtMost("ledger", fmt.Sprint(user), (n+1)/3)
}

// checkOnceAtMost checks the marks that n effects have left in a file. None is there twice,
// and only one that a kill cut short may be missing.
func (s *storm) checkOnceAtMost(file, prefix string, n int) {
	marks := slices.DeleteFunc(strings.Fields(s.read("workspace/"+file)), func(mark string) bool { return !strings.HasPrefix(mark, prefix+"-") })
	require.Len(s.t, slices.Compact(slices.Sorted(slices.Values(marks))), len(marks), "an effect happened twice: %v", marks)
	require.GreaterOrEqual(s.t, len(marks), n-s.kills)
	require.LessOrEqual(s.t, len(marks), n)
}

// checkSpending checks that every call which was served is counted. One that a kill cut short
// is counted at the most that it could have cost.
func (s *storm) checkSpending() {
	var report budget.UsageReport
	require.NoError(s.t, codec.Unmarshal([]byte(s.run("usage", "--json")), &report))
	counted, billed := int64(math.Round(100*report.Totals.Dollars)), centsACall*s.served.Load()
	require.GreaterOrEqual(s.t, counted, billed)
	require.LessOrEqual(s.t, counted, billed+int64(s.kills)*(writers+1)*mostCentsACall)
}
