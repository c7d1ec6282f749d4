package fakemattermost

import (
	"context"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A socket gets only the events from after its hello.
type socket struct {
	events chan string
	next   int
	close  context.CancelFunc
}

func (k *socket) send(name, data string) {
	k.events <- fmt.Sprintf(`{"event":%q,"data":%s,"broadcast":{},"seq":%d}`, name, data, k.next)
	k.next++
}

func (s *Server) broadcast(name string, p *post) {
	for k := range s.sockets {
		k.send(name, fmt.Sprintf(`{"post":%s}`, encode(encode(p))))
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	var challenge struct {
		Seq    int
		Action string
		Data   struct{ Token string }
	}
	if wsjson.Read(r.Context(), conn, &challenge) != nil || challenge.Seq < 1 || challenge.Action != "authentication_challenge" || challenge.Data.Token != Token {
		return
	}
	ctx, cancel := context.WithCancel(conn.CloseRead(r.Context()))
	defer cancel()
	k := &socket{events: make(chan string, 4096), close: cancel}
	unlock := s.lock()
	s.sockets[k] = true
	k.send("hello", `{"server_version":"11.0.0"}`)
	k.events <- fmt.Sprintf(`{"status":"OK","seq_reply":%d}`, challenge.Seq)
	k.send("status_change", `{"status":"online"}`)
	unlock()
	defer func() {
		defer s.lock()()
		delete(s.sockets, k)
	}()
	for ctx.Err() == nil {
		select {
		case event := <-k.events:
			_ = conn.Write(ctx, websocket.MessageText, []byte(event)) // A failure ends ctx.
		case <-ctx.Done():
		}
	}
}

// Break closes the sockets.
func (s *Server) Break() {
	defer s.lock()()
	for k := range s.sockets {
		k.close()
		delete(s.sockets, k)
	}
}

// Miss posts a text of the person's whose event the sockets never get.
func (s *Server) Miss(text string) {
	defer s.lock()()
	s.posts = append(s.posts, &post{ID: s.newID(), Created: s.now(), Channel: Direct, User: Person, Message: text})
	for k := range s.sockets {
		k.next++
	}
}

// Connected reports whether a bot listens.
func (s *Server) Connected() bool {
	defer s.lock()()
	return len(s.sockets) > 0
}
