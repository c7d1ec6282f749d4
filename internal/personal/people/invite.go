package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// An invitation to be an owner gives the shell, so it lasts less long.
	invitationLife, ownersInvitationLife = 7 * 24 * time.Hour, time.Hour
	maxOpenInvitations                   = 50
	expiryLayout                         = "Mon 2 Jan 15:04 MST"
	// linkWait bounds the wait for a service to name its bot.
	linkWait = 5 * time.Second
)

func (s *service) inviteCommand(ctx context.Context, args string) (string, error) {
	if args == "" {
		return "", turn.Notice("Add their name, as in `/invite Grandma`. They become a member, unless a role follows, as in `/invite Dad owner`.")
	}
	name, role := args, turn.Member
	if i := strings.LastIndex(args, " "); i > 0 && s.Roles.Check(turn.Role(strings.ToLower(args[i+1:]))) == nil {
		name, role = strings.TrimSuffix(args[:i], " as"), turn.Role(strings.ToLower(args[i+1:]))
	}
	t := turn.From(ctx)
	message, err := s.invite(ctx, t, name, role, t.Delivers())
	if t.Delivers() {
		// A command's reply is kept for the list of activity, which must not hold the code.
		return "", err
	}
	return message, err
}

// checkInvitation returns the name of an invitation that someone may make.
func (s *service) checkInvitation(db store.Reader, by *turn.Authority, text string, role turn.Role) (string, error) {
	name, err := tidyName(text)
	switch {
	case by.Role != turn.Owner:
		return "", turn.Notice("Only an owner can invite someone.")
	case len(s.Routes.Accounts) == 0:
		return "", turn.Notice("No chat app is connected, so nobody could come. `chela channels add` connects one.")
	case err != nil:
		return "", err
	}
	return name, cmp.Or(inPrivate(by), s.Roles.Check(role), s.checkFree(db, name, ""))
}

// invite stores an invitation in the place of any with its name, and returns the text to pass on.
// With send, that goes to the turn's chat as a message of its own.
func (s *service) invite(ctx context.Context, t *turn.Turn, text string, role turn.Role, send bool) (string, error) {
	name, err := s.checkInvitation(s.env.DB.Reader, &t.Authority, text, role)
	if err != nil {
		return "", err
	}
	code, hash := newCode()
	i := store.Invitation{Hash: hash, By: t.User(), Name: name, Role: role, Expires: time.Now().Add(invitationLife)}
	if role == turn.Owner {
		i.Expires = time.Now().Add(ownersInvitationLife)
	}
	if t.HasOwnChat() {
		i.Tell = t.InOwnChat().Address
	}
	message := fmt.Sprintf("An invitation for %s, as %s, to the assistant of %s.\n\n%s\n\nIt works once, until %s. Forward it to %[1]s alone.",
		name, role, s.env.NameOf(s.env.DB.Reader, t.User()), s.waysIn(ctx, code), i.Expires.In(s.env.ZoneOf(s.env.DB.Reader, t.User())).Format(expiryLayout))
	keep := func(tx *store.Tx) error {
		_, err := cancelInvitations(tx, func(old store.Invitation) bool { return strings.EqualFold(old.Name, name) })
		open, listErr := tx.OpenInvitations()
		if len(open) >= maxOpenInvitations {
			return refuse("%d invitations are open, which is the most. `/people remove NAME` cancels one.", len(open))
		}
		if send {
			err = errors.Join(err, tx.QueueDelivery("", t.Address, chat.Reply{Text: message}))
		}
		return errors.Join(err, listErr, tx.PutInvitation(i), tx.Audit(store.AuditRecord{Kind: "person.invited", Who: t.User(), What: fmt.Sprintf("%s, as %s", name, role)}))
	}
	if t.Claim.Run == "" { // A method has no turn that runs.
		return message, s.env.DB.Update(keep)
	}
	return message, s.env.DB.Advance(t.Claim, keep)
}

// waysIn says how a code reaches Chela.
func (s *service) waysIn(ctx context.Context, code string) string {
	ctx, cancel := context.WithTimeout(ctx, linkWait)
	defer cancel()
	var lines []string
	for _, account := range s.Routes.Accounts {
		if inviter, ok := chat.As[chat.Inviter](account.Channel); ok && account.TakesDirect() {
			// The code works without the link.
			if link, err := inviter.InviteLink(ctx, code); err == nil {
				lines = append(lines, fmt.Sprintf("Open <%s> and press Start.", link))
			}
		}
	}
	if len(lines) == 0 {
		return "Send the bot this code in a direct chat: `" + code + "`"
	}
	return strings.Join(lines, "\n") + "\nOr send the bot this code in a direct chat: `" + code + "`"
}

func (s *service) acceptInvitation(tx *store.Tx, m chat.Message, req *turn.Request, i store.Invitation) (chat.Reply, error) {
	who, err := s.Routes.Account(m.Address).Identify(tx.Reader, m.Sender.ID)
	switch {
	case err != nil:
		return chat.Reply{}, err
	case who.Named:
		return chat.Reply{}, refuse("You are in already. That invitation is for %s, and still works.", i.Name)
	case !s.Routes.IsOwner(tx.Reader, i.By) || s.Roles.Check(i.Role) != nil:
		return chat.Reply{}, turn.Notice("That invitation no longer holds. Ask for a new one.")
	}
	user := req.User()
	news := fmt.Sprintf("%s has joined as %s, from %s. If that is someone else, send `/people remove %[1]s`.", i.Name, i.Role, describeSender(m))
	err = errors.Join(
		channel.Admit(tx, pairingOf(m, i.Role), i.By), spend(tx, i, news), tx.ReviewAccess(i.By), s.noteAsked(tx, user),
		s.change(tx, user, func(p *store.Profile) { p.Name, p.Chat = i.Name, directChat(req.Authority) }),
	)
	welcome := chat.Reply{Text: fmt.Sprintf("Welcome, %s. %s has let you in. Write to me as you would to a person.\n\nWhich time zone are you in? %s Until then I go by %s.",
		i.Name, capitalized(s.env.NameOf(tx.Reader, i.By)), howToSetZone, zoneAndTime(s.env.Zone))}
	if name := zones.Name(s.env.Zone); strings.Contains(name, "/") {
		welcome.Buttons = []chat.Button{{Label: name + " is right", Command: "/timezone " + name}}
	}
	return welcome, err
}

func describeSender(m chat.Message) string {
	return markdown.Literal(chat.Join(", ", feature.PlainName(m.Sender.Name), m.Address.Channel+":"+m.Sender.ID))
}

// capitalized begins a sentence with a name, of which only "the owner" needs that.
func capitalized(name string) string { return strings.Replace(name, "the owner", "The owner", 1) }
