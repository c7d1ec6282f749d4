package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/crabline"
	"github.com/chela-agent/chela/internal/testkit/fakemattermost"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakesignal"
	"github.com/chela-agent/chela/internal/testkit/irctest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

// A correspondent is the owner on some service.
type correspondent struct {
	post func(channeltest.Post)
	// seen returns the bot's messages to them.
	seen func() []channeltest.Seen
}

func (in *install) awaitMessage(c correspondent, words string) (m channeltest.Seen) {
	in.t.Helper()
	in.await(words, func() bool {
		seen := c.seen()
		i := slices.IndexFunc(seen, func(m channeltest.Seen) bool {
			return strings.Contains(m.Text, words) || m.File != nil && m.File.Name == words
		})
		if i >= 0 {
			m = seen[i]
		}
		return i >= 0
	})
	return m
}

// tradePictures has the model see a picture, and send one.
func (in *install) tradePictures(c correspondent) {
	picture := noise(in.t, 16)
	in.write("workspace/chart.png", string(picture))
	in.model.Script(fakemodel.Say("Some noise.\nMEDIA:chart.png"))
	c.post(channeltest.Post{Text: "What is this?", File: &chat.File{Name: "photo.png", MIME: "image/png", Data: picture}})
	require.Equal(in.t, picture, in.awaitMessage(c, "chart.png").File.Data)
	requests := in.model.Requests()
	require.Len(in.t, requests[len(requests)-1].Last().Images, 1)
}

// askForApproval returns the question, and the command that allows it.
func (in *install) askForApproval(c correspondent) (question channeltest.Seen, allow string) {
	in.model.Script(fakemodel.Call("exec", `{"elevated":true,"command":"echo ran > ran"}`), fakemodel.Say("It has run."))
	c.post(channeltest.Post{Text: "Run it."})
	question = in.awaitMessage(c, "/approve")
	require.Empty(in.t, in.read("workspace/ran"))
	return question, regexp.MustCompile(`/approve \w+`).FindString(question.Text)
}

func (in *install) awaitApproved(c correspondent) {
	in.awaitMessage(c, "It has run.")
	require.Equal(in.t, "ran\n", in.read("workspace/ran"))
}

// killDuringATurn kills the gateway while the model thinks, and returns the next one.
func (in *install) killDuringATurn(gateway *process, c correspondent, meanwhile func()) *process {
	thinking, dead := make(chan struct{}), make(chan struct{})
	var once sync.Once
	in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		once.Do(func() { close(thinking); <-dead })
		return fakemodel.Echo(r)
	})
	c.post(channeltest.Post{Text: "before the kill"})
	in.await("the model", func() bool {
		select {
		case <-thinking:
			return true
		default:
			return false
		}
	})
	gateway.kill()
	close(dead)
	meanwhile()
	return in.gateway()
}

// requireOnce shows that each of some messages has been answered, and none twice.
func (in *install) requireOnce(c correspondent, texts ...string) {
	for _, text := range texts {
		in.awaitMessage(c, text)
	}
	c.post(channeltest.Post{Text: "that is all"})
	in.awaitMessage(c, "that is all")
	for _, text := range texts {
		require.Len(in.t, slices.DeleteFunc(c.seen(), func(m channeltest.Seen) bool { return !strings.Contains(m.Text, text) }), 1, text)
	}
}

func TestSignalFromLinkingToAKill(t *testing.T) {
	in, server := newInstall(t, withVision), &fakesignal.Server{}
	c := correspondent{server.Post, func() []channeltest.Seen { return server.Seen(chat.Address{Chat: fakesignal.Person}) }}
	add := []string{"channels", "add", "signal", "--set", "account=" + fakesignal.Bot, "--owner", "+1 555 000 0002", "--set", `groups={"*":{}}`}
	require.Contains(t, in.fail(append(add, "--set", "cliPath=/nowhere/signal-cli")...), "install signal-cli")
	stdout, stderr, err := in.try(append(add, "--set", "cliPath="+fakesignal.Program(t, serve(t, server)))...)
	require.NoError(t, err, stderr)
	require.Contains(t, stdout+stderr, "█▀▀▀▀▀█", "the corner of a QR code")

	gateway := in.gateway()
	in.tradePictures(c)
	require.Contains(t, in.run("channels", "status"), "works, as "+fakesignal.Bot)
	_, allow := in.askForApproval(c)
	c.post(channeltest.Post{Text: allow})
	in.awaitApproved(c)
	server.Post(channeltest.Post{Group: true, Mention: true, Text: "hello all"})
	in.awaitMessage(correspondent{seen: func() []channeltest.Seen { return server.Seen(chat.Address{Chat: fakesignal.Group}) }}, "hello all")

	in.killDuringATurn(gateway, c, func() {
		in.await("signal-cli to end with the gateway", func() bool { return !server.Connected() })
		c.post(channeltest.Post{Text: "while it was down"})
	})
	in.requireOnce(c, "before the kill", "while it was down")
}

func TestMattermostFromSetUpToAKill(t *testing.T) {
	var current atomic.Pointer[process]
	in := newInstall(t, withVision)
	server := &fakemattermost.Server{Call: func(r *http.Request) {
		// The gateway's port is chosen as it starts.
		r.URL.Host = strings.TrimPrefix(current.Load().url, "http://")
		r.Host = r.URL.Host
		answer, err := http.DefaultClient.Do(r)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		require.Equal(t, http.StatusOK, answer.StatusCode)
	}}
	c := correspondent{server.Post, func() []channeltest.Seen { return server.Seen(chat.Address{Chat: fakemattermost.Person}) }}
	add := []string{
		"channels", "add", "mattermost", "--owner", fakemattermost.Person, "--set", "baseUrl=" + serve(t, server),
		"--set", "interactions.callbackBaseUrl=http://127.0.0.1", "--set", "streaming=off", "--token",
	}
	require.Contains(t, in.fail(append(add, "a-wrong-token")...), "Bot Accounts")
	in.run(append(add, fakemattermost.Token)...)
	require.NotContains(t, in.read("chela.json"), fakemattermost.Token)

	current.Store(in.gateway())
	in.await("the connection", server.Connected)
	in.tradePictures(c)
	question, _ := in.askForApproval(c)
	server.Press(question, "Allow")
	in.awaitApproved(c)
	require.Empty(t, in.awaitMessage(c, "Allowed.").Buttons)
	in.killDuringATurn(current.Load(), c, func() { c.post(channeltest.Post{Text: "while it was down"}) })
	in.requireOnce(c, "before the kill", "while it was down")
}

// liveThroughCrabline is for a fake that carries only text. sent returns the text in a request, if it sends one.
func (in *install) liveThroughCrabline(server *crabline.Server, sender string, sent func(crabline.Event) string) {
	c := correspondent{
		post: func(p channeltest.Post) {
			server.Inject(json.RawMessage(fmt.Sprintf(`{%s,"text":%q}`, sender, p.Text)))
		},
		seen: func() (seen []channeltest.Seen) {
			for _, e := range server.Events() {
				if text := sent(e); e.Accepted && text != "" {
					seen = append(seen, channeltest.Seen{Text: text})
				}
			}
			return seen
		},
	}
	gateway := in.gateway()
	_, allow := in.askForApproval(c)
	c.post(channeltest.Post{Text: " " + allow})
	in.awaitApproved(c)
	in.killDuringATurn(gateway, c, func() {
		// A request comes after the fake has seen the connection close.
		in.run("channels", "status")
	})
	in.requireOnce(c, "before the kill")
}

func TestSignalAgainstCrabline(t *testing.T) {
	in, server := newInstall(t, ""), crabline.Start(t, "signal")
	in.run("channels", "add", "signal", "--set", "account="+server.Account, "--set", "httpUrl="+server.BaseURL, "--owner", fakesignal.PersonUUID)
	in.liveThroughCrabline(server, fmt.Sprintf(`"sourceNumber":%q,"sourceUuid":%q`, fakesignal.Person, fakesignal.PersonUUID), func(e crabline.Event) string {
		var call struct {
			Params struct {
				Message       string
				EditTimestamp int64
			}
		}
		if json.Unmarshal(e.Body, &call) != nil || call.Params.EditTimestamp != 0 {
			return ""
		}
		return call.Params.Message
	})
}

func TestMattermostAgainstCrabline(t *testing.T) {
	in, server := newInstall(t, ""), crabline.Start(t, "mattermost")
	in.run("channels", "add", "mattermost", "--set", "baseUrl="+server.BaseURL, "--set", "streaming=off", "--token", server.BotToken, "--owner", fakemattermost.Person)
	in.liveThroughCrabline(server, fmt.Sprintf(`"senderId":%q,"senderName":"person"`, fakemattermost.Person), func(e crabline.Event) string {
		var post struct{ Message string }
		if e.Method != http.MethodPost || json.Unmarshal(e.Body, &post) != nil {
			return ""
		}
		return post.Message
	})
}

func TestIRCOnNgircdFromSetUpToAKill(t *testing.T) {
	in, server := newInstall(t, ""), services.Start(t, "ngircd")
	add := []string{
		"channels", "add", "irc", "--set", "host=127.0.0.1", "--set", fmt.Sprint("port=", server.Port), "--set", "caFile=" + irctest.CAFile(server),
		"--set", "nick=chela", "--set", "password=" + irctest.Password, "--owner",
	}
	require.Contains(t, in.fail(append(add, "ana")...), "a nick proves nothing")
	stdout, stderr, err := in.try(append(add, "login:ana")...)
	require.NoError(t, err, stderr)
	login := regexp.MustCompile(`login ana (\w+)`).FindStringSubmatch(stdout + stderr)
	require.NotContains(t, in.read("chela.json"), login[1])
	require.NotContains(t, in.read("chela.json"), irctest.Password)

	var ana *irctest.Client
	var seen []channeltest.Seen
	c := correspondent{
		post: func(p channeltest.Post) { ana.Write("PRIVMSG chela :%s", p.Text) },
		seen: func() []channeltest.Seen {
			for _, m := range ana.Take("PRIVMSG") {
				seen = append(seen, channeltest.Seen{Text: m.Params[1]})
			}
			return slices.Clone(seen)
		},
	}
	connect := func() *irctest.Client {
		person := irctest.Connect(t, irctest.Dial(t, server), "ana", "ana")
		person.Do("JOIN #chela")
		return person
	}
	ana = connect()
	gateway := in.gateway()
	ana.Await("chela!")
	c.post(channeltest.Post{Text: login[0]})
	ana.Write("PRIVMSG #chela :hello in the channel")
	in.awaitMessage(c, "hello in the channel")
	in.write("workspace/chart.png", string(noise(t, 16)))
	in.model.Script(fakemodel.Say("MEDIA:chart.png"))
	c.post(channeltest.Post{Text: "Send the chart."})
	in.awaitMessage(c, "I could not send chart.png")
	c.post(channeltest.Post{Text: "\x01DCC SEND photo.png 2130706433 0 9\x01"})
	in.awaitMessage(c, "I cannot read this kind of message")
	_, allow := in.askForApproval(c)
	c.post(channeltest.Post{Text: "chela: " + allow})
	in.awaitApproved(c)

	// The reply to the killed turn waits for its owner, although someone else has the nick by then.
	var other *irctest.Client
	in.killDuringATurn(gateway, c, func() {
		ana.Quit()
		other = connect()
	})
	other.Await("chela!")
	in.await("the reply to be withheld", func() bool { return strings.Contains(in.run("logs"), "has not proved who they are") })
	other.Write("PRIVMSG chela :/status")
	other.Await("I do not know who you are")
	require.Empty(t, other.Take("PRIVMSG"))
	other.Quit()
	ana = connect()
	c.post(channeltest.Post{Text: login[0]})
	in.requireOnce(c, "before the kill")
	require.NotContains(t, fmt.Sprint(in.model.Requests()), login[1])
}
