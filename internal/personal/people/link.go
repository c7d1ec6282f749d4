package people

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	linkLife = 10 * time.Minute
	maxLinks = 10
)

// home returns the chat under whose user all of someone's chats are one person.
func (s *service) home(db store.Reader, by *turn.Authority) (chat.Address, error) {
	account := s.Routes.Account(by.Address)
	if account == nil {
		return chat.Address{}, turn.Notice("That joins two chat apps, so send it in one. To get into the first, send `/invite YOUR NAME owner` here.")
	}
	who, err := account.Identify(db, by.Sender.ID)
	return cmp.Or(who.SameAs, directChat(*by)), cmp.Or(err, inPrivate(by), s.inHousehold(db, by))
}

func linkedTo(db store.Reader, home chat.Address) ([]store.Pairing, error) {
	all, err := channel.Pairings(db, "")
	return slices.DeleteFunc(all, func(p store.Pairing) bool { return p.SameAs != home }), err
}

// linkCommand makes a code. A message that has a right one never comes here.
func (s *service) linkCommand(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args != "" {
		return "", turn.Notice("That is no code of mine. Send /link alone in the chat that you have used so far, and its code here.")
	}
	home, err := s.home(tx.Reader, &call.Authority)
	if err != nil {
		return "", err
	}
	if linked, err := linkedTo(tx.Reader, home); err != nil || len(linked) >= maxLinks {
		return "", cmp.Or(err, refuse("You have linked %d chats, which is the most. /unlink takes one away.", len(linked)))
	}
	code, hash := newCode()
	_, err = cancelInvitations(tx, func(i store.Invitation) bool { return i.SameAs == home })
	err = errors.Join(err, tx.PutInvitation(store.Invitation{Hash: hash, By: call.User(), Tell: call.Address, SameAs: home, Expires: time.Now().Add(linkLife)}))
	text := "Send me this code from your other chat app, within ten minutes: `" + code + "`\n\nGive it to nobody else. Whoever sends it is you to me, with all your notes and conversations."
	// A command's reply is kept for the list of activity, which must not hold the code.
	return "", errors.Join(err, tx.QueueDelivery(call.Run(), call.Address, chat.Reply{Text: text}))
}

func (s *service) acceptLink(tx *store.Tx, m chat.Message, req *turn.Request, i store.Invitation, code string) (chat.Reply, error) {
	role, err := s.checkLink(tx.Reader, m, req, i)
	if err != nil {
		return chat.Reply{}, err
	}
	name := s.env.NameOf(tx.Reader, i.By)
	command := "/link " + code + " yes"
	if req.Role != "" && (i.Warned != req.User() || !strings.EqualFold(strings.TrimSpace(m.Text), command)) {
		// Someone who is in already has something to lose, and may have been handed another's code.
		i.Warned = req.User()
		return chat.Reply{
			Text: fmt.Sprintf("That code makes this chat one of %s, who can then read all that is written here. Your reminders come along. "+
				"This chat's own notes, files and conversations are kept apart, and return after /unlink.\n\nOnly if you are %[1]s, send %s", name, markdown.Literal(command)),
			Buttons: []chat.Button{{Label: "I am " + name, Command: command}},
		}, tx.PutInvitation(i)
	}
	p := pairingOf(m, role)
	p.SameAs = i.SameAs
	news := fmt.Sprintf("%s is now you too. If it is not, send `/unlink %s` at once.", describeSender(m), m.Address.Channel)
	err = errors.Join(channel.Admit(tx, p, i.By), spend(tx, i, news), s.Jobs.HandOver(tx, req.User(), i.By), tx.ReviewAccess(i.By))
	return chat.Reply{Text: fmt.Sprintf("You are %s here too, with the same conversation, notes and reminders. If you are not %[1]s, send /unlink.", name)}, err
}

// checkLink returns the role that a link gives, or says why the sender cannot take it.
func (s *service) checkLink(db store.Reader, m chat.Message, req *turn.Request, i store.Invitation) (turn.Role, error) {
	home := s.Routes.Account(i.SameAs)
	if home == nil {
		return "", turn.Notice("That code no longer holds, since its chat app is switched off.")
	}
	person, err := home.Identify(db, i.SameAs.Chat)
	own, linksErr := linkedTo(db, directChat(req.Authority))
	fixed := s.Routes.Account(m.Address).FixedRole(m.Sender.ID)
	switch {
	case err != nil || linksErr != nil:
		return "", errors.Join(err, linksErr)
	case directChat(req.Authority) == i.SameAs || req.Sender.Person == i.By:
		return "", turn.Notice("This chat is yours already. Send that code from your other chat app.")
	case !person.Named || person.Person() != "":
		return "", turn.Notice("That code no longer holds. Send /link again where you got it.")
	case req.Sender.Person != "" || len(own) > 0:
		return "", turn.Notice("This chat is linked to another already. Send /link here for a code that the other chat can use, or /unlink first.")
	case req.Role == turn.Owner && person.Role != turn.Owner:
		return "", turn.Notice("You are an owner here, and would lose that. Send /link here, and its code in the other chat.")
	case fixed != "" && fixed != person.Role:
		return "", refuse("The config gives this chat the role %s, and you have the role %s in the other. An owner can make them the same.", fixed, person.Role)
	}
	return person.Role, nil
}

// unlinkCommand ends the link of the chat that it is sent in, or of the one that it names.
func (s *service) unlinkCommand(tx *store.Tx, call feature.Call) (string, error) {
	home, err := s.home(tx.Reader, &call.Authority)
	if err != nil {
		return "", err
	}
	linked, err := linkedTo(tx.Reader, home)
	if err != nil || len(linked) == 0 {
		return "", cmp.Or[error](err, turn.Notice("You have linked no other chat."))
	}
	wanted := cmp.Or(call.Args, call.Address.Channel+":"+call.Sender.ID)
	var all, ended []string
	for _, p := range linked {
		user := p.Channel + ":" + p.Sender
		if all = append(all, markdown.Literal(user)); wanted == user || strings.EqualFold(wanted, p.Channel) {
			ended, err = append(ended, markdown.Literal(user)), errors.Join(err, channel.Revoke(tx, p, call.User()))
		}
	}
	if len(ended) == 0 {
		return "", refuse("Add the chat to take away: %s.", strings.Join(all, " or "))
	}
	return strings.Join(ended, " and ") + " is no longer you. Unless the config lists it, it needs a new invitation. Reminders that were set there no longer run: /cron lists them.",
		errors.Join(err, tx.ReviewAccess(call.User()))
}
