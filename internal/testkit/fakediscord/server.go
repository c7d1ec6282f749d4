// Package fakediscord is Discord's HTTP API and gateway, with their documented limits,
// for one bot, one person and one server.
package fakediscord

import (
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

// The token, and the ids of what exists.
const (
	Token   = "MTAw.fake.discord-token-0123456789" //nolint:gosec // This is a made-up credential.
	Bot     = "100"
	BotRole = "101"
	Person  = "200"
	Guild   = "300"
	Channel = "301"
	Thread  = "302"
	// Hidden is a channel whose history the bot may not read.
	Hidden = "303"
	Direct = "400"
)

// A Server is ready as its zero value. Set its fields before it serves.
type Server struct {
	// NoIntent leaves Message Content Intent off, and Denied holds permissions that the bot lacks.
	NoIntent bool
	Denied   int64

	mu       sync.Mutex
	once     sync.Once
	mux      *http.ServeMux
	host     string
	lastID   int64
	messages []*message
	throttle time.Duration
	commands []string
	// awaiting holds the kind of each interaction that has had no answer.
	awaiting map[string]int
	gateway
}

type user struct {
	ID   string `json:"id"`
	Name string `json:"username"`
	Bot  bool   `json:"bot"`
}

type attachment struct {
	Name string `json:"filename"`
	MIME string `json:"content_type"`
	Size int    `json:"size"`
	URL  string `json:"url"`
}

type message struct {
	ID          string          `json:"id"`
	Channel     string          `json:"channel_id"`
	Type        int             `json:"type"`
	Author      user            `json:"author"`
	Content     string          `json:"content"`
	Time        time.Time       `json:"timestamp"`
	Edited      *time.Time      `json:"edited_timestamp"`
	Mentions    []user          `json:"mentions"`
	Roles       []string        `json:"mention_roles"`
	Attachments []attachment    `json:"attachments"`
	RepliesTo   *message        `json:"referenced_message,omitempty"`
	Components  json.RawMessage `json:"components,omitempty"`
	Forwards    json.RawMessage `json:"message_snapshots,omitempty"`

	buttons   map[string]string
	file      *chat.File
	nonce     string
	reactions []string
}

// A refusal is an error of the API.
type refusal struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func invalid(why string) refusal {
	return refusal{http.StatusBadRequest, 50035, "Invalid Form Body: " + why}
}

func raw(format string, args ...any) json.RawMessage { return fmt.Appendf(nil, format, args...) }

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// PassEpoch moves a fake clock, which starts in 2000, to a year for which Discord has ids.
func PassEpoch() { time.Sleep(time.Until(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))) }

func (s *Server) newID() string {
	s.lastID = max(s.lastID, (time.Now().UnixMilli()-1420070400000)<<22) + 1
	return strconv.FormatInt(s.lastID, 10)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.once.Do(func() { defer s.lock()(); s.host = r.Host; s.route() })
	s.mux.ServeHTTP(w, r)
}

func (s *Server) route() {
	s.mux = http.NewServeMux()
	s.mux.HandleFunc("/gateway", s.serveSocket)
	s.mux.HandleFunc("/resume", s.serveSocket)
	s.mux.HandleFunc("/attachments/{message}", s.serveFile)
	fixed := func(format string, args ...any) func(*http.Request) any {
		return func(*http.Request) any { return raw(format, args...) }
	}
	flags := 1 << 19
	if s.NoIntent {
		flags = 0
	}
	const guild, channel = " /v10/guilds/" + Guild, " /v10/channels/{channel}"
	for pattern, handle := range map[string]func(*http.Request) any{
		"GET /v10/gateway/bot":                                      fixed(`{"url":"ws://%s/gateway","shards":1,"session_start_limit":{"total":1000,"remaining":999,"reset_after":1000}}`, s.host),
		"GET /v10/users/@me":                                        fixed(`{"id":%q,"username":"fake_bot","bot":true}`, Bot),
		"GET /v10/applications/@me":                                 fixed(`{"id":%q,"flags":%d}`, Bot, flags),
		"GET /v10/users/@me/guilds":                                 fixed(`[{"id":%q,"name":"Home","permissions":"%d"}]`, Guild, (1<<40-1)&^8&^s.Denied),
		"GET" + guild + "/roles":                                    fixed(`[{"id":%q},{"id":%q,"tags":{"bot_id":%q}}]`, Guild, BotRole, Bot),
		"GET" + guild + "/members/" + Person:                        fixed(`{"roles":["500"]}`),
		"GET" + guild + "/channels":                                 func(*http.Request) any { return raw("[%s,%s]", s.describe(Channel), s.describe(Hidden)) },
		"GET" + guild + "/threads/active":                           func(*http.Request) any { return raw(`{"threads":[%s]}`, s.describe(Thread)) },
		"GET" + channel:                                             func(r *http.Request) any { return s.describe(r.PathValue("channel")) },
		"GET" + channel + "/messages":                               s.history,
		"POST" + channel + "/messages":                              s.create,
		"PATCH" + channel + "/messages/{id}":                        s.change,
		"DELETE" + channel + "/messages/{id}":                       s.change,
		"PUT" + channel + "/messages/{id}/reactions/{emoji}/@me":    s.react,
		"DELETE" + channel + "/messages/{id}/reactions/{emoji}/@me": s.react,
		"POST" + channel + "/typing":                                func(*http.Request) any { return nil },
		"POST /v10/users/@me/channels":                              s.openDirect,
		"PUT /v10/applications/100/commands":                        s.setCommands,
		"POST /v10/interactions/{id}/secret/callback":               s.answer,
	} {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serveAPI(w, r, handle) })
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request, handle func(*http.Request) any) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	unlock := s.lock()
	var result any
	status := http.StatusOK
	switch channel := r.PathValue("channel"); {
	case r.Header.Get("Authorization") != "Bot "+Token:
		result = refusal{http.StatusUnauthorized, 0, "401: Unauthorized"}
	case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
		result = refusal{http.StatusForbidden, 40333, "internal network error"}
	case channel != "" && s.describe(channel) == nil:
		result = refusal{http.StatusNotFound, 10003, "Unknown Channel"}
	case channel == Hidden && strings.HasSuffix(r.URL.Path, "/messages"):
		result = refusal{http.StatusForbidden, 50001, "Missing Access"}
	case s.throttle > 0 && strings.Contains(r.URL.Path, "/messages"):
		status, result = http.StatusTooManyRequests, raw(`{"message":"You are being rate limited.","retry_after":%.3f,"global":false}`, s.throttle.Seconds())
		s.throttle = 0
	default:
		result = handle(r)
	}
	answer, _ := json.Marshal(result)
	unlock()
	if refused, ok := result.(refusal); ok {
		status = refused.status
	} else if result == nil {
		status = http.StatusNoContent
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (s *Server) describe(id string) json.RawMessage {
	last := "0"
	for _, m := range s.messages {
		if m.Channel == id || id == Hidden {
			last = m.ID
		}
	}
	switch id {
	case Direct:
		return raw(`{"id":%q,"type":1}`, id)
	case Channel, Hidden:
		return raw(`{"id":%q,"type":0,"guild_id":%q,"parent_id":"399","last_message_id":%q}`, id, Guild, last)
	case Thread:
		return raw(`{"id":%q,"type":11,"guild_id":%q,"parent_id":%q,"last_message_id":%q}`, id, Guild, Channel, last)
	}
	return nil
}

func (s *Server) openDirect(r *http.Request) any {
	var body struct {
		ID string `json:"recipient_id"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.ID != Person {
		return refusal{http.StatusBadRequest, 50033, "Invalid Recipient(s)"}
	}
	return s.describe(Direct)
}

// history returns the oldest after an id, newest first.
func (s *Server) history(r *http.Request) any {
	after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64)
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if limit < 1 || limit > 100 {
		return invalid("limit")
	}
	page := []*message{}
	for _, m := range s.messages {
		if id, _ := strconv.ParseInt(m.ID, 10, 64); m.Channel == r.PathValue("channel") && id > after && len(page) < limit {
			page = append(page, m)
		}
	}
	slices.Reverse(page)
	return page
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	m := s.find(func(m *message) bool { return m.ID == r.PathValue("message") && m.file != nil })
	unlock()
	if m == nil || r.Header.Get("Authorization") != "" {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(m.file.Data)
}

func (s *Server) find(match func(*message) bool) *message {
	if i := slices.IndexFunc(s.messages, match); i >= 0 {
		return s.messages[i]
	}
	return nil
}

func (s *Server) setCommands(r *http.Request) any {
	var commands []struct{ Name, Description string }
	if json.NewDecoder(r.Body).Decode(&commands) != nil || commands == nil || len(commands) > 100 {
		return invalid("commands")
	}
	var names []string
	for _, c := range commands {
		if n := len([]rune(c.Description)); !regexp.MustCompile(`^[-_\p{Ll}\p{N}]{1,32}$`).MatchString(c.Name) || n < 1 || n > 100 || slices.Contains(names, c.Name) {
			return invalid(c.Name)
		}
		names = append(names, c.Name)
	}
	s.commands = names
	return commands
}

func (s *Server) answer(r *http.Request) any {
	var body struct{ Type int }
	_ = json.NewDecoder(r.Body).Decode(&body)
	kind, ok := s.awaiting[r.PathValue("id")]
	if !ok {
		return refusal{http.StatusNotFound, 10062, "Unknown interaction"}
	}
	if body.Type < 4 || body.Type > 7 || kind == slashCommand && body.Type > 5 {
		return invalid("type")
	}
	delete(s.awaiting, r.PathValue("id"))
	return nil
}
