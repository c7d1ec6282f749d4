package app_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A story is told once for each of its commits, with a kill there.
type story struct {
	name string
	// says are the owner's messages, and wants match what the owner receives.
	says, wants []string
	// job is the message of a job that is due in five minutes.
	job string
	// effects are to happen once, unless the owner hears that their outcome is unknown.
	effects []string
	// quick stories are also told in `make test`, with the kills after each commit.
	quick bool
}

const outcome = `(paid|.*unknown.*)`

var stories = []story{
	{name: "a reply in three chunks", says: []string{"long"}, wants: []string{`a+`, `b+`, `c+`}},
	{name: "a command", says: []string{"/cron remind 1d water", "/cron"}, wants: []string{`.*water.*`, `[^\n]*water[^\n]*`}},
	{name: "a tool", says: []string{`call pay {"to":"ann"}`}, wants: []string{outcome}, effects: []string{"ann"}, quick: true},
	{name: "several tools", says: []string{`call pay {"to":"ann"} & look {} & pay {"to":"bob"}`}, wants: []string{outcome + `\+seen\+` + outcome}, effects: []string{"ann", "bob"}},
	{name: "an approval", says: []string{`call pay {"to":"eve"}`, "/approve"}, wants: []string{`.*pay eve.*`, `Allowed.*`, outcome}, effects: []string{"eve"}},
	{name: "a job", job: `call pay {"to":"ann"}`, says: []string{"hello"}, wants: []string{`heard`, outcome}, effects: []string{"ann"}},
	{name: "a subagent", says: []string{`call task {"subagent_type":"general-purpose","description":"call pay {\"to\":\"ann\"}"}`}, wants: []string{outcome}, effects: []string{"ann"}},
	{name: "a subagent in the background", says: []string{`call sessions_spawn {"task":"call pay {\"to\":\"ann\"}"}`}, wants: []string{`.*`, `.*` + outcome + `.*`}, effects: []string{"ann"}},
	{name: "a script", says: []string{"call workflow_rent {}"}, wants: []string{outcome + `\+heard\+` + outcome}, effects: []string{"ann", "bob"}},
}

const rent = `// @uses pay
const pay = (to) => tools.pay({ to }).catch(String);
return [await pay("ann"), await llm("hello"), await pay("bob")].join("+");`

func TestAKillAtAnyCommitLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, s := range stories {
		if !s.quick && !need.Full() {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for commit, killed := 1, true; killed; commit++ {
				killed = false
				t.Run(fmt.Sprint("commit ", commit), func(t *testing.T) { // The subtest waits for both of its parallel parts.
					t.Run("after it", func(t *testing.T) {
						apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
							killed = s.tell(t, c, commit, false)
							require.True(t, killed || commit > 3, "no commit was counted")
						})
					})
					if need.Full() {
						t.Run("before the next", func(t *testing.T) {
							apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) { s.tell(t, c, commit, true) })
						})
					}
				})
			}
		})
	}
}

// tell reports whether the story had that many commits.
func (s story) tell(t *testing.T, c *apptest.Chela, commit int, late bool) (killed bool) {
	w := &world{t: t, answers: map[string][]string{}}
	c.WriteFile("workflows/rent.js", rent)
	c.Extras.Features = []feature.Feature{{Tools: w.tools()}}
	c.Model.Respond(w.answer)
	if s.job != "" {
		apptest.Call(c, schedule.AddMethod, schedule.Spec{Name: "rent", Schedule: schedule.When{At: "5m"}, Payload: schedule.Payload{Message: s.job}})
	}
	w.cut = c.CutAt(commit, late)
	c.Telegram.SetFault(func(_ string, rw http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
		dead := w.cut.Dead()
		if dead {
			faketelegram.Fail(rw, http.StatusBadGateway, "Bad Gateway")
		}
		return dead
	})
	var updates []faketelegram.Update
	settle := func(d time.Duration) {
		c.Pass(d)
		if w.cut.Restart() {
			killed = true
			c.Pass(d)
		}
	}
	for _, text := range s.says {
		updates = append(updates, c.Telegram.Say(owner, text))
		settle(20 * time.Second)
	}
	settle(6 * time.Minute)
	for _, update := range updates {
		c.Telegram.Redeliver(update)
	}
	settle(20 * time.Second)

	received := withoutMarkedRepeat(t, asAsked(c.Telegram.Sent(owner)))
	require.Len(t, received, len(s.wants), "%q", received)
	for i, want := range s.wants {
		require.Regexp(t, `(?s)^(`+want+`)$`, strings.TrimSpace(answerMark.ReplaceAllString(received[i], "")))
	}
	require.Subset(t, s.effects, w.paid)
	require.Len(t, slices.Compact(slices.Clone(w.paid)), len(w.paid), "an effect happened twice")
	unknown := strings.Count(strings.Join(received, " "), "unknown")
	require.GreaterOrEqual(t, len(w.paid)+min(unknown, 1), len(s.effects), "an effect was lost, and nobody told")
	require.True(t, killed || unknown == 0)
	require.Zero(t, apptest.Call(c, monitor.StatusMethod, rpc.None{}).OpenTurns)
	require.Zero(t, c.Telegram.Unconfirmed())
	return killed
}

// asAsked returns the texts of messages, and that of a question from before its answer replaced it.
func asAsked(messages []faketelegram.Message) []string {
	texts := faketelegram.Texts(messages)
	for i, m := range messages {
		if len(m.Drafts) > 0 && strings.Contains(m.Drafts[0], "/approve") {
			texts[i] = m.Drafts[0]
		}
	}
	return texts
}

// withoutMarkedRepeat allows one message to be marked, and only that one to come twice.
func withoutMarkedRepeat(t *testing.T, texts []string) (once []string) {
	require.LessOrEqual(t, strings.Count(strings.Join(texts, ""), chat.RepeatNote), 1)
	for _, text := range texts {
		if text, marked := strings.CutPrefix(text, chat.RepeatNote); !marked || !slices.Contains(once, text) {
			once = append(once, text)
		}
	}
	return once
}

// A world is the model and the tools of a story. A dead gateway reaches neither.
type world struct {
	t   *testing.T
	cut *apptest.Cut

	mu      sync.Mutex
	paid    []string
	asked   int
	answers map[string][]string // It holds the marks of the answers, by question.
}

type payment struct {
	To string `json:"to"`
}

func (w *world) tools() []*tool.Tool {
	pay := tool.New("pay", "Pays someone.", func(_ context.Context, _ *turn.Turn, p payment) (string, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.cut.Dead() {
			w.paid = append(w.paid, p.To)
		}
		return "paid", nil
	})
	pay.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, p payment) ([]tool.Need, error) {
		if p.To != "eve" {
			return nil, nil
		}
		return []tool.Need{{Action: "pay eve"}}, nil
	})
	look := tool.New("look", "Looks.", func(context.Context, *turn.Turn, struct{}) (string, error) { return "seen", nil })
	look.ReadOnly = true
	return []*tool.Tool{pay, look}
}

var answerMark = regexp.MustCompile(`answer_\d+_`)

// answer marks each reply, and fails the test if one that was committed is asked for again.
func (w *world) answer(r fakemodel.Request) fakemodel.Reply {
	if w.cut.Dead() {
		return fakemodel.Fail(http.StatusBadRequest, "the gateway is dead")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	question := fmt.Sprint(len(r.Messages), r.Messages[0].Text, r.Last().Text)
	if slices.ContainsFunc(w.answers[question], w.cut.Committed) {
		w.t.Errorf("the model was asked again, though its answer was committed: %s", question)
	}
	w.asked++
	mark := fmt.Sprintf("answer_%d_", w.asked)
	w.answers[question] = append(w.answers[question], mark)
	return obey(r, mark)
}

// obey makes the calls that a message lists, and then reports their results.
func obey(r fakemodel.Request, mark string) (reply fakemodel.Reply) {
	var results []string
	for i := len(r.Messages) - 1; r.Messages[i].Role == llm.Tool; i-- {
		results = slices.Insert(results, 0, r.Messages[i].Text)
	}
	text := fakemodel.Unstamped(r.Last().Text)
	switch _, calls, ordered := strings.Cut(text, "call "); {
	case results != nil:
		return fakemodel.Say(mark + strings.Join(results, "+"))
	case strings.Contains(text, "paid") || strings.Contains(text, "unknown"):
		return fakemodel.Say(mark + text)
	case ordered:
		for i, call := range strings.Split(calls, " & ") {
			name, args, _ := strings.Cut(call, " ")
			reply.Calls = append(reply.Calls, llm.Call{ID: fmt.Sprint(mark, i), Name: name, Args: args})
		}
		return reply
	case text == "long":
		return fakemodel.Say(mark + threeChunks.Text)
	}
	return fakemodel.Say(mark + "heard")
}
