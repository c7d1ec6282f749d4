// Package fakeslack is Slack's Web API, Socket Mode and Events API, with their documented
// limits, for one bot, one person and one channel.
package fakeslack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// The credentials, and the ids of what exists.
const (
	BotToken      = "xoxb-fake-bot-0123456789" //nolint:gosec // This is a made-up credential.
	AppToken      = "xapp-fake-app-0123456789" //nolint:gosec // This is a made-up credential.
	SigningSecret = "fake-signing-0123456789"  //nolint:gosec // This is a made-up credential.
	Bot           = "UBOT"
	Person        = "UPERSON"
	Channel       = "CROOM"
	Direct        = "DPERSON"
	// Thread hangs from an old message of the person's in Channel, which says Topic.
	Thread = "900000000.000100"
	Topic  = "The printer is on fire."
)

// A Server is ready as its zero value. Set its fields before it serves.
type Server struct {
	// Denied is a scope that the bot lacks.
	Denied string
	// Webhook, if set, is called in place of a socket.
	Webhook func(*http.Request)

	mu       sync.Mutex
	host     string
	lastTS   int64
	messages []*message
	files    map[string]*chat.File
	throttle time.Duration
	live     *socket
	unacked  map[string]bool
	opened   int
	sharedAs string
}

type file struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	MIME string `json:"mimetype"`
}

type message struct {
	Type    string          `json:"type"`
	Subtype string          `json:"subtype,omitempty"`
	Channel string          `json:"channel,omitempty"`
	User    string          `json:"user"`
	BotID   string          `json:"bot_id,omitempty"`
	Text    string          `json:"text"`
	TS      string          `json:"ts"`
	Thread  string          `json:"thread_ts,omitempty"`
	Files   []file          `json:"files,omitempty"`
	Shared  json.RawMessage `json:"attachments,omitempty"`
	Edited  json.RawMessage `json:"edited,omitempty"`

	buttons  map[string]string
	plain    bool
	thumbsUp bool
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func refuse(code string) string { return `"ok":false,"error":"` + code + `"` }

func ok(format string, args ...any) string { return `"ok":true,` + fmt.Sprintf(format, args...) }

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	if s.files == nil {
		s.files, s.unacked = map[string]*chat.File{}, map[string]bool{}
		s.messages = []*message{{Type: "message", Channel: Channel, User: Person, Text: Topic, TS: Thread}}
	}
	return s.mu.Unlock
}

func (s *Server) newTS() string {
	s.lastTS = max(s.lastTS, time.Now().UnixMicro()) + 1
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := strings.TrimPrefix(r.URL.Path, "/")
	if method == "socket" {
		s.serveSocket(w, r)
		return
	}
	token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.FormValue("token"))
	// This reads the body before the lock is taken.
	_ = r.FormValue("")
	unlock := s.lock()
	s.host = r.Host
	status, body := s.respond(w.Header(), r, method, token)
	unlock()
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) //nolint:gosec // The body is JSON, or a test's file.
}

func (s *Server) respond(header http.Header, r *http.Request, method, token string) (status int, body string) {
	if f := s.files[strings.TrimPrefix(method, "files/")]; f != nil {
		if upload, _, err := r.FormFile("file"); err == nil {
			f.Data, _ = io.ReadAll(upload)
			return http.StatusOK, "OK"
		} else if token != BotToken {
			return http.StatusForbidden, ""
		}
		return http.StatusOK, string(f.Data)
	}
	const scopes = "app_mentions:read,channels:history,channels:read,chat:write,commands,files:read,files:write," +
		"groups:history,groups:read,im:history,im:read,im:write,mpim:history,mpim:read,reactions:write,users:read"
	header.Set("X-OAuth-Scopes", strings.Replace(scopes, s.Denied, "", 1))
	header.Set("Content-Type", "application/json")
	switch family, _, _ := strings.Cut(method, "."); {
	case token != BotToken && token != AppToken:
		body = refuse("invalid_auth")
	case (token == AppToken) != (family == "apps"):
		body = refuse("not_allowed_token_type")
	case family == "chat" && s.Denied == "chat:write":
		body = refuse("missing_scope") + `,"needed":"chat:write"`
	case s.throttle > 0 && family == "chat":
		header.Set("Retry-After", strconv.Itoa(int(s.throttle.Seconds())))
		s.throttle = 0
		return http.StatusTooManyRequests, "{" + refuse("ratelimited") + "}"
	case r.Form.Has("channel") && r.FormValue("channel") != s.channel() && r.FormValue("channel") != Direct:
		body = refuse("channel_not_found")
	default:
		body = s.call(method, r.FormValue)
	}
	return http.StatusOK, "{" + body + "}"
}

func (s *Server) call(method string, arg func(string) string) string {
	switch method {
	case "auth.test":
		return ok(`"user":"fake_bot","user_id":%q,"bot_id":"BBOT","team":"Home","team_id":"THOME"`, Bot)
	case "apps.connections.open":
		return ok(`"url":"ws://%s/socket"`, s.host)
	case "users.info":
		return ok(`"user":{"id":%q,"real_name":%q}`, arg("user"), strings.ToLower(arg("user")[1:]))
	case "users.conversations":
		return ok(`"channels":[{"id":%q},{"id":%q}]`, s.channel(), Direct)
	case "conversations.open":
		if arg("users") != Person {
			return refuse("user_not_found")
		}
		return ok(`"channel":{"id":%q}`, Direct)
	case "conversations.history", "conversations.replies":
		return s.history(arg)
	case "chat.postMessage", "chat.update", "chat.delete":
		return s.write(method, arg)
	case "reactions.add", "reactions.remove":
		return s.react(method == "reactions.add", arg)
	case "files.info":
		return ok(`"file":{"id":%q,"url_private_download":"http://%s/files/%[1]s"}`, arg("file"), s.host)
	case "files.getUploadURLExternal":
		id := "F" + strconv.Itoa(len(s.files))
		s.files[id] = &chat.File{Name: arg("filename")}
		return ok(`"file_id":%q,"upload_url":"http://%s/files/%[1]s"`, id, s.host)
	case "files.completeUploadExternal":
		var files []file
		if json.Unmarshal([]byte(arg("files")), &files) != nil || arg("channel_id") != s.channel() && arg("channel_id") != Direct {
			return refuse("invalid_arguments")
		}
		s.messages = append(s.messages, &message{Type: "message", Channel: arg("channel_id"), User: Bot, TS: s.newTS(), Thread: arg("thread_ts"), Files: files})
		return ok(`"files":%s`, arg("files"))
	}
	return refuse("unknown_method")
}

// history gives short pages, as Slack may. A thread comes oldest first, after its first message.
func (s *Server) history(arg func(string) string) string {
	oldest, _ := strconv.ParseFloat(arg("oldest"), 64)
	var all []message
	for _, m := range s.messages {
		at, _ := strconv.ParseFloat(m.TS, 64)
		if m.Channel == arg("channel") && (m.TS == arg("ts") || m.Thread == arg("ts") && at > oldest) {
			all = append(all, *m)
			all[len(all)-1].Channel = ""
		}
	}
	if arg("ts") == "" {
		slices.Reverse(all)
	}
	from, _ := strconv.Atoi(arg("cursor"))
	to, next := min(from+15, len(all)), ""
	if to < len(all) {
		next = strconv.Itoa(to)
	}
	return ok(`"messages":%s,"has_more":%t,"response_metadata":{"next_cursor":%q}`, encode(all[from:to]), next != "", next)
}

// write refuses, beyond what Slack does, a message that pings or in which Slack would look for names.
func (s *Server) write(method string, arg func(string) string) string {
	i := slices.IndexFunc(s.messages, func(m *message) bool { return m.TS == arg("ts") && m.Channel == arg("channel") })
	text := arg("text")
	buttons, valid := buttonsOf(arg("blocks"))
	switch {
	case method != "chat.postMessage" && i < 0:
		return refuse("message_not_found")
	case method == "chat.delete":
		s.messages = slices.Delete(s.messages, i, i+1)
		return ok(`"ts":%q`, arg("ts"))
	case text == "":
		return refuse("no_text")
	case len(text) > 4000:
		return refuse("msg_too_long")
	case !valid:
		return refuse("invalid_blocks")
	case regexp.MustCompile(`<[!@]`).MatchString(text) || arg("parse") != "none" || arg("link_names") != "":
		return refuse("would_ping")
	case method == "chat.update":
		s.messages[i].Text = text
		if arg("blocks") != "" {
			s.messages[i].buttons = buttons
		}
		return ok(`"channel":%q,"ts":%q`, arg("channel"), arg("ts"))
	}
	m := &message{Type: "message", Channel: arg("channel"), User: Bot, BotID: "BBOT", Text: text, TS: s.newTS(), Thread: arg("thread_ts"), buttons: buttons, plain: arg("mrkdwn") == "false"}
	s.messages = append(s.messages, m)
	if s.live != nil {
		s.enqueue("events_api", callback(m))
	}
	return ok(`"channel":%q,"ts":%q`, m.Channel, m.TS)
}

func buttonsOf(text string) (buttons map[string]string, valid bool) {
	type label struct {
		Text     string
		Verbatim bool
	}
	var blocks []struct {
		Text     *label
		Elements []struct {
			Text  label
			Value string
		}
	}
	buttons, valid = map[string]string{}, text == "" || json.Unmarshal([]byte(text), &blocks) == nil && len(blocks) <= 50
	for _, block := range blocks {
		valid = valid && (block.Text == nil || block.Text.Verbatim && len([]rune(block.Text.Text)) <= 3000)
		for _, e := range block.Elements {
			buttons[e.Text.Text], valid = e.Value, valid && len([]rune(e.Text.Text)) <= 75 && len(e.Value) <= 2000
		}
	}
	return buttons, valid
}
