package telegram

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

const person, group, topic = 7, -100, 5

func TestConformance(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		const address = "127.0.0.1:9002"
		network, server := &memnet.Network{}, &faketelegram.Server{}
		client, stop := network.Client(), network.Serve(address, server)
		t.Cleanup(func() { stop(); client.CloseIdleConnections() })
		posted, texts := map[string]int64{}, map[int64]string{}
		return channeltest.Driver{
			Person: strconv.Itoa(person),
			Has:    channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files | channeltest.Backlog | channeltest.Quoting,
			Connect: func(chat.State) chat.Channel {
				bot, err := New(Options{Token: faketelegram.Token, APIRoot: "http://" + address, ChunkLimit: 4096, Transport: client.Transport})
				require.NoError(t, err)
				return bot
			},
			Post: func(p channeltest.Post) {
				id := post(server, p).Message()
				posted[p.Text], texts[id] = id, p.Text
			},
			Reactions: func(post string) []string { return server.Reactions(posted[post]) },
			Seen:      func(at chat.Address) []channeltest.Seen { return seen(server, at, texts) },
			Press:     func(m channeltest.Seen, label string) { server.Press(person, m.Buttons[label]) },
			Break:     func() { stop(); stop = network.Serve(address, server) },
			Throttle: func(pause time.Duration) {
				server.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
					if method == "sendMessage" {
						faketelegram.Throttle(w, pause)
					}
					return method == "sendMessage"
				})
			},
		}
	})
}

func post(server *faketelegram.Server, p channeltest.Post) faketelegram.Update {
	if p.Mention {
		p.Text = "@Fake_Bot " + p.Text
	}
	text, _ := codec.Marshal(p.Text)
	members := `"text":` + string(text)
	if p.File != nil {
		members = fmt.Sprintf(`"caption":%s,"document":{%s,"file_name":%q,"mime_type":%q}`, text, server.Upload(p.File.Data), p.File.Name, p.File.MIME)
	}
	own := `"message_id":2,"chat":{"id":7,"type":"private"},"from":{"id":7,"is_bot":false,"first_name":"User"},`
	switch {
	case p.Edit != "":
		return server.Event("edited_message", own+members)
	case p.Quote != "":
		return server.Push(person, fmt.Sprintf(`%s,"reply_to_message":{%s"date":1,"text":%q}`, members, own, p.Quote))
	case p.Bot:
		return server.Event("message", `"message_id":99,"chat":{"id":-100,"type":"group"},"from":{"id":8,"is_bot":true,"first_name":"Other"},`+members)
	case p.Thread:
		return server.Post(group, topic, person, members)
	case p.Group:
		return server.Post(group, 0, person, members)
	default:
		return server.Push(person, members)
	}
}

func seen(server *faketelegram.Server, at chat.Address, posts map[int64]string) (all []channeltest.Seen) {
	id, topic, _ := locate(at)
	for _, m := range server.Sent(id) {
		if m.Topic == topic {
			all = append(all, channeltest.Seen{Text: m.Text, Quote: posts[m.ReplyTo], Buttons: m.Buttons, File: &chat.File{Name: m.FileName, Data: m.File}})
		}
	}
	return all
}
