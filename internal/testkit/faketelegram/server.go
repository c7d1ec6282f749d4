// Package faketelegram is the Bot API that all tests share. Like the real one, it
// serves an update until a later offset confirms it, and enforces length and markup.
package faketelegram

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/codec"
)

// Token is the only bot token that the fake takes.
const Token = "123456:FAKE-bot-token-0123456789abcdef"

// A Message is what the bot sent.
type Message struct {
	Chat int64
	// Text is what a reader sees; Raw is what was sent.
	Text, Raw string
	HTML      bool
	// Buttons maps each label to its data.
	Buttons map[string]string
	Time    time.Time
}

// An Update is something that a user did.
type Update struct {
	id   int64
	json string
}

// A Fault may answer a request in the fake's place, and reports whether it did.
// serve does what the fake would have done.
type Fault func(method string, w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) bool

// A Server is an [http.Handler]. Its zero value is ready.
type Server struct {
	mu      sync.Mutex
	changed chan struct{}
	fault   Fault
	lastID  int64
	pending []Update
	sent    []Message
	typing  []time.Time
}

func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f(); s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await blocks until holds, which runs under the lock, is true.
func (s *Server) await(ctx context.Context, limit time.Duration, holds func() bool) {
	timeout := time.After(limit)
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		ok, changed := holds(), s.changed
		s.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

// SetFault replaces the fault. nil removes it.
func (s *Server) SetFault(f Fault) { s.change(func() { s.fault = f }) }

// Say sends the bot a direct message from a user.
func (s *Server) Say(user int64, text string) Update {
	quoted, _ := codec.Marshal(text)
	return s.Push(user, `"text":`+string(quoted))
}

// Push sends the bot a direct message with the given JSON members.
func (s *Server) Push(user int64, members string) Update {
	return s.add(func(id int64) string {
		return fmt.Sprintf(`"message":{"message_id":%d,"date":%d,"chat":%s,"from":%s,%s}`, id, time.Now().Unix(), chatJSON(user), userJSON(user), members)
	})
}

// Press makes a user press a button in their own chat.
func (s *Server) Press(user int64, data string) Update {
	return s.add(func(id int64) string {
		return fmt.Sprintf(`"callback_query":{"id":"%d","chat_instance":"1","from":%s,"data":%q,"message":{"message_id":1,"date":1,"chat":%s}}`, id, userJSON(user), data, chatJSON(user))
	})
}

func chatJSON(id int64) string {
	if id < 0 {
		return fmt.Sprintf(`{"id":%d,"type":"group"}`, id)
	}
	return fmt.Sprintf(`{"id":%d,"type":"private"}`, id)
}

func userJSON(id int64) string {
	return fmt.Sprintf(`{"id":%d,"is_bot":false,"first_name":"User","username":"user%[1]d"}`, max(id, -id))
}

func (s *Server) add(body func(id int64) string) (u Update) {
	s.change(func() {
		s.lastID++
		u = Update{s.lastID, fmt.Sprintf(`{"update_id":%d,%s}`, s.lastID, body(s.lastID))}
		s.pending = append(s.pending, u)
	})
	return u
}

// Redeliver serves an update again, as if its confirmation had been lost.
func (s *Server) Redeliver(u Update) { s.change(func() { s.pending = append(s.pending, u) }) }

// Unconfirmed counts the updates that the bot has yet to confirm.
func (s *Server) Unconfirmed() (n int) {
	s.change(func() { n = len(s.pending) })
	return n
}

// Sent returns the messages that a chat has received.
func (s *Server) Sent(chat int64) []Message { return s.Await(chat, 0, 0) }

// Await returns a chat's messages once there are n, or when limit has passed.
func (s *Server) Await(chat int64, n int, limit time.Duration) (messages []Message) {
	s.await(context.Background(), limit, func() bool {
		messages = slices.DeleteFunc(slices.Clone(s.sent), func(m Message) bool { return m.Chat != chat })
		return len(messages) >= n
	})
	return messages
}

// Texts returns what a reader sees of messages.
func Texts(messages []Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

// Typing returns when the bot showed the typing indicator.
func (s *Server) Typing() (times []time.Time) {
	s.change(func() { times = slices.Clone(s.typing) })
	return times
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path.Dir(r.URL.Path) != "/bot"+Token {
		Fail(w, http.StatusUnauthorized, "Unauthorized")
		return
	}
	if err := r.ParseMultipartForm(1 << 20); err != nil {
		Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	_, _ = io.Copy(io.Discard, r.Body) // or the server never notices a client that left
	var fault Fault
	s.change(func() { fault = s.fault })
	method := path.Base(r.URL.Path)
	serve := func(w http.ResponseWriter) { s.serve(method, w, r) }
	if fault == nil || !fault(method, w, r, serve) {
		serve(w)
	}
}

func (s *Server) serve(method string, w http.ResponseWriter, r *http.Request) {
	switch method {
	case "getMe":
		succeed(w, `{"id":123456,"is_bot":true,"first_name":"Fake","username":"fake_bot"}`)
	case "getUpdates":
		s.getUpdates(w, r)
	case "sendMessage":
		s.sendMessage(w, r)
	case "sendChatAction":
		s.change(func() { s.typing = append(s.typing, time.Now()) })
		succeed(w, "true")
	case "answerCallbackQuery":
		succeed(w, "true")
	default:
		Fail(w, http.StatusNotFound, "Not Found")
	}
}

func (s *Server) getUpdates(w http.ResponseWriter, r *http.Request) {
	offset := number(r, "offset")
	s.change(func() { s.pending = slices.DeleteFunc(s.pending, func(u Update) bool { return u.id < offset }) })
	var batch []codec.Raw
	s.await(r.Context(), time.Duration(number(r, "timeout"))*time.Second, func() bool {
		for _, u := range s.pending[:min(100, len(s.pending))] {
			batch = append(batch, codec.Raw(u.json))
		}
		return len(batch) > 0
	})
	result, _ := codec.Marshal(batch)
	succeed(w, string(result))
}

func number(r *http.Request, key string) int64 {
	n, _ := strconv.ParseInt(r.FormValue(key), 10, 64)
	return n
}

func succeed(w http.ResponseWriter, result string) {
	_, _ = fmt.Fprintf(w, `{"ok":true,"result":%s}`, result)
}

// Fail answers with an error in Telegram's form.
func Fail(w http.ResponseWriter, code int, description string) {
	quoted, _ := codec.Marshal(description)
	http.Error(w, fmt.Sprintf(`{"ok":false,"error_code":%d,"description":%s}`, code, quoted), code)
}
