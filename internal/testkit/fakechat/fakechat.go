// Package fakechat is a made-up chat service that has everything, for testing the channels of plugins
// and of the library. It delivers a message again until that is acknowledged.
package fakechat

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
)

// A Message is a person's or the bot's.
type Message struct {
	ID, Chat, Thread, Text, ReplyTo, Quoted string
	Group, Mention, Bot, Edited             bool
	Buttons                                 []chat.Button
	// A message with a Name has a file.
	Name, MIME string
	Data       []byte
	VoiceMs    int

	reaction string
}

// A Request is what the bot asks for: "next", "ack", "send", "edit", "delete", "react", "typing" or "fetch".
type Request struct {
	Do string
	Message
}

// An Answer has a pause if the request was not taken, and is Gone if it named no message.
type Answer struct {
	Message
	PauseMs int64
	Gone    bool
}

// Person is who writes to the bot.
const Person = "1"

// A Service is the server.
type Service struct {
	mu                   sync.Mutex
	waiting, posts, sent []*Message
	lastID               int
	pause                time.Duration
}

// Ask answers a request. "next" waits for a message until ctx ends.
func (s *Service) Ask(ctx context.Context, r Request) Answer {
	for {
		answer := s.answer(r)
		if r.Do != "next" || !answer.Gone {
			return answer
		}
		select {
		case <-ctx.Done():
			return answer
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// ServeHTTP is [Service.Ask] in JSON.
func (s *Service) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var r Request
	if err := json.NewDecoder(req.Body).Decode(&r); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(s.Ask(req.Context(), r)) // The caller may have left.
}

func find(among []*Message, is func(*Message) bool) *Message {
	if i := slices.IndexFunc(among, is); i >= 0 {
		return among[i]
	}
	return nil
}

func (s *Service) add(to *[]*Message, m Message) *Message {
	s.lastID++
	m.ID = strconv.Itoa(s.lastID)
	*to = append(*to, &m)
	return &m
}

func (s *Service) answer(r Request) (a Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	named := func(m *Message) bool { return m.ID == r.ID }
	target := find(slices.Concat(s.posts, s.sent), named)
	switch {
	case r.Do == "next" && len(s.waiting) > 0:
		a.Message = *s.waiting[0]
	case r.Do == "send" && s.pause > 0:
		a.PauseMs, s.pause = s.pause.Milliseconds(), 0
	case r.Do == "send":
		a.ID = s.add(&s.sent, r.Message).ID
	case r.Do == "typing":
	case target == nil:
		a.Gone = true
	case r.Do == "ack":
		s.waiting = slices.DeleteFunc(s.waiting, named)
	case r.Do == "edit":
		target.Text, target.Buttons = r.Text, r.Buttons
	case r.Do == "delete":
		s.sent = slices.DeleteFunc(s.sent, named)
	case r.Do == "react":
		target.reaction = r.Text
	case r.Do == "fetch":
		a.Data = target.Data
	}
	return a
}

// Post sends the bot a message.
func (s *Service) Post(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := Message{Chat: Person, Text: p.Text, Quoted: p.Quote, Group: p.Group, Mention: p.Mention, Bot: p.Bot, Edited: p.Edit != ""}
	if p.Group {
		m.Chat = "hall"
	}
	if p.Thread {
		m.Thread = "corner"
	}
	if f := p.File; f != nil {
		m.Name, m.MIME, m.Data, m.VoiceMs = f.Name, f.MIME, f.Data, f.VoiceMs
	}
	s.waiting = append(s.waiting, s.add(&s.posts, m))
}

// Seen returns the bot's messages in a place.
func (s *Service) Seen(at chat.Address) (all []channeltest.Seen) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.sent {
		seen := channeltest.Seen{Text: m.Text, Buttons: map[string]string{}}
		for _, b := range m.Buttons {
			seen.Buttons[b.Label] = b.Command
		}
		if quoted := find(s.posts, func(post *Message) bool { return post.ID == m.ReplyTo }); quoted != nil {
			seen.Quote = quoted.Text
		}
		if m.Name != "" {
			seen.File = &chat.File{Name: m.Name, MIME: m.MIME, Data: m.Data, VoiceMs: m.VoiceMs}
		}
		if m.Chat == at.Chat && m.Thread == at.Thread {
			all = append(all, seen)
		}
	}
	return all
}

// Driver returns the driver with which an adapter for this service takes the suite.
func (s *Service) Driver(adapter chat.Channel) channeltest.Driver {
	return channeltest.Driver{
		Person: Person, VoiceMessages: true, Post: s.Post, Seen: s.Seen,
		Has: channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files |
			channeltest.Backlog | channeltest.Quoting,
		Connect: func(chat.State) chat.Channel { return adapter },
		Press:   func(m channeltest.Seen, label string) { s.Post(channeltest.Post{Text: m.Buttons[label]}) },
		Reactions: func(text string) []string {
			s.mu.Lock()
			defer s.mu.Unlock()
			if m := find(s.posts, func(m *Message) bool { return m.Text == text }); m.reaction != "" {
				return []string{m.reaction}
			}
			return nil
		},
		Throttle: func(pause time.Duration) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.pause = pause
		},
	}
}
