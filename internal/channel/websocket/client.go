package websocket

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	maxFrameBytes = 32 << 20
	maxAuthBytes  = 4 << 10
	// maxQueued frames may wait for a client. Half of that is kept free of progress.
	maxQueued    = 1024
	authTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
)

var errGone = errors.New("the client left before it had read the reply")

// A client is one authenticated connection.
type client struct {
	user  string
	conn  *websocket.Conn
	ctx   context.Context
	drop  context.CancelFunc
	queue chan queued
}

type queued struct {
	frame outbound
	// written, if not nil, is closed once the client has read the frame.
	written chan struct{}
}

// ServeWebhook implements [chat.Webhook], and returns when the connection ends.
func (s *Server) ServeWebhook(w http.ResponseWriter, r *http.Request, receive chat.Receiver) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	user := s.userOf(token)
	if strings.EqualFold(scheme, "Bearer") && user == "" {
		http.Error(w, "That is not a token of this channel. See channels.websocket in the config.", http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: s.origins})
	if err != nil {
		return // Accept has written the error response.
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if user == "" {
		user = s.userOf(firstToken(ctx, conn))
		if user == "" {
			_ = conn.Close(websocket.StatusPolicyViolation, `first send {"type":"auth","token":"..."} with a token of this channel`)
			return
		}
	}
	conn.SetReadLimit(maxFrameBytes)
	c := &client{user: user, conn: conn, ctx: ctx, drop: cancel, queue: make(chan queued, maxQueued)}
	c.post(outbound{Type: "ready", User: user}, nil)
	s.join(c)
	defer s.locked(func() { delete(s.clients, c) })
	go c.write()
	c.read(receive)
}

func (s *Server) userOf(token string) string {
	return s.users[sha256.Sum256([]byte(strings.TrimSpace(token)))]
}

// firstToken reads the token of a browser, which cannot set a header.
func firstToken(ctx context.Context, conn *websocket.Conn) string {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	conn.SetReadLimit(maxAuthBytes)
	var in inbound
	if _, data, err := conn.Read(ctx); err != nil || codec.Unmarshal(data, &in) != nil || in.Type != "auth" {
		return ""
	}
	return in.Token
}

func (s *Server) join(c *client) {
	var onReconnect func(string)
	s.locked(func() {
		s.clients[c], onReconnect = true, s.onReconnect
		if s.closed {
			c.drop()
		}
	})
	if onReconnect != nil {
		onReconnect(c.user)
	}
}

func (c *client) read(receive chat.Receiver) {
	for {
		_, data, err := c.conn.Read(c.ctx)
		if err != nil {
			return
		}
		in, m, err := parse(data, c.user)
		answer := outbound{Type: "error", ID: in.ID, Context: in.Context}
		switch {
		case err != nil:
			answer.Content = err.Error()
		case receive(c.ctx, m) != nil:
			answer.Content = "the message could not be stored; send it again"
		case in.ID == "":
			continue
		default:
			answer.Type = "ack"
		}
		c.post(answer, nil)
	}
}

// post never blocks. With a result, which must have room, it tells whether the frame was read.
func (c *client) post(frame outbound, result chan<- error) {
	q := queued{frame: frame}
	if result != nil {
		q.written = make(chan struct{})
		go func() {
			select {
			case <-q.written:
				result <- nil
			case <-c.ctx.Done():
				result <- errGone
			}
		}()
	} else if frame.Type == "ai_chunk" && len(c.queue) > maxQueued/2 {
		return
	}
	select {
	case c.queue <- q:
	default:
		c.drop()
	}
}

func (c *client) write() {
	defer c.drop()
	for {
		select {
		case q := <-c.queue:
			if c.writeOne(q) != nil {
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *client) writeOne(q queued) error {
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	data, err := codec.Marshal(q.frame)
	if err == nil {
		err = c.conn.Write(ctx, websocket.MessageText, data)
	}
	if err != nil || q.written == nil {
		return err
	}
	// A write also succeeds to a peer that has vanished. Its pong shows that it read this far.
	if err = c.conn.Ping(ctx); err == nil {
		close(q.written)
	}
	return err
}
