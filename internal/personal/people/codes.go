package people

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A message has a code only if it is about as short as a forwarded invitation.
const maxCodeMessageBytes, maxCodesInMessage = 2000, 3

// codeShape takes the dashes and spaces that people and their keyboards make of a hyphen.
var codeShape = lazy.Regexp(`(?i)\b([a-z2-9]{4})[-–— ]?([a-z2-9]{4})[-–— ]?([a-z2-9]{4})\b`)

// newCode returns sixty random bits as people can type them, and their hash. It has a digit, which
// tells it from three short words.
func newCode() (code, hash string) {
	for !strings.ContainsAny(code, digits) {
		code = (shortcode.New() + shortcode.New())[:12]
	}
	return code[:4] + "-" + code[4:8] + "-" + code[8:], hashOf(code)
}

const digits = "23456789"

func hashOf(code string) string {
	sum := sha256.Sum256([]byte(strings.ToUpper(code)))
	return hex.EncodeToString(sum[:])
}

// findCode returns a code of Chela's that a text has, or "".
func findCode(db store.Reader, text string) (string, error) {
	if len(text) > maxCodeMessageBytes || !strings.ContainsAny(text, digits) {
		return "", nil
	}
	tried := 0
	for tried < maxCodesInMessage {
		at := codeShape().FindStringSubmatchIndex(text)
		if at == nil {
			break
		}
		code := text[at[2]:at[3]] + text[at[4]:at[5]] + text[at[6]:at[7]]
		// A short word before a code must not take its first two parts.
		if text = text[at[3]:]; !strings.ContainsAny(code, digits) {
			continue
		}
		tried++
		if _, err := db.Invitation(hashOf(code)); !errors.Is(err, store.ErrNotFound) {
			return code, err
		}
	}
	return "", nil
}

func cancelInvitations(tx *store.Tx, which func(store.Invitation) bool) (some bool, err error) {
	open, err := tx.OpenInvitations()
	for _, i := range open {
		if which(i) {
			some, i.Spent = true, true
			err = errors.Join(err, tx.PutInvitation(i))
		}
	}
	return some, err
}

// readCode takes a message that has the code of an invitation or of a link, so that no model sees one.
func (s *service) readCode(m chat.Message, req *turn.Request) (taken bool, err error) {
	code, err := findCode(s.env.DB.Reader, m.Text)
	if code == "" || err != nil {
		return false, err
	}
	if m.Group && req.Role == "" {
		return true, s.env.DB.Update(func(tx *store.Tx) error { return cancelPosted(tx, code) })
	}
	return true, s.answer(req, func(tx *store.Tx) (chat.Reply, error) {
		reply, err := s.redeem(tx, m, req, code)
		if refusal, ok := errors.AsType[turn.Notice](err); ok {
			return chat.Reply{Text: refusal.Explain()}, nil
		}
		return reply, err
	})
}

// cancelPosted ends a code that stands in a group in which Chela is not to answer, and tells its maker.
func cancelPosted(tx *store.Tx, code string) error {
	i, err := tx.Invitation(hashOf(code))
	if err != nil || i.Spent || !time.Now().Before(i.Expires) {
		return err
	}
	return spend(tx, i, "A code of yours was posted in a group, where everyone could have used it, so I have cancelled it. Make a new one, and send it in a direct chat.")
}

// writtenCode is a code as Chela writes it.
var writtenCode = lazy.Regexp(`\b[A-Z2-9]{4}-[A-Z2-9]{4}-[A-Z2-9]{4}\b`)

// maskQuoted takes the codes out of the message that someone replies to, which the model will read.
func maskQuoted(db store.Reader, q *chat.Quote) {
	if q == nil {
		return
	}
	q.Text = writtenCode().ReplaceAllStringFunc(q.Text, func(code string) string {
		if _, err := db.Invitation(hashOf(strings.ReplaceAll(code, "-", ""))); errors.Is(err, store.ErrNotFound) {
			return code
		}
		return secret.Mask
	})
}

// redeem writes nothing before it has checked all that could refuse the code.
func (s *service) redeem(tx *store.Tx, m chat.Message, req *turn.Request, code string) (chat.Reply, error) {
	i, err := tx.Invitation(hashOf(code))
	account := s.Routes.Account(m.Address)
	switch {
	case err != nil:
		return chat.Reply{}, err
	case i.Spent || !time.Now().Before(i.Expires):
		return chat.Reply{}, turn.Notice("That code has been used, or has expired. Ask for a new one where you got it.")
	case m.Group:
		i.Spent = true
		return chat.Reply{Text: "Everyone here could have used that code, so I have cancelled it. Make a new one, and send it in a direct chat."}, tx.PutInvitation(i)
	case !account.TakesDirect():
		return chat.Reply{}, turn.Notice("I take no direct messages on this service. Send that code on another.")
	case i.SameAs.Chat != "":
		return s.acceptLink(tx, m, req, i, code)
	}
	return s.acceptInvitation(tx, m, req, i)
}

func pairingOf(m chat.Message, role turn.Role) store.Pairing {
	return store.Pairing{
		Channel: m.Address.Channel, Account: m.Address.Account, Chat: m.Address.Chat, Sender: m.Sender.ID,
		Name: feature.PlainName(m.Sender.Name), Code: shortcode.New(), Role: role,
	}
}

// spend closes an invitation, and tells its maker.
func spend(tx *store.Tx, i store.Invitation, news string) error {
	i.Spent = true
	if err := tx.PutInvitation(i); err != nil || i.Tell.Chat == "" {
		return err
	}
	return tx.QueueDelivery("", i.Tell, chat.Reply{Text: news})
}
