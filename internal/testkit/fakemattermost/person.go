package fakemattermost

import (
	"bytes"
	"encoding/json"
	stdhtml "html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
)

func (s *Server) posted(text string) *post {
	return s.find(func(p *post) bool { return p.User == Person && p.Message == text })
}

// Post makes a post of the person's. A bot's is that of a webhook which the person has made.
func (s *Server) Post(p channeltest.Post) {
	defer s.lock()()
	made := &post{Channel: Direct, User: Person, Message: p.Text}
	if p.Edit != "" {
		made = s.posted(p.Edit)
		made.Message, made.Edited = p.Text, s.now()
		s.broadcast("post_edited", made)
		return
	}
	if p.Group {
		made.Channel = Channel
	}
	if p.Thread {
		made.Root = Thread
	} else if p.Quote != "" {
		made.Root = s.posted(p.Quote).ID
	}
	if p.Mention {
		made.Message = "@chela " + p.Text
	}
	if p.Bot {
		made.Props = raw(`{"from_webhook":"true","override_username":"hook"}`)
	}
	if p.File != nil {
		id := s.newID()
		s.files[id], made.FileIDs = p.File, []string{id}
		made.Metadata = raw(`{"files":[{"id":%q,"name":%q,"mime_type":%q,"size":%d}]}`, id, p.File.Name, p.File.MIME, len(p.File.Data))
	}
	s.add(made)
}

// Push makes a post that is given as JSON. It is the person's direct one unless it says otherwise.
func (s *Server) Push(text string) error {
	defer s.lock()()
	made := &post{Channel: Direct, User: Person}
	err := json.Unmarshal([]byte(text), made)
	s.add(made)
	return err
}

// shown returns what a reader sees of Markdown. Mattermost shows HTML as text.
func shown(markup string) string {
	const angle = "\uFF1C"
	source := []byte(strings.ReplaceAll(markup, "<", angle))
	var page bytes.Buffer
	document := parser.New(parser.WithExtensions(extension.NewStrikethroughParser(), extension.NewTableParser())).Parse(source)
	_ = html.New(html.WithExtensions(extension.NewStrikethroughHTMLRenderer(), extension.NewTableHTMLRenderer())).Render(&page, source, document)
	text := stdhtml.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page.String(), ""))
	return strings.NewReplacer(angle, "<", "\u200b", "").Replace(strings.TrimSpace(text))
}

// Seen returns the bot's posts in a place. A direct chat shows its threads in line.
func (s *Server) Seen(at chat.Address) (seen []channeltest.Seen) {
	defer s.lock()()
	for _, p := range s.posts {
		if p.User != Bot || (p.Channel != Direct || at.Chat != Person) && (p.Channel != at.Chat || p.Root != at.Thread) {
			continue
		}
		m := channeltest.Seen{Text: shown(p.Message), Buttons: map[string]string{}}
		if root := s.byID(p.Root); root != nil {
			m.Quote = root.Message
		}
		for _, a := range p.actions {
			m.Buttons[a.Name] = p.ID + "/" + a.ID
		}
		for _, id := range p.FileIDs {
			m.File = s.files[id]
		}
		seen = append(seen, m)
	}
	return seen
}

// Press has the server call the address of a button, as the person presses it.
func (s *Server) Press(m channeltest.Seen, label string) {
	unlock := s.lock()
	id, button, _ := strings.Cut(m.Buttons[label], "/")
	p := s.byID(id)
	a := p.actions[slices.IndexFunc(p.actions, func(a action) bool { return a.ID == button })]
	body := raw(`{"user_id":%q,"channel_id":%q,"post_id":%q,"trigger_id":%q,"type":"","context":%s}`, Person, p.Channel, p.ID, s.newID(), a.Integration.Context)
	unlock()
	request, _ := http.NewRequest(http.MethodPost, a.Integration.URL, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	s.Call(request)
}

// Reactions returns the bot's emojis on the person's post with a text.
func (s *Server) Reactions(text string) (symbols []string) {
	defer s.lock()()
	for _, name := range s.posted(text).reactions {
		symbols = append(symbols, emojis()[name])
	}
	return symbols
}

// Throttle has the server answer the next post with a request to pause.
func (s *Server) Throttle(pause time.Duration) {
	defer s.lock()()
	s.throttle = pause
}
