package websocket

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

const token, address = "a-token-of-24-characters", "127.0.0.1:9003"

// hosted is a server behind a listener, as in a gateway.
type hosted struct {
	*Server
	receive chan chat.Receiver
}

func (h hosted) Listen(ctx context.Context, receive chat.Receiver) error {
	h.receive <- receive
	return h.Server.Listen(ctx, receive)
}

func host(t *testing.T) (hosted, func(http.Header) (*websocket.Conn, int)) {
	server, err := New(Options{Tokens: map[string]string{"ana": token}, Origins: []string{"https://chat.example.test"}, Served: true})
	require.NoError(t, err)
	h, network := hosted{server, make(chan chat.Receiver, 1)}, &memnet.Network{}
	receiver := sync.OnceValue(func() chat.Receiver { return <-h.receive })
	t.Cleanup(network.Serve(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { server.ServeWebhook(w, r, receiver()) })))
	return h, func(header http.Header) (*websocket.Conn, int) {
		conn, answer, err := websocket.Dial(t.Context(), "ws://"+address, &websocket.DialOptions{HTTPClient: network.Client(), HTTPHeader: header}) //nolint:bodyclose // Dial does
		if err == nil {
			conn.SetReadLimit(-1)
			t.Cleanup(func() { _ = conn.CloseNow() })
		}
		return conn, answer.StatusCode
	}
}

func TestConformance(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		h, dial := host(t)
		var mu sync.Mutex
		var seen []channeltest.Seen
		conn := sync.OnceValue(func() *websocket.Conn {
			conn, _ := dial(http.Header{"Authorization": {"Bearer " + token}})
			go func() {
				for {
					var frame outbound
					if wsjson.Read(t.Context(), conn, &frame) != nil {
						return
					}
					s := channeltest.Seen{Text: markdown.Parse(frame.Content).Plain, Buttons: map[string]string{}}
					for _, button := range frame.Buttons {
						s.Buttons[button.Label] = button.Command
					}
					if frame.File != nil {
						s.File = &chat.File{Name: frame.File.Name, Data: frame.File.Data}
					}
					mu.Lock()
					if frame.Type != "ready" {
						seen = append(seen, s)
					}
					mu.Unlock()
				}
			}()
			return conn
		})
		post := func(p channeltest.Post) {
			in := inbound{Type: "message", Content: p.Text}
			if p.File != nil {
				in.Attachments = []file{{p.File.Name, p.File.MIME, p.File.Data}}
			}
			require.NoError(t, wsjson.Write(t.Context(), conn(), in))
		}
		return channeltest.Driver{
			Person: "ana", Has: channeltest.Files, Post: post, Connect: func(chat.State) chat.Channel { return h },
			Seen:  func(chat.Address) []channeltest.Seen { mu.Lock(); defer mu.Unlock(); return seen },
			Press: func(m channeltest.Seen, label string) { post(channeltest.Post{Text: m.Buttons[label]}) },
		}
	})
}

func TestATokenAloneSaysWhoSomeoneIs(t *testing.T) {
	h, dial := host(t)
	messages := make(chan chat.Message, 1)
	h.receive <- func(_ context.Context, m chat.Message) error { messages <- m; return nil }
	_, status := dial(http.Header{"Authorization": {"Bearer wrong"}})
	require.Equal(t, http.StatusUnauthorized, status)
	for _, origin := range []string{"https://other.example.test", "http://chat.example.test", "null"} {
		_, status = dial(http.Header{"Authorization": {"Bearer " + token}, "Origin": {origin}})
		require.Equal(t, http.StatusForbidden, status, origin)
	}
	ask := func(conn *websocket.Conn, frame string) (answer outbound, err error) {
		require.NoError(t, conn.Write(t.Context(), websocket.MessageText, []byte(frame)))
		return answer, wsjson.Read(t.Context(), conn, &answer)
	}
	for _, first := range []string{`{"type":"auth","token":""}`, `{"type":"message","content":"hi","user_id":"ana"}`} {
		conn, _ := dial(nil)
		_, err := ask(conn, first)
		require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
	}

	conn, _ := dial(http.Header{"Origin": {"https://chat.example.test"}})
	for _, step := range [][2]string{
		{`{"type":"auth","token":"` + token + `"}`, "ready"},
		{`hello`, "error"},
		{`{"type":"message","content":"hi","context_id":"a:b"}`, "error"},
		{`{"type":"message","content":"hi","user_id":"boss","context_id":"work","id":"1"}`, "ack"},
	} {
		answer, err := ask(conn, step[0])
		require.NoError(t, err)
		require.Equal(t, step[1], answer.Type, step[0])
	}
	m := <-messages
	require.Equal(t, []string{"ana", "ana", "work"}, []string{m.Sender.ID, m.Address.Chat, m.Address.Thread})
}

func TestWeakTokensAreRefused(t *testing.T) {
	for want, tokens := range map[string]map[string]string{"nobody has": nil, "shorter than": {"ana": "1234"}, "same token": {"ana": token, "bo": token}} {
		_, err := New(Options{Tokens: tokens})
		require.ErrorContains(t, err, want)
	}
}
