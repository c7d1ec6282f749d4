package fakediscord

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const heartbeat = 41250 * time.Millisecond

// gateway is the one session that there may be.
type gateway struct {
	session string
	events  []json.RawMessage
	live    *socket
	// attempts lists each "identify" and "resume".
	attempts   []string
	resumeCode websocket.StatusCode
	deaf       bool
}

type socket struct {
	*websocket.Conn
	out chan json.RawMessage
}

func (s *Server) dispatch(kind string, data any) {
	body, _ := json.Marshal(data)
	event := raw(`{"op":0,"t":%q,"s":%d,"d":%s}`, kind, len(s.events)+1, body)
	s.events = append(s.events, event)
	if s.live != nil {
		s.live.out <- event
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer func() { _ = conn.CloseNow() }()
	if r.FormValue("v") != "10" {
		_ = conn.Close(4012, "Invalid API version")
		return
	}
	conn.SetReadLimit(4096)
	c := &socket{conn, make(chan json.RawMessage, 4096)}
	c.out <- raw(`{"op":10,"s":null,"t":null,"d":{"heartbeat_interval":%d}}`, heartbeat.Milliseconds())
	go func() {
		for {
			select {
			case frame := <-c.out:
				_ = conn.Write(ctx, websocket.MessageText, frame)
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		var f struct {
			Op int
			D  json.RawMessage
		}
		wait, stop := context.WithTimeout(ctx, heartbeat*3/2)
		err := wsjson.Read(wait, conn, &f)
		stop()
		if err != nil {
			return
		}
		if code := s.receive(c, r.URL.Path, f.Op, f.D); code != 0 {
			_ = conn.Close(code, "")
			return
		}
	}
}

// receive returns the code with which to close, if any.
func (s *Server) receive(c *socket, path string, op int, data json.RawMessage) websocket.StatusCode {
	defer s.lock()()
	if op == 1 {
		if !s.deaf || c != s.live {
			c.out <- raw(`{"op":11}`)
		}
		return 0
	}
	var d struct {
		Token        string
		Session      string `json:"session_id"`
		Seq, Intents int
	}
	name, known := map[int]string{2: "identify", 6: "resume"}[op]
	s.attempts = append(s.attempts, name)
	switch {
	case !known:
		return 4001
	case json.Unmarshal(data, &d) != nil:
		return 4002
	case d.Token != Token:
		return 4004
	case c == s.live:
		return 4005
	case op == 2 && (d.Intents&(1<<1|1<<8) != 0 || s.NoIntent && d.Intents&(1<<15) != 0):
		return 4014
	case op == 2:
		s.session, s.events, s.live, s.deaf = strconv.Itoa(len(s.attempts)), nil, c, false
		s.dispatch("READY", raw(`{"session_id":%q,"resume_gateway_url":"ws://%s/resume","user":{"id":%q}}`, s.session, s.host, Bot))
	case s.resumeCode != 0:
		return s.resumeCode
	case d.Session != s.session || path != "/resume":
		c.out <- raw(`{"op":9,"d":false}`)
	case d.Seq > len(s.events):
		return 4007
	default:
		for _, event := range s.events[d.Seq:] {
			c.out <- event
		}
		s.live, s.deaf = c, false
		s.dispatch("RESUMED", struct{}{})
	}
	return 0
}

// Break cuts the connection. The session can be resumed.
func (s *Server) Break() {
	unlock := s.lock()
	live := s.live
	s.live = nil
	unlock()
	if live != nil {
		_ = live.CloseNow()
	}
}

// FailResumes closes each later resume with a code.
func (s *Server) FailResumes(code int) {
	defer s.lock()()
	s.resumeCode = websocket.StatusCode(code)
}

// Forget drops the session, so that a resume is answered as invalid.
func (s *Server) Forget() {
	defer s.lock()()
	s.session = ""
}

// Deafen leaves the connection open, but its heartbeats unanswered.
func (s *Server) Deafen() {
	defer s.lock()()
	s.deaf = true
}

// Attempts lists each "identify" and "resume" so far.
func (s *Server) Attempts() []string {
	defer s.lock()()
	return append([]string{}, s.attempts...)
}

// Connected reports whether a bot has identified.
func (s *Server) Connected() bool { return len(s.Attempts()) > 0 }
