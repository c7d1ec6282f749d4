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
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errUsage = turn.Notice("Write /people to list them. An owner can also write `/people rename Old name = New name`, `/people role NAME ROLE` and `/people remove NAME`.")

// maxListed is how many people a list shows.
const maxListed = 200

func (s *service) peopleCommand(tx *store.Tx, call feature.Call) (string, error) {
	by := &call.Authority
	verb, rest, _ := strings.Cut(call.Args, " ")
	rest = strings.TrimSpace(rest)
	switch strings.ToLower(verb) {
	case "", "list":
		return s.list(tx.Reader, by)
	case "rename":
		person, name, found := strings.Cut(rest, "=")
		if words := strings.Fields(rest); !found && len(words) == 2 {
			person, name, found = words[0], words[1], true
		}
		if found {
			return s.renameOther(tx, by, person, name)
		}
	case "role":
		if i := strings.LastIndex(rest, " "); i > 0 {
			return s.setRole(tx, by, rest[:i], turn.Role(strings.ToLower(rest[i+1:])))
		}
	case "remove":
		if rest != "" {
			return s.remove(tx, by, rest)
		}
	}
	return "", errUsage
}

func (s *service) list(db store.Reader, by *turn.Authority) (string, error) {
	if !s.Roles[by.Role].MayUse(policy.TellTool) {
		return "", refuse("The role %s is not shown who else is here.", by.Role)
	}
	if err := cmp.Or(inPrivate(by), s.inHousehold(db, by)); err != nil {
		return "", err
	}
	people, err := s.Routes.Household(db)
	asker := s.env.ProfileOf(db, by.User())
	var lines []string
	for _, p := range people[:min(len(people), maxListed)] {
		lines = append(lines, "- "+s.describe(p, asker, by.Role))
	}
	if more := len(people) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	if by.Role == turn.Owner {
		open, invitationsErr := db.OpenInvitations()
		err = errors.Join(err, invitationsErr)
		for _, i := range open {
			if i.Name != "" {
				lines = append(lines, fmt.Sprintf("- %s: invited as %s, until %s", i.Name, i.Role, i.Expires.In(s.env.ZoneIn(asker)).Format(expiryLayout)))
			}
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nobody has a chat with me yet. /invite lets someone in."), err
}

func (s *service) describe(p route.Person, asker store.Profile, askersRole turn.Role) string {
	name := p.Called()
	if p.Is(asker.User) {
		name += " (you)"
	}
	clock := "time zone not set"
	if !s.env.GuessesZone(p.Profile, p.Role) {
		zone := s.env.ZoneIn(p.Profile)
		clock = time.Now().In(zone).Format("15:04") + " in `" + zone.String() + "`"
	}
	var chats, notes []string
	for _, at := range p.Chats {
		if askersRole == turn.Owner || p.Is(asker.User) {
			at.Channel = "`" + strings.ReplaceAll(at.Channel+":"+at.Chat, "`", "") + "`"
		}
		chats = append(chats, at.Channel)
	}
	for word, user := range asker.Nicknames {
		if p.Is(user) {
			notes = append(notes, "your “"+word+"”")
		}
	}
	slices.Sort(notes)
	if !p.Is(asker.User) && slices.ContainsFunc(asker.Muted, func(user string) bool { return user == store.Everyone || p.Is(user) }) {
		notes = append(notes, "muted")
	}
	return name + ": " + chat.Join(", ", append([]string{string(p.Role), clock, p.Language, "on " + strings.Join(chats, " and ")}, notes...)...)
}

// governed returns the person whom an owner means.
func (s *service) governed(db store.Reader, by *turn.Authority, name string) (route.Person, error) {
	if by.Role != turn.Owner {
		return route.Person{}, turn.Notice("Only an owner can do that.")
	}
	return s.Routes.FindPerson(db, *by, name)
}

func (s *service) renameOther(tx *store.Tx, by *turn.Authority, person, text string) (string, error) {
	who, err := s.governed(tx.Reader, by, person)
	if err != nil {
		return "", err
	}
	name, err := s.rename(tx, by, who.User, text)
	return who.Called() + " is now called " + name + ".", err
}

// pairingsOf returns what has let another person in, unless the config has.
func (s *service) pairingsOf(db store.Reader, by *turn.Authority, name string) (who route.Person, own []store.Pairing, err error) {
	if who, err = s.governed(db, by, name); err != nil {
		return who, nil, err
	} else if who.Is(by.User()) {
		return who, nil, turn.Notice("That is you. Another owner can do that, or `chela pairing` on the host.")
	}
	chats := slices.Clone(who.Chats)
	for _, at := range who.Chats {
		// A link stands on its first chat, even if that one's service takes no direct messages now.
		identity, err := s.Routes.Account(at).Identify(db, at.Chat)
		if err != nil {
			return who, nil, err
		} else if identity.SameAs.Chat != "" && !slices.Contains(chats, identity.SameAs) {
			chats = append(chats, identity.SameAs)
		}
	}
	for _, at := range chats {
		if s.Routes.Account(at).Lists(at.Chat) {
			return who, nil, refuse("The config lets %s in, as `%s` in userRoles or allowFrom of channels.%s. Ask me to change that setting.", who.Called(), at.Chat, at.Channel)
		}
		p, err := db.Pairing(at.Channel, at.Account, at.Chat)
		if err != nil {
			return who, nil, err
		} else if p.SameAs.Chat == "" {
			own = append(own, p)
		}
	}
	return who, own, nil
}

func (s *service) setRole(tx *store.Tx, by *turn.Authority, name string, role turn.Role) (string, error) {
	who, pairings, err := s.pairingsOf(tx.Reader, by, name)
	if err = cmp.Or(err, s.Roles.Check(role)); err != nil {
		return "", err
	}
	for _, p := range pairings {
		p.Role = role
		err = errors.Join(err, channel.Admit(tx, p, by.User()))
	}
	return fmt.Sprintf("%s now has the role %s.", who.Called(), role), errors.Join(err, tx.ReviewAccess(by.User()))
}

// remove shuts a person out, or cancels the invitation with their name.
func (s *service) remove(tx *store.Tx, by *turn.Authority, name string) (string, error) {
	if by.Role == turn.Owner {
		cancelled, err := cancelInvitations(tx, func(i store.Invitation) bool { return i.Name != "" && strings.EqualFold(i.Name, name) })
		if cancelled || err != nil {
			return "That invitation no longer works.", err
		}
	}
	who, pairings, err := s.pairingsOf(tx.Reader, by, name)
	if err != nil {
		return "", err
	}
	for _, p := range pairings {
		err = errors.Join(err, channel.Revoke(tx, p, by.User()))
	}
	text := who.Called() + " is no longer let in."
	for _, at := range who.Chats {
		role, roleErr := s.Routes.Account(at).Role(tx.Reader, chat.Sender{ID: at.Chat})
		if err = errors.Join(err, roleErr); role != "" {
			text = fmt.Sprintf("%s is no longer of the household, but can still write to me as %s, since allowFrom of channels.%s lets anyone in.", who.Called(), role, at.Channel)
		}
	}
	return text + " Their conversations and files are kept.", errors.Join(err, tx.ReviewAccess(by.User()))
}
