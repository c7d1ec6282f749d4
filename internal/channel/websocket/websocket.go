// Package websocket is a chat channel for people's own front ends.
package websocket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/chat"
)

// Options configure a [Server].
type Options struct {
	// Tokens are by the id of the user whom each one stands for.
	Tokens map[string]string
	// Origins are patterns for the web pages, other than the gateway's own, that may connect.
	Origins []string
	// Served says that a gateway passes requests on to it.
	Served bool
}

// A Server is a [chat.Channel] that clients connect to, as a [chat.Webhook].
type Server struct {
	// users is keyed by the hash of a token, so that a lookup's time tells nothing.
	users   map[[sha256.Size]byte]string
	origins []string
	served  bool

	backlogs inflight.Backlogs[queued]

	mu          sync.Mutex
	clients     map[*client]bool
	closed      bool
	onReconnect func(chat string)
}

const minTokenBytes = 24

var nameShape = regexp.MustCompile(`^[\w.@-]+$`)

func isName(name string) bool { return len(name) <= 128 && nameShape.MatchString(name) }

// New returns a server.
func New(o Options) (*Server, error) {
	s := &Server{users: map[[sha256.Size]byte]string{}, origins: o.Origins, served: o.Served, clients: map[*client]bool{}}
	for _, user := range slices.Sorted(maps.Keys(o.Tokens)) {
		hash := sha256.Sum256([]byte(o.Tokens[user]))
		switch {
		case !isName(user):
			return nil, fmt.Errorf("%q cannot be a user's id; use letters, digits and . _ @ -", user)
		case len(o.Tokens[user]) < minTokenBytes:
			return nil, fmt.Errorf("the token of %s is shorter than %d characters; make one with `openssl rand -hex 24`", user, minTokenBytes)
		case s.users[hash] != "":
			return nil, fmt.Errorf("%s and %s have the same token; give each their own", s.users[hash], user)
		}
		s.users[hash] = user
	}
	for _, origin := range o.Origins {
		if _, err := path.Match(origin, ""); err != nil {
			return nil, fmt.Errorf("allowOrigins: %q is no pattern; write it like https://chat.example.com", origin)
		}
	}
	if len(s.users) == 0 {
		return nil, errors.New("nobody has a token; run `chela channels add websocket`, or set `tokens`")
	}
	return s, nil
}

// Listen implements [chat.Channel]. Messages come by [Server.ServeWebhook].
func (s *Server) Listen(ctx context.Context, _ chat.Receiver) error {
	if !s.served {
		return &chat.PermanentError{Err: errors.New("only a running gateway takes connections")}
	}
	s.locked(func() { s.closed = false })
	<-ctx.Done()
	s.locked(func() {
		s.closed = true
		for c := range s.clients {
			c.drop()
		}
	})
	return ctx.Err()
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) clientsOf(user string) (clients []*client) {
	s.locked(func() {
		for c := range s.clients {
			if c.user == user {
				clients = append(clients, c)
			}
		}
	})
	return clients
}

// OnReturn implements [chat.Host].
func (s *Server) OnReturn(f func(chat string)) { s.locked(func() { s.onReconnect = f }) }

// Split implements [chat.Channel]. Clients get Markdown, whole.
func (s *Server) Split(markdown string) []chat.Chunk {
	return []chat.Chunk{{Markup: markdown, Plain: markdown}}
}

// Send implements [chat.Channel].
func (s *Server) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	if chunk.Repeat {
		chunk.Markup = chat.RepeatNote + chunk.Markup
	}
	return chat.MessageID(chunk.Key), s.deliver(ctx, to, outbound{Type: "ai", ID: chunk.Key, Content: chunk.Markup, Buttons: chunk.Buttons})
}

// Upload implements [chat.Uploader].
func (s *Server) Upload(ctx context.Context, to chat.Address, f chat.File, key string) error {
	return s.deliver(ctx, to, outbound{Type: "file", ID: key, File: &file{Name: f.Name, MIME: f.MIME, Data: f.Data}})
}

// deliver gives a frame to all of a user's clients, and succeeds once one has read it.
func (s *Server) deliver(ctx context.Context, to chat.Address, frame outbound) (err error) {
	if !slices.Contains(slices.Collect(maps.Values(s.users)), to.Chat) {
		return &chat.PermanentError{Err: fmt.Errorf("%q has no token", to.Chat)}
	}
	clients := s.clientsOf(to.Chat)
	if len(clients) == 0 {
		return &chat.RetryError{After: 24 * time.Hour, Err: errors.New("the user is away; the reply goes when they connect")}
	}
	frame.Context = to.Thread
	data := frame.encode()
	results := make(chan error, len(clients))
	for _, c := range clients {
		c.post(data, results)
	}
	for range clients {
		select {
		case err = <-results:
			if err == nil {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

// Stream implements [chat.Streamer].
func (s *Server) Stream(to chat.Address, p chat.Progress) {
	frame := outbound{Type: progressType(p.Kind), Content: p.Text, Tool: p.Tool, Context: to.Thread}.encode()
	for _, c := range s.clientsOf(to.Chat) {
		if p.Kind != chat.Wrote || c.queue.Bytes() <= maxLagBytes {
			c.post(frame, nil)
		}
	}
}
