package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opAck            = 11
)

const (
	intents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent
	// maxResumes is how often a session is tried in vain before a new one is made.
	maxResumes = 3
	// identifyPause keeps a fault that recurs within Discord's 1,000 new sessions a day.
	// A bot that exceeds them has its token reset.
	identifyPause = 90 * time.Second
	freeSessions  = 3
	maxFrame      = 32 << 20 // A large server's whole state arrives in one frame.
	// queuedEvents may wait while history is read.
	queuedEvents = 1024
)

// A session outlives its connections. Without an id there is none.
type session struct {
	id, url, self string
	// taken is the last event that was dealt with, so that a resume brings all later ones.
	taken   int64
	resumes int
	// began is when the session was asked for, and caughtUp says that all before that is taken.
	began    time.Time
	caughtUp bool
	// quickSessions counts the sessions in a row that began soon after another.
	quickSessions int
}

type frame struct {
	Op   int             `json:"op"`
	Seq  int64           `json:"s"`
	Type string          `json:"t"`
	Data json.RawMessage `json:"d"`
}

// A connection is one socket to the gateway.
type connection struct {
	*websocket.Conn
	seen    atomic.Int64
	unacked atomic.Bool
	events  chan frame
}

var errInvalidSession = errors.New("the gateway has dropped the session")

// Listen implements [chat.Channel].
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	err := b.listen(ctx, receive)
	switch code := websocket.CloseStatus(err); code {
	case 4004:
		return &chat.PermanentError{Err: errors.New("the token was refused; " + tokenFix)}
	case 4014:
		return &chat.PermanentError{Err: errors.New("the bot lacks an intent (4014); " + intentFix)}
	case 4010, 4011, 4012, 4013:
		// Discord has refused the shard, the API version or the intents.
		return &chat.PermanentError{Err: fmt.Errorf("the gateway does not take this client; update Chela, which serves at most 2,500 servers: %w", err)}
	case 4007, 4009:
		// The sequence number was wrong, or the session has timed out.
		b.session.id = ""
	default:
		if errors.Is(err, errInvalidSession) {
			b.session.id = ""
		}
	}
	if refused(err) {
		// One refused request is no reason to stop for good.
		return errors.New(err.Error())
	}
	return err
}

func (b *Bot) listen(ctx context.Context, receive chat.Receiver) error {
	c, interval, err := b.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = c.CloseNow() }() // A close handshake would end the session, which could then not be resumed.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.read(ctx) })
	group.Go(func() error { return c.sendHeartbeats(ctx, interval) })
	group.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case event := <-c.events:
				if err := b.handle(ctx, event, receive); err != nil {
					return err
				}
			}
		}
	})
	return group.Wait()
}

// prepare decides between the session that there is and a new one.
func (b *Bot) prepare(ctx context.Context) error {
	s := &b.session
	s.resumes++
	if s.id != "" && s.resumes <= maxResumes {
		return nil
	}
	s.id = ""
	if wait := identifyPause - time.Since(s.began); wait > 0 && s.quickSessions >= freeSessions {
		return &chat.RetryError{After: wait, Err: errors.New("sessions keep failing, and Discord limits new ones")}
	}
	var gateway discordgo.GatewayBotResponse
	if err := b.get(ctx, "/gateway/bot", &gateway); err != nil {
		return err
	}
	if limit := gateway.SessionStartLimit; limit.Remaining == 0 {
		return &chat.RetryError{After: time.Duration(limit.ResetAfter) * time.Millisecond, Err: errors.New("the bot has used up today's sessions; stop any other program that uses it")}
	}
	quickSessions := s.quickSessions + 1
	if time.Since(s.began) > 2*identifyPause {
		quickSessions = 0
	}
	*s = session{url: gateway.URL, began: time.Now(), quickSessions: quickSessions}
	clear(b.channels)
	clear(b.ownRoles)
	_, err := b.marks.Since() // On a first start, Since records the time.
	return err
}

func (b *Bot) connect(ctx context.Context) (*connection, time.Duration, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, b.session.url+"?v=10&encoding=json", &websocket.DialOptions{HTTPClient: b.api.Client}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, 0, err
	}
	socket.SetReadLimit(maxFrame)
	c := &connection{Conn: socket, events: make(chan frame, queuedEvents)}
	c.seen.Store(b.session.taken)
	var hello struct {
		Data struct {
			Interval int64 `json:"heartbeat_interval"`
		} `json:"d"`
	}
	err = wsjson.Read(ctx, socket, &hello)
	if err == nil && hello.Data.Interval <= 0 {
		err = errors.New("the gateway did not say hello")
	}
	if err == nil {
		err = b.identifyOrResume(ctx, c)
	}
	if err != nil {
		_ = c.CloseNow()
		return nil, 0, err
	}
	return c, time.Duration(hello.Data.Interval) * time.Millisecond, nil
}

func (b *Bot) identifyOrResume(ctx context.Context, c *connection) error {
	if b.session.id != "" {
		return c.send(ctx, opResume, struct {
			Token   string `json:"token"`
			Session string `json:"session_id"`
			Seq     int64  `json:"seq"`
		}{b.token, b.session.id, b.session.taken})
	}
	return c.send(ctx, opIdentify, struct {
		Token      string            `json:"token"`
		Intents    discordgo.Intent  `json:"intents"`
		Properties map[string]string `json:"properties"`
	}{b.token, intents, map[string]string{"os": runtime.GOOS, "browser": "chela", "device": "chela"}})
}

func (c *connection) send(ctx context.Context, op int, data any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return wsjson.Write(ctx, c.Conn, struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
}

func (c *connection) read(ctx context.Context) error {
	for {
		var f frame
		err := wsjson.Read(ctx, c.Conn, &f)
		switch {
		case err != nil:
		case f.Op == opAck:
			c.unacked.Store(false)
		case f.Op == opHeartbeat:
			err = c.heartbeat(ctx)
		case f.Op == opReconnect, f.Op == opInvalidSession && string(f.Data) == "true":
			err = errors.New("the gateway asked for a new connection")
		case f.Op == opInvalidSession:
			err = errInvalidSession
		case f.Op == opDispatch:
			c.seen.Store(f.Seq)
			select {
			case c.events <- f:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) heartbeat(ctx context.Context) error {
	if seen := c.seen.Load(); seen > 0 {
		return c.send(ctx, opHeartbeat, seen)
	}
	return c.send(ctx, opHeartbeat, nil)
}

func (c *connection) sendHeartbeats(ctx context.Context, interval time.Duration) error {
	for pause := rand.N(interval); ; pause = interval { //nolint:gosec // jitter
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		if c.unacked.Swap(true) {
			return errors.New("the gateway has stopped answering heartbeats")
		}
		if err := c.heartbeat(ctx); err != nil {
			return err
		}
	}
}

func (b *Bot) handle(ctx context.Context, event frame, receive chat.Receiver) error {
	s := &b.session
	if event.Type == "READY" {
		var ready struct {
			ID   string         `json:"session_id"`
			URL  string         `json:"resume_gateway_url"`
			User discordgo.User `json:"user"`
		}
		if err := codec.Unmarshal(event.Data, &ready); err != nil {
			return err
		}
		s.id, s.url, s.self, s.taken = ready.ID, ready.URL, ready.User.ID, event.Seq
	}
	s.resumes = 0
	if !s.caughtUp {
		if err := b.catchUp(ctx, receive); err != nil {
			return fmt.Errorf("read what was missed: %w", err)
		}
		s.caughtUp = true
	}
	if err := b.dispatch(ctx, event, receive); err != nil {
		return err
	}
	s.taken = max(s.taken, event.Seq)
	return nil
}

// dispatch passes over an event that it cannot read, as a resume would bring it again.
func (b *Bot) dispatch(ctx context.Context, event frame, receive chat.Receiver) error {
	var m message
	var i interaction
	switch {
	case event.Type == "MESSAGE_CREATE" && codec.Unmarshal(event.Data, &m) == nil:
		if err := b.take(ctx, &m, false, receive); err != nil {
			return err
		}
		return b.marks.Advance(m.position())
	case event.Type == "MESSAGE_UPDATE" && codec.Unmarshal(event.Data, &m) == nil:
		// A pin or a link's preview is an update too, and carries the time of any earlier edit.
		if m.EditedAt != nil && m.EditedAt.After(b.session.began) {
			return b.take(ctx, &m, true, receive)
		}
	case event.Type == "INTERACTION_CREATE" && codec.Unmarshal(event.Data, &i) == nil:
		return b.interact(ctx, &i, receive)
	}
	return nil
}
