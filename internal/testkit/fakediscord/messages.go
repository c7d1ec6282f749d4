package fakediscord

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
)

// The kinds of interaction.
const slashCommand, buttonPress = 2, 3

type outgoing struct {
	Content   string
	Nonce     string
	Flags     int
	Enforce   bool                      `json:"enforce_nonce"`
	Mentions  *struct{ Parse []string } `json:"allowed_mentions"`
	Reference struct {
		ID string `json:"message_id"`
	} `json:"message_reference"`

	Attachments []struct {
		Seconds  float64 `json:"duration_secs"`
		Waveform []byte
	}
	Components []struct {
		Components []struct {
			Label string
			ID    string `json:"custom_id"`
			Style int
		}
	}
}

const isVoiceMessage = 1 << 13

// read refuses, beyond what Discord does, a message that is allowed to ping.
func read(r *http.Request) (m *message, o outgoing, refused any) {
	m = &message{Channel: r.PathValue("channel"), Author: user{Bot, "fake_bot", true}, Time: time.Now(), buttons: map[string]string{}}
	var body io.Reader = r.Body
	if file, header, err := r.FormFile("files[0]"); err == nil {
		data, _ := io.ReadAll(file)
		m.file, body = (&chat.File{Name: header.Filename, Data: data}), strings.NewReader(r.FormValue("payload_json"))
		if len(data) > 10<<20 {
			return nil, o, refusal{http.StatusRequestEntityTooLarge, 40005, "Request entity too large"}
		}
	}
	switch err := json.NewDecoder(body).Decode(&o); {
	case err != nil, len(o.Nonce) > 25, len(o.Components) > 5, len(utf16.Encode([]rune(o.Content))) > 2000:
		return nil, o, invalid("too long")
	case strings.TrimSpace(o.Content) == "" && m.file == nil:
		return nil, o, refusal{http.StatusBadRequest, 50006, "Cannot send an empty message"}
	case o.Flags&isVoiceMessage != 0 && (m.file == nil || o.Content != "" || len(o.Attachments) != 1 || o.Attachments[0].Seconds == 0 || len(o.Attachments[0].Waveform) == 0):
		return nil, o, refusal{http.StatusBadRequest, 50161, "Voice messages must have supporting metadata"}
	case o.Flags&isVoiceMessage != 0 && o.Mentions != nil:
		m.file.VoiceMs = int(o.Attachments[0].Seconds * 1000)
	case o.Mentions == nil || o.Mentions.Parse == nil || len(o.Mentions.Parse) > 0:
		return nil, o, invalid("this message may ping")
	}
	for _, row := range o.Components {
		for _, b := range row.Components {
			m.buttons[b.Label] = b.ID
			if len(row.Components) > 5 || len([]rune(b.Label)) > 80 || b.ID == "" || len(b.ID) > 100 || b.Style == 0 {
				return nil, o, invalid("components")
			}
		}
	}
	m.Content, m.nonce = o.Content, o.Nonce
	return m, o, nil
}

func (s *Server) create(r *http.Request) any {
	m, o, refused := read(r)
	if refused != nil {
		return refused
	}
	if first := s.find(func(old *message) bool { return old.nonce == o.Nonce && time.Since(old.Time) < 2*time.Minute }); o.Enforce && first != nil {
		return first
	}
	m.ID, m.RepliesTo = s.newID(), s.find(func(old *message) bool { return old.ID == o.Reference.ID && old.Channel == m.Channel })
	s.messages = append(s.messages, m)
	s.dispatch("MESSAGE_CREATE", m)
	return m
}

func (s *Server) change(r *http.Request) any {
	old := s.find(func(m *message) bool { return m.ID == r.PathValue("id") && m.Channel == r.PathValue("channel") })
	if old == nil {
		return refusal{http.StatusNotFound, 10008, "Unknown Message"}
	}
	if r.Method == http.MethodDelete {
		s.messages = slices.DeleteFunc(s.messages, func(m *message) bool { return m == old })
		return nil
	}
	m, o, refused := read(r)
	if refused != nil {
		return refused
	}
	old.Content, old.Edited = m.Content, &m.Time
	if o.Components != nil {
		old.buttons = m.buttons
	}
	s.dispatch("MESSAGE_UPDATE", old)
	return old
}

func (s *Server) react(r *http.Request) any {
	m := s.find(func(m *message) bool { return m.ID == r.PathValue("id") && m.Channel == r.PathValue("channel") })
	if m == nil {
		return refusal{http.StatusNotFound, 10008, "Unknown Message"}
	}
	emoji := r.PathValue("emoji")
	if m.reactions = slices.DeleteFunc(m.reactions, func(old string) bool { return old == emoji }); r.Method == http.MethodPut {
		m.reactions = append(m.reactions, emoji)
	}
	return nil
}

// Reactions returns the bot's emojis on the message with a text.
func (s *Server) Reactions(text string) []string {
	defer s.lock()()
	return slices.Clone(s.find(func(m *message) bool { return m.Content == text }).reactions)
}

// Post sends a message as the person. Each has a component that is newer than discordgo.
func (s *Server) Post(p channeltest.Post) {
	defer s.lock()()
	m := &message{ID: s.newID(), Channel: Direct, Author: user{Person, "person", false}, Content: p.Text, Time: time.Now(), file: p.File, Components: raw(`[{"type":17}]`)}
	if p.Edit != "" {
		old := s.find(func(m *message) bool { return m.Content == p.Edit })
		old.Content, old.Edited = p.Text, new(m.Time.Add(time.Millisecond))
		s.dispatch("MESSAGE_UPDATE", old)
		return
	}
	if p.Thread {
		m.Channel = Thread
	} else if p.Group {
		m.Channel = Channel
	}
	if p.Bot {
		m.Author = user{"201", "other_bot", true}
	}
	if p.Mention {
		m.Content, m.Mentions = "<@"+Bot+"> "+p.Text, []user{{Bot, "fake_bot", true}}
	}
	if strings.Contains(p.Text, "<@&"+BotRole+">") {
		m.Roles = []string{BotRole}
	}
	if p.Quote != "" {
		m.Type, m.RepliesTo = 19, s.find(func(m *message) bool { return m.Content == p.Quote })
	}
	if f := p.File; f != nil {
		m.Attachments = []attachment{{f.Name, f.MIME, len(f.Data), "http://" + s.host + "/attachments/" + m.ID}}
	}
	s.messages = append(s.messages, m)
	s.dispatch("MESSAGE_CREATE", m)
}

// Forward passes on someone else's text in the direct chat.
func (s *Server) Forward(text string) {
	defer s.lock()()
	m := &message{ID: s.newID(), Channel: Direct, Author: user{Person, "person", false}, Time: time.Now(), Forwards: raw(`[{"message":{"content":%q}}]`, text)}
	s.messages = append(s.messages, m)
	s.dispatch("MESSAGE_CREATE", m)
}

// Push sends a direct message of the person's with the given JSON members.
func (s *Server) Push(members string) {
	defer s.lock()()
	s.dispatch("MESSAGE_CREATE", raw(`{"id":%q,"channel_id":%q,"author":{"id":%q,"username":"person"},"timestamp":%q,%s}`, s.newID(), Direct, Person, time.Now().Format(time.RFC3339), members))
}

func (s *Server) interact(kind int, data json.RawMessage) {
	if s.awaiting == nil {
		s.awaiting = map[string]int{}
	}
	id := s.newID()
	s.awaiting[id] = kind
	s.dispatch("INTERACTION_CREATE", raw(`{"id":%q,"token":"secret","type":%d,"channel_id":%q,"user":{"id":%q,"username":"person"},"data":%s}`, id, kind, Direct, Person, data))
}

// Press presses a button in the direct chat.
func (s *Server) Press(m channeltest.Seen, label string) {
	defer s.lock()()
	s.interact(buttonPress, raw(`{"component_type":2,"custom_id":%q}`, m.Buttons[label]))
}

// Command picks a slash command in the direct chat. One that is not in the menu does nothing.
func (s *Server) Command(name, text string) {
	defer s.lock()()
	if slices.Contains(s.commands, name) {
		s.interact(slashCommand, raw(`{"name":%q,"options":[{"type":3,"name":"text","value":%q}]}`, name, text))
	}
}

// Unanswered counts the interactions that Discord would show as failed.
func (s *Server) Unanswered() int {
	defer s.lock()()
	return len(s.awaiting)
}

// Throttle answers the next request about messages with 429.
func (s *Server) Throttle(pause time.Duration) {
	defer s.lock()()
	s.throttle = pause
}

// Seen returns the bot's messages in a place.
func (s *Server) Seen(at chat.Address) (seen []channeltest.Seen) {
	defer s.lock()()
	channel := cmp.Or(at.Thread, at.Chat)
	for _, m := range s.messages {
		if m.Author.ID == Bot && (m.Channel == channel || m.Channel == Direct && channel == Person) {
			seen = append(seen, channeltest.Seen{Text: shown(m.Content), Buttons: m.buttons, File: m.file})
			if m.RepliesTo != nil {
				seen[len(seen)-1].Quote = m.RepliesTo.Content
			}
		}
	}
	return seen
}

// shown drops markup as Discord's clients do. Each alternative captures what stays.
// A list's numbers are counted anew, and :ab: stands for the names of all emoji.
func shown(content string) string {
	markup := regexp.MustCompile("(?s)\\\\([^\\w\\s]|_)|```[\\w+#-]*\n(.*?)\n```|`` (.*?) ``|`([^`]+)`|\\[([^\\]]*)\\]\\(<[^>]*>\\)|(https?://[^\\s<*~]+)|(?m:^> |^\\d+\\. )|:ab:|<[@#][!&]?\\d+>|[*_]|~~|\\|\\|")
	return markup.ReplaceAllString(content, "$1$2$3$4$5$6")
}
