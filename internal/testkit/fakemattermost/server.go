// Package fakemattermost is Mattermost's REST API and socket, for one bot, one person and one channel.
package fakemattermost

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/chat"
)

// The credentials, and the ids of what exists.
const (
	Token   = "faketokenfaketokenfaketoken"
	Bot     = "botbotbotbotbotbotbotbot00"
	Person  = "personpersonpersonperson00"
	Channel = "channelchannelchannel00000"
	Direct  = "directdirectdirectdirect00"
	// Thread is an old post of the person's in Channel, which says Topic.
	Thread = "threadthreadthreadthread00"
	Topic  = "The printer is on fire."
)

// A Server is ready as its zero value. Set its fields before it serves.
type Server struct {
	// Call, if set, makes the request of a button that is pressed.
	Call func(*http.Request)

	mu       sync.Mutex
	routes   *http.ServeMux
	posts    []*post
	files    map[string]*chat.File
	lastID   int
	lastTime int64
	throttle time.Duration
	sockets  map[*socket]bool
}

type post struct {
	ID       string          `json:"id"`
	Channel  string          `json:"channel_id"`
	User     string          `json:"user_id"`
	Root     string          `json:"root_id"`
	Type     string          `json:"type"`
	Message  string          `json:"message"`
	Created  int64           `json:"create_at"`
	Edited   int64           `json:"edit_at"`
	FileIDs  []string        `json:"file_ids"`
	Props    json.RawMessage `json:"props"`
	Metadata json.RawMessage `json:"metadata"`

	reactions []string
	actions   []action
}

type action struct {
	ID, Name    string
	Integration struct {
		URL     string
		Context json.RawMessage
	}
}

// raw is JSON that is written by hand.
func raw(format string, args ...any) json.RawMessage { return fmt.Appendf(nil, format, args...) }

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	if s.routes == nil {
		s.files, s.sockets = map[string]*chat.File{}, map[*socket]bool{}
		s.posts = []*post{{ID: Thread, Channel: Channel, User: Person, Message: Topic, Created: 1}}
		s.route()
	}
	return s.mu.Unlock
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("id%024d", s.lastID)
}

func (s *Server) now() int64 {
	s.lastTime = max(s.lastTime, time.Now().UnixMilli()) + 1
	return s.lastTime
}

func (s *Server) find(matches func(*post) bool) *post {
	if i := slices.IndexFunc(s.posts, matches); i >= 0 {
		return s.posts[i]
	}
	return nil
}

func (s *Server) byID(id string) *post { return s.find(func(p *post) bool { return p.ID == id }) }

func (s *Server) add(p *post) {
	p.ID, p.Created = s.newID(), s.now()
	s.posts = append(s.posts, p)
	s.broadcast("posted", p)
}

// A status is a refusal.
type status int

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.lock()()
	switch {
	case r.URL.Path == "/api/v4/websocket":
		s.serveSocket(w, r)
	case r.Header.Get("Authorization") != "Bearer "+Token:
		respond(w, status(http.StatusUnauthorized))
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func respond(w http.ResponseWriter, answer any) {
	switch answer := answer.(type) {
	case status:
		w.WriteHeader(int(answer))
		_, _ = fmt.Fprintf(w, `{"id":"api.app_error","message":%q,"status_code":%d}`, http.StatusText(int(answer))+".", answer)
	case time.Duration:
		w.Header().Set("Retry-After", strconv.Itoa(int(answer.Seconds())))
		http.Error(w, "limit exceeded", http.StatusTooManyRequests)
	case []byte:
		_, _ = w.Write(answer)
	default:
		_, _ = io.WriteString(w, encode(answer))
	}
}

const badRequest, forbidden, notFound = status(http.StatusBadRequest), status(http.StatusForbidden), status(http.StatusNotFound)

func (s *Server) route() {
	s.routes = http.NewServeMux()
	for pattern, handle := range map[string]func(r *http.Request, body []byte) any{
		"GET /users/{id}":          s.user,
		"GET /users/me/teams":      func(*http.Request, []byte) any { return raw(`[{"id":"team"}]`) },
		"GET /users/me/channels":   func(*http.Request, []byte) any { return []any{s.channel(Channel), s.channel(Direct)} },
		"GET /channels/{id}":       func(r *http.Request, _ []byte) any { return s.channel(r.PathValue("id")) },
		"POST /channels/direct":    s.direct,
		"GET /channels/{id}/posts": s.page,
		"POST /users/me/typing":    s.typing,
		"POST /posts":              s.create,
		"/posts/{id}":              s.revise,
		"POST /files":              s.upload,
		"GET /files/{id}":          s.download,

		"GET /users/username/{name}":                            s.user,
		"POST /reactions":                                       s.react,
		"GET /posts/{id}/reactions":                             s.reactions,
		"DELETE /users/" + Bot + "/posts/{id}/reactions/{name}": s.reactions,
	} {
		s.routes.HandleFunc(strings.Replace(pattern, "/", "/api/v4/", 1), func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			unlock := s.lock()
			answer := handle(r, body)
			unlock()
			respond(w, answer)
		})
	}
}

func (*Server) user(r *http.Request, _ []byte) any {
	switch cmp.Or(r.PathValue("id"), "@"+r.PathValue("name")) {
	case "me", Bot, "@chela":
		return raw(`{"id":%q,"username":"chela","is_bot":true}`, Bot)
	case Person, "@person":
		return raw(`{"id":%q,"username":"person","first_name":"","last_name":""}`, Person)
	}
	return notFound
}

func (s *Server) channel(id string) any {
	var last int64
	for _, p := range s.posts {
		if p.Channel == id {
			last = p.Created
		}
	}
	switch id {
	case Channel:
		return raw(`{"id":%q,"type":"O","display_name":"Town Square","team_id":"team","last_post_at":%d}`, id, last)
	case Direct:
		return raw(`{"id":%q,"type":"D","display_name":"","team_id":"","last_post_at":%d}`, id, last)
	}
	return notFound
}

func (s *Server) direct(_ *http.Request, body []byte) any {
	if string(body) != encode([]string{Bot, Person}) {
		return badRequest
	}
	return s.channel(Direct)
}

func (*Server) typing(_ *http.Request, body []byte) any {
	var p post
	if json.Unmarshal(body, &p) != nil || p.Channel != Channel && p.Channel != Direct {
		return forbidden
	}
	return raw(`{"status":"OK"}`)
}

// page also returns the first posts of the threads, outside the order, as the real one does.
func (s *Server) page(r *http.Request, _ []byte) any {
	size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
	before := s.byID(r.URL.Query().Get("before"))
	order, posts := []string{}, map[string]*post{}
	for _, p := range slices.Backward(s.posts) {
		if p.Channel == r.PathValue("id") && (before == nil || p.Created < before.Created) && len(order) < min(cmp.Or(size, 60), 200) {
			order, posts[p.ID], posts[p.Root] = append(order, p.ID), p, s.byID(p.Root)
		}
	}
	maps.DeleteFunc(posts, func(_ string, p *post) bool { return p == nil })
	return raw(`{"order":%s,"posts":%s}`, encode(order), encode(posts))
}

// parse reads a post of the bot's. It also refuses one whose addresses the real server would fetch.
func parse(body []byte) (p *post, ok bool) {
	var props struct {
		UnsafeLinks string `json:"unsafe_links"`
		Attachments []struct{ Actions []action }
	}
	ok = json.Unmarshal(body, &p) == nil && json.Unmarshal(p.Props, &props) == nil
	for _, attached := range props.Attachments {
		p.actions = append(p.actions, attached.Actions...)
	}
	return p, ok && props.UnsafeLinks == "true" && utf8.RuneCountInString(p.Message) <= 16383
}

func (s *Server) create(_ *http.Request, body []byte) any {
	if pause := s.throttle; pause > 0 {
		s.throttle = 0
		return pause
	}
	p, ok := parse(body)
	if !ok || p.ID != "" {
		return badRequest
	}
	if p.Channel != Channel && p.Channel != Direct {
		return forbidden
	}
	if root := s.byID(p.Root); p.Root != "" && (root == nil || root.Root != "" || root.Channel != p.Channel) {
		return badRequest
	}
	p.User = Bot
	s.add(p)
	return *p
}

func (s *Server) revise(r *http.Request, body []byte) any {
	p := s.byID(r.PathValue("id"))
	switch {
	case p == nil:
		return notFound
	case r.Method == http.MethodGet:
	case p.User != Bot:
		return forbidden
	case r.Method == http.MethodDelete:
		s.posts = slices.DeleteFunc(s.posts, func(other *post) bool { return other == p || other.Root == p.ID })
	default:
		update, ok := parse(body)
		if !ok || update.ID != p.ID {
			return badRequest
		}
		p.Message, p.actions, p.Edited = update.Message, update.actions, s.now()
		s.broadcast("post_edited", p)
	}
	return *p
}

func (s *Server) upload(r *http.Request, body []byte) any {
	query := r.URL.Query()
	if len(body) == 0 || query.Get("filename") == "" || !slices.Contains([]string{Channel, Direct}, query.Get("channel_id")) {
		return badRequest
	}
	id := s.newID()
	s.files[id] = &chat.File{Name: query.Get("filename"), Data: body}
	return raw(`{"file_infos":[{"id":%q}]}`, id)
}

func (s *Server) download(r *http.Request, _ []byte) any {
	if file := s.files[r.PathValue("id")]; file != nil {
		return file.Data
	}
	return notFound
}

// emojis are the only ones that the server knows. It lacks the shortest name of the first.
func emojis() map[string]string { return map[string]string{"thumbsup": "👍", "tada": "🎉"} }

func (s *Server) react(_ *http.Request, body []byte) any {
	var r struct {
		User string `json:"user_id"`
		Post string `json:"post_id"`
		Name string `json:"emoji_name"`
	}
	switch err := json.Unmarshal(body, &r); {
	case err != nil || r.User != Bot || s.byID(r.Post) == nil:
		return forbidden
	case emojis()[r.Name] == "":
		return notFound
	}
	p := s.byID(r.Post)
	p.reactions = append(p.reactions, r.Name)
	return r
}

func (s *Server) reactions(r *http.Request, _ []byte) any {
	p := s.byID(r.PathValue("id"))
	if p == nil {
		return forbidden
	}
	p.reactions = slices.DeleteFunc(p.reactions, func(name string) bool { return name == r.PathValue("name") })
	var all []json.RawMessage
	for _, name := range p.reactions {
		all = append(all, raw(`{"user_id":%q,"post_id":%q,"emoji_name":%q}`, Bot, p.ID, name))
	}
	return all
}
