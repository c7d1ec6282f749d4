package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A contact is a chat that is paired, or named in the config.
type contact struct {
	account *channel.Account
	id      string
	// names are those of the person, and label says what they are: a role, or "group".
	names []string
	label string
	// user, profile and pairedAs are a person's. The last is their name when they paired.
	user     string
	profile  store.Profile
	pairedAs string
}

// maxListed is how many contacts an error names.
const maxListed = 30

// looksLikeID matches what services use as the id of a chat, and nobody as a name: a number, a
// code in capitals, an address with a domain, or a long code.
var looksLikeID = lazy.Regexp(`^(?:[+-]?\d[\d.:-]*|[A-Z]+\d[A-Z\d]*|[CDGUW][A-Z]{8,}|\S+@\S+|[@#]\S+:\S+|!\S{8,}|[\w+/=.:-]{20,})$`)

// Recipient is [Routes.Place] for a target that a person or a model has written. It refuses one
// that is no chat's id. An owner may name a person, and in private is told who can be reached.
// known says that the chat is paired, or named in the config.
func (r *Routes) Recipient(db store.Reader, by turn.Authority, service, target string) (_ turn.Authority, known bool, _ error) {
	place, placeErr := r.Place(db, by.Agent(), service, target)
	if target == "" {
		return place, true, placeErr
	}
	contacts, err := r.contacts(db)
	if err != nil {
		return turn.Authority{}, false, err
	}
	if at := place.Address; placeErr == nil {
		ids, err := r.GroupIDs(db, at)
		if err != nil {
			return turn.Authority{}, false, err
		}
		known = slices.ContainsFunc(contacts, func(c contact) bool { return c.account == r.Account(at) && slices.Contains(ids, c.id) })
		if known || looksLikeID().MatchString(at.Chat) {
			return place, known, nil
		}
		if reached, err := db.EverDelivered(at); reached || err != nil {
			return place, false, err
		}
	}
	refusal := fmt.Sprintf("Nobody has the name or id %q.", textfile.Excerpt(target, 80))
	if by.Role != turn.Owner {
		return turn.Authority{}, false, cmp.Or[error](placeErr, turn.Notice(refusal+" Give a chat's id."))
	}
	people, err := r.Household(db)
	if err != nil {
		return turn.Authority{}, false, err
	}
	// The asker's own channel is only where a search begins.
	anywhere := service == "" || service == "last" || r.Account(by.Address) != nil && r.Account(by.Address).Is(service)
	people = slices.DeleteFunc(people, func(p Person) bool {
		return !anywhere && !slices.ContainsFunc(p.Chats, func(at chat.Address) bool { return r.Account(at).Is(service) })
	})
	switch named := whoIsCalled(people, r.env.ProfileOf(db, by.Author()), strings.TrimSpace(target)); {
	case len(named) == 1:
		place, err := r.PersonPlace(db, by, service, named[0].User)
		return place, true, err
	case len(named) > 1:
		refusal = fmt.Sprintf("The name %q fits several. Ask which is meant, and give the id.", target)
		contacts = slices.DeleteFunc(contacts, func(c contact) bool { return !slices.ContainsFunc(named, func(p Person) bool { return p.Is(c.user) }) })
	case placeErr != nil:
		refusal = placeErr.Error()
	}
	if by.Group {
		return turn.Authority{}, false, turn.Notice(refusal + " Give a chat's id.")
	}
	return turn.Authority{}, false, turn.Notice(refusal + " " + listContacts(contacts))
}

// Addressee words a chat for a question, as in `"Ann" (8) on telegram`. The id is always there,
// because people choose their own names. Only an owner in private is told a name.
func (r *Routes) Addressee(db store.Reader, by turn.Authority, to chat.Address) string {
	who := to.Chat
	if by.Role == turn.Owner && !by.Group {
		contacts, _ := r.contacts(db) // Without a name, the id still says who it is.
		for _, c := range contacts {
			if c.account == r.Account(to) && c.id == to.Chat && len(c.names) > 0 {
				// The last is the one that the owner gave, if they gave one.
				who = fmt.Sprintf("%q (%s)", textfile.Excerpt(c.names[len(c.names)-1], 40), c.id)
			}
		}
	}
	if to.Account != "" && to.Account != chat.DefaultAccount {
		return who + " on " + to.Channel + ":" + to.Account
	}
	return who + " on " + to.Channel
}

func (r *Routes) contacts(db store.Reader) (all []contact, err error) {
	pairings, err := channel.Pairings(db, "")
	if err != nil {
		return nil, err
	}
	for _, account := range r.Accounts {
		names := map[string]string{}
		for _, id := range slices.AppendSeq(slices.Clone(account.Access.AllowFrom), maps.Keys(account.Access.Roles)) {
			names[bareID(account, id)] = ""
		}
		for _, p := range pairings {
			if p.Channel == account.Service && p.Account == account.ID && p.Role != "" {
				names[p.Sender] = p.Name
			}
		}
		for _, id := range slices.Sorted(maps.Keys(names)) {
			who, err := account.Identify(db, id)
			if err != nil {
				return nil, err
			}
			if !who.Named || !account.TakesDirect() || id == "*" || id == "" {
				continue
			}
			c := contact{account: account, id: id, label: string(who.Role), user: cmp.Or(who.Person(), account.Service+":"+id), pairedAs: names[id]}
			c.profile = r.env.ProfileOf(db, c.user)
			c.names = slices.DeleteFunc([]string{c.pairedAs, r.Links[c.user], c.profile.Name}, func(name string) bool { return name == "" })
			all = append(all, c)
		}
		for _, id := range slices.Sorted(maps.Keys(account.Access.Groups)) {
			if id != "*" {
				all = append(all, contact{account: account, id: id, label: "group"})
			}
		}
	}
	return all, nil
}

func listContacts(contacts []contact) string {
	if len(contacts) == 0 {
		return "No chat is paired yet."
	}
	text := "These can be reached:"
	for _, c := range contacts[:min(len(contacts), maxListed)] {
		service := c.account.Service
		if c.account.ID != chat.DefaultAccount {
			service += ":" + c.account.ID
		}
		text += fmt.Sprintf("\n- %s on %s, %s", c.id, service, c.label)
		if len(c.names) > 0 {
			// The last is the one that finds them.
			text += fmt.Sprintf(", %q", textfile.Excerpt(c.names[len(c.names)-1], 40))
		}
	}
	if more := len(contacts) - maxListed; more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	return text
}

// bareID drops the service's name that the config may put before an id.
func bareID(account *channel.Account, id string) string {
	id = strings.TrimSpace(id)
	if prefix, rest, found := strings.Cut(id, ":"); found && (strings.EqualFold(prefix, account.Service) || strings.EqualFold(prefix, "tg")) {
		return rest
	}
	return id
}
