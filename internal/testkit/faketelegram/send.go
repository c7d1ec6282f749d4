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

	"github.com/chela-agent/chela/internal/codec"
)

func (s *Server) sendMessage(w http.ResponseWriter, r *http.Request) {
	m := Message{Chat: number(r, "chat_id"), Raw: r.FormValue("text"), HTML: r.FormValue("parse_mode") == "HTML", Time: time.Now()}
	var err error
	if m.Text, err = Visible(m.Raw, m.HTML); err == nil {
		m.Buttons, err = buttons(r.FormValue("reply_markup"))
	}
	if err != nil {
		Fail(w, http.StatusBadRequest, "Bad Request: "+err.Error())
		return
	}
	var id int
	s.change(func() {
		s.sent = append(s.sent, m)
		id = len(s.sent)
	})
	succeed(w, fmt.Sprintf(`{"message_id":%d,"date":1,"chat":%s}`, id, chatJSON(m.Chat)))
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
		if byLabel[button.Text] = button.Data; button.Data == "" || len(button.Data) > 64 {
			return nil, errors.New("BUTTON_DATA_INVALID")
		}
	}
	return byLabel, err
}
