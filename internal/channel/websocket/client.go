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
	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	maxFrameBytes = 32 << 20
	maxAuthBytes  = 4 << 10
	// A client for which more than this waits misses pieces of text, and still gets the reply.
	maxLagBytes  = 128 << 10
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
	queue *inflight.Backlog[queued]
	wake  chan struct{}
}

type queued struct {
	frame []byte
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
	c := &client{user: user, conn: conn, ctx: ctx, drop: cancel, queue: s.backlogs.Open(cancel), wake: make(chan struct{}, 1)}
	defer c.queue.Close()
	c.post(outbound{Type: "ready", User: user}.encode(), nil)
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
		if c.readOne(receive) != nil {
			return
		}
	}
}

func (c *client) readOne(receive chat.Receiver) error {
	_, frame, err := c.conn.Reader(c.ctx)
	if err != nil {
		return err
	}
	data, release, err := inflight.Requests.ReadAll(c.ctx, frame, maxFrameBytes)
	defer release()
	if err != nil {
		return err
	}
	in, m, err := parse(data, c.user)
	answer := outbound{Type: "error", ID: in.ID, Context: in.Context}
	switch {
	case err != nil:
		answer.Content = err.Error()
	case receive(c.ctx, m) != nil:
		answer.Content = "the message could not be stored; send it again"
	case answer.ID == "":
		return nil
	default:
		answer.Type = "ack"
	}
	c.post(answer.encode(), nil)
	return nil
}

// post never blocks. With a result, which must have room, it tells whether the frame was read.
func (c *client) post(frame []byte, result chan<- error) {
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
	}
	c.queue.Push(q, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *client) write() {
	defer c.drop()
	for {
		if q, ok := c.queue.Next(); ok {
			if c.writeOne(q) != nil {
				return
			}
			c.queue.Sent()
			continue
		}
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *client) writeOne(q queued) error {
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	err := c.conn.Write(ctx, websocket.MessageText, q.frame)
	if err != nil || q.written == nil {
		return err
	}
	// A write also succeeds to a peer that has vanished. Its pong shows that it read this far.
	if err = c.conn.Ping(ctx); err == nil {
		close(q.written)
	}
	return err
}
