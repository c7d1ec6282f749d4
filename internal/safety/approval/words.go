package approval

import (
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// readingTime is how old a question must be when a plain word is written, so that a yes which was
// meant for something earlier does not allow it.
const readingTime = 2 * time.Second

// plainAnswers has the command that each word stands for.
var plainAnswers = map[string]string{
	"yes": "/approve", "yes please": "/approve", "allow": "/approve", "ja": "/approve", "oui": "/approve", "sí": "/approve", "sim": "/approve", "да": "/approve",
	"no": "/deny", "no thanks": "/deny", "deny": "/deny", "nein": "/deny", "non": "/deny", "não": "/deny", "нет": "/deny",
}

// readWord makes an answer out of a bare yes or no, if one question waits for its writer, and that
// is about their own request in this chat.
func (d *Desk) readWord(m chat.Message, req *turn.Request) (taken bool, err error) {
	command := plainAnswers[strings.ToLower(strings.Trim(m.Text, " \n.!"))]
	if command == "" || req.Role == "" || m.Group || m.Forwarded || m.Edited || m.Bot || m.Quote != nil || len(m.Attachments) > 0 {
		return false, nil
	}
	pending, err := Answerer{req.User(), req.Role == turn.Owner}.pending(d.DB.Reader)
	written := m.Time
	if written.IsZero() {
		written = time.Now()
	}
	if len(pending) != 1 {
		return false, err
	}
	if a := pending[0]; a.Session == req.Session && a.User == req.User() && written.Sub(a.Expires.Add(-d.Timeout)) >= readingTime {
		req.Text = command + " " + a.ID
	}
	return false, err
}
