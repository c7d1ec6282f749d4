// Package fakesignal is signal-cli with Signal behind it, for one bot, one person and one group:
// its HTTP daemon in the receive mode "manual", and the program itself.
package fakesignal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
)

// The numbers and ids of what exists.
const (
	Bot        = "+15550000001"
	BotUUID    = "0b0b0b0b-0000-4000-8000-000000000001"
	Person     = "+15550000002"
	PersonUUID = "0a0a0a0a-0000-4000-8000-000000000002"
	Group      = "+Fz/0kQ2bW9ja2dyb3VwaWQvMDEyMzQ1Njc4OWFiY2Q="
)

// A Server is ready as its zero value. The person hides their number, as most do.
type Server struct {
	mu      sync.Mutex
	changed chan struct{}
	// queue holds the events that wait at Signal.
	queue     []string
	listeners int
	broken    int
	last      int64
	messages  []*message
	files     map[string][]byte
	failure   string
}

type message struct {
	timestamp    int64
	author, chat string
	seen         channeltest.Seen
	styles       []string
	reaction     string
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	if s.files == nil {
		s.files, s.changed = map[string][]byte{}, make(chan struct{})
	}
	return s.mu.Unlock
}

func (s *Server) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) now() int64 {
	s.last = max(s.last+1, time.Now().UnixMilli())
	return s.last
}

// Push queues an envelope, which is given as the members of its JSON.
func (s *Server) Push(envelope string) {
	defer s.lock()()
	s.push(envelope)
}

func (s *Server) push(envelope string) {
	s.queue = append(s.queue, fmt.Sprintf(`{"envelope":{%s},"account":%q}`, strings.ReplaceAll(envelope, "\n", ""), Bot))
	s.announce()
}

// From is the start of an envelope of the person's.
const From = `"source":"` + PersonUUID + `","sourceNumber":null,"sourceUuid":"` + PersonUUID + `","sourceName":"Person","sourceDevice":1,`

func (s *Server) find(matches func(*message) bool) *message {
	if i := slices.IndexFunc(s.messages, matches); i >= 0 {
		return s.messages[i]
	}
	return &message{}
}

func (s *Server) posted(text string) *message {
	return s.find(func(m *message) bool { return m.author == PersonUUID && m.seen.Text == text })
}

// Post sends the bot a message of the person's, after the notices that come with one.
func (s *Server) Post(p channeltest.Post) {
	defer s.lock()()
	m := &message{timestamp: s.now(), author: PersonUUID, chat: Person, seen: channeltest.Seen{Text: p.Text}}
	data := fmt.Sprintf(`"timestamp":%d,"expiresInSeconds":0,"isExpirationUpdate":false,"viewOnce":false`, m.timestamp)
	if p.Group {
		m.chat = Group
		data += fmt.Sprintf(`,"groupInfo":{"groupId":%q,"groupName":"Family","revision":3,"type":"DELIVER"}`, Group)
	}
	if p.Mention {
		p.Text = "\uFFFC " + p.Text
		data += fmt.Sprintf(`,"mentions":[{"name":%q,"number":%[1]q,"uuid":%q,"start":0,"length":1}]`, Bot, BotUUID)
	}
	data += `,"message":` + encode(p.Text)
	if p.Quote != "" {
		data += fmt.Sprintf(`,"quote":{"id":%d,"authorNumber":null,"authorUuid":%q,"text":%s,"attachments":[]}`, s.posted(p.Quote).timestamp, PersonUUID, encode(p.Quote))
	}
	if p.File != nil {
		id := fmt.Sprint("file", m.timestamp, ".bin")
		s.files[id] = p.File.Data
		data += fmt.Sprintf(`,"attachments":[{"contentType":%q,"filename":%s,"id":%q,"size":%d,"width":null,"caption":null}]`, p.File.MIME, encode(p.File.Name), id, len(p.File.Data))
	}
	data = `"dataMessage":{` + data + `}`
	if p.Edit != "" {
		data = fmt.Sprintf(`"editMessage":{"targetSentTimestamp":%d,%s}`, s.posted(p.Edit).timestamp, data)
	}
	s.messages = append(s.messages, m)
	s.push(From + fmt.Sprintf(`"typingMessage":{"action":"STARTED","timestamp":%d}`, m.timestamp))
	s.push(From + data)
}

// Seen returns the bot's messages in a chat.
func (s *Server) Seen(at chat.Address) (seen []channeltest.Seen) {
	defer s.lock()()
	for _, m := range s.messages {
		if m.author == BotUUID && m.chat == at.Chat {
			seen = append(seen, m.seen)
		}
	}
	return seen
}

// Styles returns those of the bot's last message.
func (s *Server) Styles() []string {
	defer s.lock()()
	return s.messages[len(s.messages)-1].styles
}

// Reactions returns the bot's emoji on the person's post with a text. Each person has one at most.
func (s *Server) Reactions(post string) []string {
	defer s.lock()()
	return strings.Fields(s.posted(post).reaction)
}

// Throttle has Signal answer the next message with a request to pause.
func (s *Server) Throttle(pause time.Duration) {
	s.Fail(-5, fmt.Sprintf(`"type":"RATE_LIMIT_FAILURE","retryAfterSeconds":%d`, int(pause.Seconds())))
}

// Fail has the next message fail with a code, and the members of its recipient's result.
func (s *Server) Fail(code int, result string) {
	defer s.lock()()
	s.failure = fmt.Sprintf(`"error":{"code":%d,"message":"Failed to send message","data":{"response":{"results":[{%s}],"timestamp":1}}}`, code, result)
}

// Break ends the streams of events.
func (s *Server) Break() {
	defer s.lock()()
	s.broken++
	s.announce()
}

// Connected reports whether messages are being received.
func (s *Server) Connected() bool {
	defer s.lock()()
	return s.listeners > 0
}

// Waiting counts the events that Signal still has.
func (s *Server) Waiting() int {
	defer s.lock()()
	return len(s.queue)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /api/v1/events" && cmp.Or(r.URL.Query().Get("account"), Bot) != Bot:
		w.WriteHeader(http.StatusBadRequest)
	case route == "GET /api/v1/events":
		s.stream(w, r)
	case route == "POST /api/v1/rpc" && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case route == "POST /api/v1/rpc":
		s.serveCall(w, r)
	case route == "GET /signal/next":
		s.serveNext(w, r)
	case route == "POST /signal/taken":
		taken, _ := io.ReadAll(r.Body)
		defer s.lock()()
		// A program that has ended may have left this on its way.
		if len(s.queue) > 0 && encode(json.RawMessage(s.queue[0])) == string(taken) {
			s.queue = s.queue[1:]
		}
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *Server) listening(change int) (broken int) {
	defer s.lock()()
	s.listeners += change
	return s.broken
}

// stream forgets each event as it writes it, whether or not that arrives.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	born := s.listening(1)
	defer s.listening(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		unlock := s.lock()
		events, changed := s.queue, s.changed
		if s.broken != born {
			unlock()
			return
		}
		s.queue = nil
		unlock()
		for _, event := range events {
			_, _ = fmt.Fprintf(w, "event:receive\ndata:%s\n\n", event)
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-time.After(15 * time.Second):
			_, _ = fmt.Fprint(w, ":\n")
		case <-r.Context().Done():
			return
		}
	}
}

// A delivery is an event on its way from Signal to the program, with the files that it may name.
type delivery struct {
	Event json.RawMessage
	Files map[string][]byte
}

// serveNext waits for an event, which stays in the queue until the program has taken it.
func (s *Server) serveNext(w http.ResponseWriter, r *http.Request) {
	s.listening(1)
	defer s.listening(-1)
	for r.Context().Err() == nil {
		unlock := s.lock()
		var next string
		if len(s.queue) > 0 {
			next = encode(delivery{json.RawMessage(s.queue[0]), s.files})
		}
		changed := s.changed
		unlock()
		if next != "" {
			_, _ = fmt.Fprint(w, next)
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}
