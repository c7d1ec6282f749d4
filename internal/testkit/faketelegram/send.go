package faketelegram

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/codec"
)

// read returns the message that a request describes.
func read(r *http.Request) (m Message, err error) {
	m = Message{Chat: number(r, "chat_id"), Topic: number(r, "message_thread_id"), Raw: r.FormValue("text"), HTML: r.FormValue("parse_mode") == "HTML", Time: time.Now()}
	if m.Text, err = Visible(m.Raw, m.HTML); err == nil {
		m.Buttons, err = buttons(r.FormValue("reply_markup"))
	}
	if given := r.FormValue("reply_parameters"); given != "" && err == nil {
		var quote struct {
			Message    int64 `json:"message_id"`
			EvenIfGone bool  `json:"allow_sending_without_reply"`
		}
		if err = codec.Unmarshal([]byte(given), &quote); !quote.EvenIfGone {
			err = errors.New("message to be replied not found") // Any message may have been deleted.
		}
		m.ReplyTo = quote.Message
	}
	return m, err
}

func (s *Server) post(w http.ResponseWriter, m Message, err error) {
	if m.Topic == 1 {
		err = errors.New("message thread not found")
	}
	if err != nil {
		Fail(w, http.StatusBadRequest, "Bad Request: "+err.Error())
		return
	}
	s.change(func() {
		s.lastSent++
		m.ID = firstSent + s.lastSent
		s.sent = append(s.sent, m)
	})
	succeed(w, fmt.Sprintf(`{"message_id":%d,"date":1,"chat":%s}`, m.ID, chatJSON(m.Chat)))
}

// revise edits or deletes the message that a request names.
func (s *Server) revise(w http.ResponseWriter, r *http.Request, verb string) {
	var err error
	s.change(func() {
		i := slices.IndexFunc(s.sent, func(m Message) bool { return m.ID == number(r, "message_id") && m.Chat == number(r, "chat_id") })
		var m Message
		if chat, said := s.direct[number(r, "message_id")]; said && verb == "delete" && chat == number(r, "chat_id") {
			delete(s.direct, number(r, "message_id"))
		} else if i < 0 {
			err = fmt.Errorf("message to %s not found", verb)
		} else if verb == "delete" {
			s.sent = slices.Delete(s.sent, i, i+1)
		} else if m, err = read(r); err == nil && m.Raw == s.sent[i].Raw {
			err = errors.New("message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message")
		} else if err == nil {
			m.ID, m.Topic, m.ReplyTo, m.Drafts = s.sent[i].ID, s.sent[i].Topic, s.sent[i].ReplyTo, slices.Concat(s.sent[i].Drafts, []string{s.sent[i].Text})
			s.sent[i] = m
		}
	})
	if err != nil {
		Fail(w, http.StatusBadRequest, "Bad Request: "+err.Error())
		return
	}
	succeed(w, "true")
}

// Visible returns what a reader sees of a message, or why Telegram would refuse it.
func Visible(text string, html bool) (_ string, err error) {
	if !utf8.ValidString(text) {
		return "", errors.New("text must be encoded in UTF-8")
	}
	if html {
		if text, err = parseHTML(text); err != nil {
			return "", fmt.Errorf("can't parse entities: %w", err)
		}
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("message text is empty")
	}
	if len(utf16.Encode([]rune(text))) > 4096 {
		return "", errors.New("message is too long")
	}
	return text, nil
}

var allowedTags = []string{"message", "b", "i", "u", "s", "a", "code", "pre", "blockquote", "tg-spoiler"}

func parseHTML(markup string) (string, error) {
	var text strings.Builder
	var open []string
	for tokens := xml.NewDecoder(strings.NewReader("<message>" + markup + "</message>")); ; {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		switch t := token.(type) {
		case xml.CharData:
			text.Write(t)
		case xml.StartElement:
			if !slices.Contains(allowedTags, t.Name.Local) || slices.Contains(open, t.Name.Local) {
				return "", fmt.Errorf("unsupported start tag %q", t.Name.Local)
			}
			open = append(open, t.Name.Local)
		case xml.EndElement:
			open = open[:len(open)-1]
		default:
			return "", errors.New("unsupported start tag")
		}
	}
}

func buttons(markup string) (map[string]string, error) {
	if markup == "" {
		return nil, nil
	}
	var keyboard struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	err := codec.Unmarshal([]byte(markup), &keyboard)
	byLabel := map[string]string{}
	for _, button := range slices.Concat(keyboard.Rows...) {
		byLabel[button.Text] = button.Data
		if button.Data == "" || len(button.Data) > 64 {
			return nil, errors.New("BUTTON_DATA_INVALID")
		}
	}
	return byLabel, err
}
