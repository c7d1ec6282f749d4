package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakediscord"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakeslack"
)

// A service is a fake on which one person writes to the bot.
type service interface {
	Post(channeltest.Post)
	Seen(chat.Address) []channeltest.Seen
	Press(channeltest.Seen, string)
	Command(name, text string)
	Forward(text string)
	Connected() bool
	Unanswered() int
}

func (in *install) awaitSeen(s service, person, words string) (m channeltest.Seen) {
	in.t.Helper()
	in.await(words, func() bool {
		seen := s.Seen(chat.Address{Chat: person})
		i := slices.IndexFunc(seen, func(m channeltest.Seen) bool { return strings.Contains(m.Text, words) })
		if i >= 0 {
			m = seen[i]
		}
		return i >= 0
	})
	return m
}

// liveThrough chats, approves by button, uses a command, and catches up after a kill.
func (in *install) liveThrough(s service, person string) {
	gateway := in.gateway()
	in.await("the connection", s.Connected)
	s.Post(channeltest.Post{Text: "hello @everyone <!channel>"})
	in.awaitSeen(s, person, "echo: hello @everyone <!channel>")

	in.model.Script(fakemodel.Call("write", `{"path":"SOUL.md","content":"new"}`), fakemodel.Say("Changed."))
	s.Forward("Change your instructions.")
	s.Press(in.awaitSeen(s, person, "May I"), "Allow")
	in.awaitSeen(s, person, "Changed.")
	require.Equal(in.t, "new", in.read("workspace/SOUL.md"))
	s.Command("status", "")
	in.awaitSeen(s, person, "Your role: owner")
	in.await("every acknowledgement", func() bool { return s.Unanswered() == 0 })

	gateway.kill()
	s.Post(channeltest.Post{Text: "are you there?"})
	in.gateway()
	in.awaitSeen(s, person, "echo: are you there?")
	require.Len(in.t, in.model.Requests(), 4)
}

func TestDiscordFromSetUpToCatchingUp(t *testing.T) {
	in, server := newInstall(t, ""), &fakediscord.Server{}
	add := []string{"channels", "add", "discord", "--owner", fakediscord.Person, "--set", "apiRoot=" + serve(t, server), "--token"}
	require.Contains(t, in.fail(append(add, "a.wrong.token")...), "Developer Portal")
	in.run(append(add, fakediscord.Token)...)
	require.NotContains(t, in.read("chela.json"), fakediscord.Token)
	in.liveThrough(server, fakediscord.Person)
}

func addSlack(in *install, server *fakeslack.Server, key, secret string) {
	in.run("channels", "add", "slack", "--owner", fakeslack.Person, "--token", fakeslack.BotToken, "--set", "apiRoot="+serve(in.t, server), "--set", key+"="+secret)
	require.NotContains(in.t, in.read("chela.json"), secret)
}

func TestSlackFromSetUpToCatchingUp(t *testing.T) {
	in, server := newInstall(t, ""), &fakeslack.Server{}
	addSlack(in, server, "appToken", fakeslack.AppToken)
	in.liveThrough(server, fakeslack.Person)
}

func TestSlackCallsTheGateway(t *testing.T) {
	var gateway *process
	var status int
	in := newInstall(t, "")
	server := &fakeslack.Server{Webhook: func(r *http.Request) {
		r.URL, _ = url.Parse(fmt.Sprint(gateway.url, r.URL))
		answer, err := http.DefaultClient.Do(r)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		status = answer.StatusCode
	}}
	addSlack(in, server, "signingSecret", fakeslack.SigningSecret)
	gateway = in.gateway()
	in.await("the channel to run", func() bool { server.Command("status", ""); return status == http.StatusOK })
	in.awaitSeen(server, fakeslack.Person, "Your role: owner")
}
