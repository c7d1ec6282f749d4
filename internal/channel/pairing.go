package channel

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	codeTTL = time.Hour
	// maxPending and one code a sender keep strangers from filling the list, or
	// from making the bot talk.
	maxPending = 3
)

// OfferPairing sends a stranger a code, unless they have one or too many wait.
func OfferPairing(tx *store.Tx, m chat.Message) error {
	if err := tx.ExpirePairings(time.Now().Add(-codeTTL)); err != nil {
		return err
	}
	all, err := Pairings(tx.Reader, m.Address.Channel)
	if err != nil {
		return err
	}
	pending := 0
	for _, p := range all {
		if p.Account != m.Address.Account {
			continue
		}
		if p.Role == "" {
			pending++
		}
		if p.Sender == m.Sender.ID || pending == maxPending {
			return nil
		}
	}
	p := store.Pairing{
		Channel: m.Address.Channel, Account: m.Address.Account, Chat: m.Address.Chat,
		Sender: m.Sender.ID, Name: textfile.Excerpt(m.Sender.Name, 64), Code: shortcode.New(),
	}
	if err := errors.Join(tx.PutPairing(p), audit(tx, "pairing.requested", p.Channel+":"+p.Sender, p)); err != nil {
		return err
	}
	return tx.QueueDelivery("", m.Address, chat.Reply{Text: fmt.Sprintf(
		"I do not know you yet. Your pairing code is `%s`, good for one hour. My owner can let you in with:\n\n```\nchela pairing approve %s %[1]s\n```\nIf you are the owner, add `--role owner`.",
		p.Code, p.Channel)})
}

// Revoke shuts a paired sender out again, with the chats that they have linked to this one.
func Revoke(tx *store.Tx, p store.Pairing, who string) error {
	all, err := Pairings(tx.Reader, "")
	for _, other := range all {
		if other.Code == p.Code || other.SameAs == (chat.Address{Channel: p.Channel, Account: p.Account, Chat: p.Sender}) {
			err = errors.Join(err, tx.DeletePairing(other), audit(tx, "pairing.revoked", who, other))
		}
	}
	return err
}

func audit(tx *store.Tx, kind, who string, p store.Pairing) error {
	return tx.Audit(store.AuditRecord{Kind: kind, Who: who, What: strings.TrimSpace(fmt.Sprintf("%s:%s %q %s", p.Channel, p.Sender, p.Name, p.Role))})
}

// Pairings lists the approved and the waiting senders of a service, or of all.
func Pairings(db store.Reader, service string) (matching []store.Pairing, err error) {
	all, err := db.Pairings(time.Now().Add(-codeTTL))
	for _, p := range all {
		if service == "" || strings.EqualFold(p.Channel, service) {
			matching = append(matching, p)
		}
	}
	return matching, err
}

// FindPairing returns the pairing with a code, or of an approved sender's id.
func FindPairing(db store.Reader, service, code string) (store.Pairing, error) {
	all, err := Pairings(db, service)
	if err != nil {
		return store.Pairing{}, err
	}
	for _, p := range all {
		if strings.EqualFold(p.Code, strings.TrimSpace(code)) || p.Role != "" && p.Sender == code {
			return p, nil
		}
	}
	return store.Pairing{}, turn.Notice(fmt.Sprintf(
		"%q is neither paired nor waiting. A code lasts one hour: see `chela pairing list`, or have the sender write again.", code))
}

// Admit lets a sender in as the pairing says.
func Admit(tx *store.Tx, p store.Pairing, who string) error {
	return errors.Join(tx.PutPairing(p), audit(tx, "pairing.approved", who, p))
}

// Approve lets a sender in as a person of their own with the pairing's role, and tells them.
func Approve(tx *store.Tx, p store.Pairing, who string) error {
	p.SameAs = chat.Address{}
	if err := Admit(tx, p, who); err != nil {
		return err
	}
	return tx.QueueDelivery("", chat.Address{Channel: p.Channel, Account: p.Account, Chat: p.Chat},
		chat.Reply{Text: fmt.Sprintf("You are in, as %s. What can I do for you?", p.Role)})
}
