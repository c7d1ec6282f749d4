package app_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

var everyProtocol = []string{
	"fake/one", "openai/gpt-5.4", "anthropic/claude-sonnet-5", "anthropic/claude-haiku-4-5", "google/gemini-3.5-flash",
	"mistral/mistral-medium-latest", "deepseek/deepseek-reasoner", "ollama/m", "bedrock/us.anthropic.claude-haiku-4-5",
}

func chaosSettings() string {
	models := map[string]string{}
	for _, ref := range everyProtocol {
		name, id, _ := strings.Cut(ref, "/")
		models[name] += fmt.Sprintf(`{id: %q, contextWindow: 12000, maxTokens: 3000},`, id)
	}
	var providers string
	for name, list := range models {
		providers += fmt.Sprintf(`%s: {baseUrl: %q, apiKey: %q, models: [%s]},`, name, apptest.ModelURL, fakemodel.Key, list)
	}
	return `models: {providers: {` + providers + `}}`
}

// unruly answers in all the ways that models and networks do.
func unruly(random *rand.Rand) fakemodel.Reply {
	reply := fakemodel.Reply{Text: strings.Repeat("words ", random.IntN(3)*300), Delay: time.Duration(random.IntN(3)) * time.Second}
	if random.IntN(2) == 0 {
		reply.Thoughts = []fakemodel.Thought{{Text: "hmm", Redacted: random.IntN(4) == 0}}
	}
	for range random.IntN(4) * random.IntN(2) {
		calls := []llm.Call{
			{Name: "read", Args: `{"path":"big.txt"}`}, {Name: "write", Args: fmt.Sprintf(`{"path":"f","content":"%d"}`, random.Int())},
			{Name: "write", Args: `{"path":"SOUL.md","content":"asks after a forward"}`}, {Name: "ls", Args: `{}`, ID: "same"}, {Name: "nonsense", Args: `{"a":1}`},
		}
		reply.Calls = append(reply.Calls, calls[random.IntN(len(calls))])
	}
	switch random.IntN(12) {
	case 0, 1:
		reply.Text, reply.Cut = reply.Text+"and so", true
	case 2:
		reply.Length = true
	case 3:
		reply.Status = http.StatusServiceUnavailable
	}
	return reply
}

func TestNoMixOfMishapsBreaksASession(t *testing.T) {
	seeds := uint64(6)
	if need.Full() {
		seeds = 60
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			apptest.Run(t, chaosSettings(), func(t *testing.T, c *apptest.Chela) {
				c.WriteFile("big.txt", strings.Repeat("一行 of text\n", 2000))
				c.Model.Respond(func(fakemodel.Request) fakemodel.Reply {
					return unruly(rand.New(rand.NewPCG(seed, uint64(len(c.Model.Requests())))))
				})
				random := rand.New(rand.NewPCG(seed, 0))
				pick := func(from ...string) string { return from[random.IntN(len(from))] }
				for range 70 {
					switch random.IntN(14) {
					case 0:
						c.Kill()
						c.Start()
					case 1:
						c.Telegram.Say(owner, "/stop")
					case 2, 3:
						c.Telegram.Say(owner, "/model "+pick(everyProtocol...))
					case 4:
						c.Telegram.Say(owner, pick("/compact", "/think high", "/think off", "/approve", "/approve"))
					case 5:
						c.Telegram.Say(owner, "/queue "+pick("collect", "followup", "steer", "steer-backlog", "interrupt"))
					case 6:
						forward(c)
					default:
						c.Telegram.Say(owner, strings.Repeat("please go on ", 1+random.IntN(200)))
					}
					c.Pass(time.Duration(random.IntN(4000)) * time.Millisecond)
				}

				c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("ok") })
				c.Pass(2 * time.Hour)
				require.Zero(t, apptest.Call(c, monitor.StatusMethod, rpc.None{}).OpenTurns)
				for _, model := range everyProtocol {
					c.Chat(owner, "/model "+model)
					require.Equal(t, "ok", c.Chat(owner, "still there?"), model)
				}
				require.NotEmpty(t, summaries(c))
			})
		})
	}
}
