// Package faketelegram is the Bot API that all tests share. Like the real one, it
// serves an update until a later offset confirms it, and enforces length and markup.
package faketelegram

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
)

// Token is the bot token that the fake takes, unless it is given another.
const Token = "123456:FAKE-bot-token-0123456789abcdef"

// A Message is what the bot sent.
type Message struct {
	ID, Chat, Topic int64
	// Text is what a reader sees; Raw is what was sent.
	Text, Raw string
	HTML      bool
	// Buttons maps each label to its data.
	Buttons map[string]string
	// ReplyTo is the message that it quotes.
	ReplyTo int64
	// Drafts are the texts that edits have replaced. Time is that of the last change.
	Drafts []string
	Time   time.Time

	File     []byte
	FileName string
	Photo    bool
	// Voice says that it plays as a voice message, which only Ogg Opus does here.
	Voice   bool
	Seconds int64
}

// An Update is something that a user did.
type Update struct {
	id   int64
	json string
}

// Message returns the id of the message that it has brought.
func (u Update) Message() int64 { return u.id }

// JSON returns the update as a webhook gets it.
func (u Update) JSON() string { return u.json }

// A Fault may answer a request in the fake's place, and reports whether it did.
// serve does what the fake would have done.
type Fault func(method string, w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) bool

// A Server is an [http.Handler]. Its zero value is ready.
type Server struct {
	// Token replaces the constant.
	Token string

	mu      sync.Mutex
	changed chan struct{}
	fault   Fault
	lastID  int64
	pending []Update
	sent    []Message
	typing  []time.Time

	lastSent int64
	// direct has the chat of each message that a user has sent directly, until the bot deletes it.
	direct    map[int64]int64
	reactions map[int64]string
	files     [][]byte
	settings  Settings
	// moved has the supergroup that each group has become.
	moved map[int64]int64
}

// Forget drops what the bot has sent so far.
func (s *Server) Forget() { s.change(func() { s.sent, s.typing = nil, nil }) }

func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	if s.changed != nil {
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
		if s.direct == nil {
			s.direct = map[int64]int64{}
		}
		s.direct[id] = user
		return fmt.Sprintf(`"message":{"message_id":%d,"date":%d,"chat":%s,"from":%s,%s}`, id, time.Now().Unix(), chatJSON(user), userJSON(user), members)
	})
}

// firstSent keeps the ids of the bot's messages apart from those of its users, as in a real chat.
const firstSent = 1_000_000

// Deleted reports whether the bot has deleted the direct message of an update.
func (s *Server) Deleted(u Update) (deleted bool) {
	s.change(func() {
		_, kept := s.direct[u.id]
		deleted = !kept
	})
	return deleted
}

// Event sends the bot an update of a kind, such as "edited_message". members are all
// of the message's but its date.
func (s *Server) Event(kind, members string) Update {
	return s.add(func(int64) string { return fmt.Sprintf(`%q:{"date":%d,%s}`, kind, time.Now().Unix(), members) })
}

// Post sends the bot a user's message in a group, whose id is negative. A topic other
// than zero makes the group a forum, in which 1 is the general one.
func (s *Server) Post(group, topic, user int64, members string) Update {
	if topic > 1 {
		members += fmt.Sprintf(`,"is_topic_message":true,"message_thread_id":%d`, topic)
	}
	if topic > 1 && !strings.Contains(members, `"reply_to_message"`) {
		members += fmt.Sprintf(`,"reply_to_message":{"message_id":%d,"date":1,"chat":%s,"from":%s,"forum_topic_created":{"name":"Topic","icon_color":1}}`, topic, chatJSON(group), BotJSON)
	}
	return s.add(func(id int64) string {
		return fmt.Sprintf(`"message":{"message_id":%d,"date":%d,"chat":{"id":%d,"type":"supergroup","title":"Family","is_forum":%t},"from":%s,%s}`, id, time.Now().Unix(), group, topic > 0, userJSON(user), members)
	})
}

// Migrate makes a group a supergroup, and refuses all requests for the old id from then on.
// Without notices, it is as if the bot had been away for longer than Telegram keeps them.
func (s *Server) Migrate(group, supergroup int64, notices bool) {
	s.change(func() {
		if s.moved == nil {
			s.moved = map[int64]int64{}
		}
		s.moved[group] = supergroup
	})
	if notices {
		const admin = `{"id":1087968824,"is_bot":true,"first_name":"Group"}`
		s.Event("message", fmt.Sprintf(`"message_id":1,"from":%s,"chat":{"id":%d,"type":"supergroup"},"migrate_from_chat_id":%d`, admin, supergroup, group))
		s.Event("message", fmt.Sprintf(`"message_id":9999,"from":%s,"chat":%s,"migrate_to_chat_id":%d`, admin, chatJSON(group), supergroup))
	}
}

// BotJSON is the bot as a user.
const BotJSON = `{"id":123456,"is_bot":true,"first_name":"Fake","username":"fake_bot","can_join_groups":true}`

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
	method := path.Base(r.URL.Path)
	if bot := "/bot" + cmp.Or(s.Token, Token); path.Dir(r.URL.Path) == "/file"+bot {
		method = "download"
	} else if path.Dir(r.URL.Path) != bot {
		Fail(w, http.StatusUnauthorized, "Unauthorized")
		return
	} else if err := r.ParseMultipartForm(64 << 20); err != nil {
		Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	// The server notices that a client has left only after the body is read.
	_, _ = io.Copy(io.Discard, r.Body)
	var fault Fault
	s.change(func() { fault = s.fault })
	serve := func(w http.ResponseWriter) { s.serve(method, w, r) }
	if fault == nil || !fault(method, w, r, serve) {
		serve(w)
	}
}

func (s *Server) serve(method string, w http.ResponseWriter, r *http.Request) {
	var movedTo int64
	s.change(func() { movedTo = s.moved[number(r, "chat_id")] })
	if movedTo != 0 {
		const refusal = `{"ok":false,"error_code":400,"description":"Bad Request: group chat was upgraded to a supergroup chat","parameters":{"migrate_to_chat_id":%d}}`
		http.Error(w, fmt.Sprintf(refusal, movedTo), http.StatusBadRequest)
		return
	}
	switch method {
	case "getMe":
		succeed(w, BotJSON)
	case "getUpdates":
		s.getUpdates(w, r)
	case "sendMessage":
		m, err := read(r)
		s.post(w, m, err)
	case "editMessageText":
		s.revise(w, r, "edit")
	case "deleteMessage":
		s.revise(w, r, "delete")
	case "setMessageReaction":
		s.react(w, r)
	case "sendPhoto", "sendDocument", "sendVoice":
		s.sendFile(w, r, strings.ToLower(strings.TrimPrefix(method, "send")))
	case "getFile":
		s.getFile(w, r)
	case "download":
		s.download(w, r)
	case "setMyCommands":
		s.setMenu(w, r)
	case "setWebhook", "deleteWebhook":
		s.setWebhook(w, r)
	case "getWebhookInfo":
		succeed(w, fmt.Sprintf(`{"url":%q,"has_custom_certificate":false,"pending_update_count":0}`, s.Settings().Webhook))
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
	if s.Settings().Webhook != "" {
		Fail(w, http.StatusConflict, "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
		return
	}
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

// Throttle answers as Telegram does to a bot that is too fast.
func Throttle(w http.ResponseWriter, pause time.Duration) {
	http.Error(w, fmt.Sprintf(`{"ok":false,"error_code":429,"description":"Too Many Requests: retry after %.0f","parameters":{"retry_after":%.0[1]f}}`, pause.Seconds()), http.StatusTooManyRequests)
}
