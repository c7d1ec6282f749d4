package app_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	secondOwner int64 = 1004
	twoOwners         = `channels: { telegram: { userRoles: { "1004": "owner" } } }`
)

// askFromTheTerminal leaves a turn without a chat waiting, and returns the id of its approval.
func askFromTheTerminal(t *testing.T, c *apptest.Chela, command string) string {
	c.Model.Script(fakemodel.Call("exec", fmt.Sprintf(`{"elevated":true,"command":%q}`, command)))
	go func() { _, _ = gateway.AgentRun.Call(t.Context(), c.Client(), gateway.RunParams{Message: "go"}) }()
	c.Pass(time.Second)
	pending := apptest.Call(c, approval.ListMethod, rpc.None{})
	require.Len(t, pending, 1)
	return pending[0].ID
}

func requireAnswered(t *testing.T, c *apptest.Chela, answer string, others ...string) {
	t.Helper()
	c.Pass(time.Minute)
	for _, user := range []int64{owner, secondOwner} {
		sent := c.Telegram.Sent(user)
		require.Regexp(t, `(?s)^May I do this.*echo hello.*\n`+answer+`$`, sent[0].Text)
		require.NotContains(t, sent[0].Text, "/approve")
		require.Empty(t, sent[0].Buttons)
		if user == owner {
			require.Len(t, sent, 1)
		} else {
			require.ElementsMatch(t, others, c.Received(user)[1:])
		}
	}
}

func TestEveryCopyOfAnApprovalShowsItsAnswer(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *apptest.Chela, string){
		"in the terminal": func(t *testing.T, c *apptest.Chela, id string) {
			apptest.Call(c, approval.ResolveMethod, approval.Resolution{ID: id, Verdict: store.Denied, Reason: "*not* now"})
			requireAnswered(t, c, `Denied: \*not\* now`)
		},
		"in another owner's chat, after a kill": func(t *testing.T, c *apptest.Chela, id string) {
			c.Kill()
			c.Start()
			c.Telegram.Press(secondOwner, "/approve "+id)
			requireAnswered(t, c, "Allowed.", "Allowed.")
		},
		"by expiry": func(t *testing.T, c *apptest.Chela, _ string) {
			c.Pass(30 * time.Minute)
			requireAnswered(t, c, "Denied: the owner did not answer in time")
		},
		"by a stop": func(t *testing.T, c *apptest.Chela, _ string) {
			c.Ask("/stop")
			requireAnswered(t, c, "Denied: the turn was stopped")
		},
		"by a new message": func(t *testing.T, c *apptest.Chela, _ string) {
			c.Ask("never mind")
			requireAnswered(t, c, "Denied: a new message came instead of an answer")
		},
		"while the chat is down, with a restart": func(t *testing.T, c *apptest.Chela, id string) {
			c.TelegramDown()
			apptest.Call(c, approval.ResolveMethod, approval.Resolution{ID: id, Verdict: store.Denied})
			c.Pass(time.Second)
			c.Restart()
			c.TelegramUp()
			requireAnswered(t, c, "Denied: the owner said no")
		},
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, twoOwners, func(t *testing.T, c *apptest.Chela) {
				id := askFromTheTerminal(t, c, "echo hello")
				require.NotEmpty(t, c.Telegram.Sent(owner)[0].Buttons)
				test(t, c, id)
			})
		})
	}
}

func TestAQuestionThatArrivesAfterItsAnswerShowsItToo(t *testing.T) {
	apptest.Run(t, twoOwners, func(t *testing.T, c *apptest.Chela) {
		c.TelegramDown()
		id := askFromTheTerminal(t, c, "echo hello")
		apptest.Call(c, approval.ResolveMethod, approval.Resolution{ID: id, Verdict: store.Denied})
		c.TelegramUp()
		requireAnswered(t, c, "Denied: the owner said no")
	})
}

func TestTheLastPartOfALongQuestionShowsTheAnswer(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		id := askFromTheTerminal(t, c, strings.Repeat("echo hello\n", 600))
		parts := len(c.Telegram.Sent(owner))
		require.Greater(t, parts, 1)
		apptest.Call(c, approval.ResolveMethod, approval.Resolution{ID: id, Verdict: store.Denied})
		c.Pass(time.Second)
		sent := c.Telegram.Sent(owner)
		require.Len(t, sent, parts)
		require.Contains(t, sent[parts-1].Text, "Denied")
		require.Empty(t, sent[parts-1].Buttons)
	})
}

// A pager is a chat service that cannot change what it has sent.
type pager struct {
	mu      sync.Mutex
	receive chat.Receiver
	sent    map[string][]string
}

func (p *pager) Listen(ctx context.Context, receive chat.Receiver) error {
	p.mu.Lock()
	p.receive = receive
	p.mu.Unlock()
	<-ctx.Done()
	return nil
}

func (*pager) Split(text string) []chat.Chunk { return []chat.Chunk{{Markup: text, Plain: text}} }

func (p *pager) Send(_ context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent[to.Chat] = append(p.sent[to.Chat], chunk.Plain)
	return "1", nil
}

func TestAChatThatCannotEditGetsTheAnswerUnlessItGaveIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		p, settings := &pager{sent: map[string][]string{}}, &channel.Config{}
		settings.SetDefaults()
		settings.UserRoles = map[string]turn.Role{"a": turn.Owner, "b": turn.Owner}
		c.Extras.Channels = []app.OwnChannel{{Name: "pager", Settings: settings, Adapter: p}}
		c.Restart()
		id := askFromTheTerminal(t, c, "echo hello")
		require.NoError(t, p.receive(t.Context(), chat.Message{ID: "1", Address: chat.Address{Chat: "a"}, Sender: chat.Sender{ID: "a"}, Text: "/deny " + id}))
		c.Pass(time.Second)
		require.Equal(t, []string{"Denied."}, p.sent["a"][1:])
		require.Equal(t, []string{"The approval `" + id + "` is answered. Denied: `the owner said no`"}, p.sent["b"][1:])
	})
}
