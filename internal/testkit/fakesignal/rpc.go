package fakesignal

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
)

type request struct {
	Version string `json:"jsonrpc"`
	ID      json.RawMessage
	Method  string
	Params  json.RawMessage
}

// params are the options of signal-cli's commands that the fake knows. It refuses others, which
// the real one would ignore.
type params struct {
	Account, GroupID, Message, QuoteAuthor, TargetAuthor, Emoji, ID string
	Recipient, TextStyle, Attachments                               []string
	QuoteTimestamp, EditTimestamp, TargetTimestamp                  int64
	VoiceNote, Remove                                               bool
}

func failure(code int, text string) string {
	return fmt.Sprintf(`"error":{"code":%d,"message":%q,"data":null}`, code, text)
}

func (s *Server) serveCall(w http.ResponseWriter, r *http.Request) {
	var call request
	var p params
	answer := failure(-32600, "invalid request")
	if json.NewDecoder(r.Body).Decode(&call) == nil && call.Version == "2.0" {
		strict := json.NewDecoder(bytes.NewReader(call.Params))
		strict.DisallowUnknownFields()
		if strict.Decode(&p) == nil {
			answer = s.run(call.Method, p)
		}
	}
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0",%s,"id":%s}`, answer, cmp.Or(string(call.ID), "null"))
}

func uuidOf(who string) string {
	return map[string]string{Bot: BotUUID, BotUUID: BotUUID, Person: PersonUUID, PersonUUID: PersonUUID}[who]
}

func (s *Server) run(method string, p params) string {
	defer s.lock()()
	switch {
	case cmp.Or(p.Account, Bot) != Bot:
		return failure(-32602, "Specified account does not exist")
	case method == "listGroups":
		return fmt.Sprintf(`"result":[{"id":%q,"name":"Family"}]`, Group)
	case method == "getUserStatus":
		var found []string
		for _, number := range p.Recipient {
			uuid := strings.Replace(encode(uuidOf(number)), `""`, "null", 1)
			found = append(found, fmt.Sprintf(`{"recipient":%q,"number":%[1]q,"uuid":%s,"isRegistered":%t}`, number, uuid, uuid != "null"))
		}
		return `"result":[` + strings.Join(found, ",") + `]`
	case method == "getAttachment" && s.files[p.ID] == nil:
		return failure(-1, "Could not find attachment with ID: "+p.ID)
	case method == "getAttachment":
		return `"result":{"data":` + encode(s.files[p.ID]) + `}`
	case !slices.Contains([]string{"send", "sendTyping", "sendReaction", "remoteDelete"}, method):
		return failure(-32601, "Method not implemented")
	}
	place := p.GroupID
	if len(p.Recipient) == 1 && place == "" {
		place = map[string]string{PersonUUID: Person, BotUUID: Bot}[uuidOf(p.Recipient[0])]
	}
	if !slices.Contains([]string{Person, Bot, Group}, place) {
		return failure(-1, "The user is not registered.")
	}
	target := func(author string, timestamp int64) *message {
		return s.find(func(m *message) bool {
			return m.chat == place && m.author == uuidOf(author) && m.timestamp == timestamp
		})
	}
	switch {
	case method == "send" && s.failure != "":
		defer func() { s.failure = "" }()
		return s.failure
	case method == "send":
		m, problem := compose(p)
		if problem != "" {
			return failure(-1, problem)
		}
		m.timestamp, m.chat, m.seen.Quote = s.now(), place, target(p.QuoteAuthor, p.QuoteTimestamp).seen.Text
		if p.EditTimestamp != 0 {
			target(Bot, p.EditTimestamp).seen = m.seen
		} else {
			s.messages = append(s.messages, m)
		}
	case method == "remoteDelete":
		gone := target(Bot, p.TargetTimestamp)
		s.messages = slices.DeleteFunc(s.messages, func(m *message) bool { return m == gone })
	case method == "sendReaction" && p.Remove:
		target(p.TargetAuthor, p.TargetTimestamp).reaction = ""
	case method == "sendReaction":
		target(p.TargetAuthor, p.TargetTimestamp).reaction = p.Emoji
	}
	return fmt.Sprintf(`"result":{"results":[{"type":"SUCCESS"}],"timestamp":%d}`, s.last)
}

func compose(p params) (m *message, problem string) {
	m = &message{author: BotUUID, seen: channeltest.Seen{Text: p.Message}, styles: p.TextStyle}
	switch {
	case p.Message == "" && len(p.Attachments) == 0:
		return nil, "Sending empty message is not allowed, either a message, attachment or sticker must be given."
	case p.QuoteTimestamp != 0 && uuidOf(p.QuoteAuthor) == "":
		return nil, "The quoted user is not registered."
	}
	for _, style := range p.TextStyle {
		var start, length int
		var name string
		_, err := fmt.Sscanf(style, "%d:%d:%s", &start, &length, &name)
		if err != nil || length == 0 || start+length > markdown.UTF16(p.Message) || !slices.Contains([]string{"BOLD", "ITALIC", "STRIKETHROUGH", "MONOSPACE"}, name) {
			return nil, "Invalid style: " + style
		}
	}
	for _, uri := range p.Attachments {
		parts := regexp.MustCompile(`^data:([^;,]+/[^;,]+)(?:;filename=([^;,=]+))?;base64,(.+)$`).FindStringSubmatch(uri)
		if parts == nil {
			return nil, "The attachment would be read as a path."
		}
		m.seen.File = &chat.File{MIME: parts[1]}
		m.seen.File.Name, _ = url.QueryUnescape(parts[2])
		m.seen.File.Data, _ = base64.StdEncoding.DecodeString(parts[3])
		if p.VoiceNote {
			// Signal is not told how long it plays.
			m.seen.File.VoiceMs = 3000
		}
	}
	return m, ""
}
