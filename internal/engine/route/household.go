package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Person is someone who is let in by their own id, on one channel or on several.
type Person struct {
	store.Profile
	Role turn.Role
	// Chats are their direct chats, first the one in which they wrote last.
	Chats []chat.Address
	// Users are all that they are known as. There are several if the config links them.
	Users []string
}

// Called returns the person's name, or else their user.
func (p Person) Called() string { return cmp.Or(p.Name, feature.PlainName(p.ChatName), p.User) }

// Is reports whether a user is the person.
func (p Person) Is(user string) bool { return slices.Contains(p.Users, user) }

// Household returns everyone who is let in by their own id.
func (r *Routes) Household(db store.Reader) (people []Person, err error) {
	contacts, err := r.contacts(db)
	if err != nil {
		return nil, err
	}
	for _, c := range contacts {
		if c.user == "" {
			continue
		}
		i := slices.IndexFunc(people, func(p Person) bool { return p.Is(c.user) })
		if i < 0 {
			i, people = len(people), append(people, Person{Profile: c.profile, Role: turn.Role(c.label), Users: r.UsersOf(c.user)})
		}
		p, at := &people[i], chat.Address{Channel: c.account.Service, Account: c.account.ID, Chat: c.id}
		p.Name, p.ChatName = cmp.Or(p.Name, r.Links[c.user]), cmp.Or(p.ChatName, c.pairedAs)
		if p.Chats = append(p.Chats, at); at == p.Chat {
			slices.Reverse(p.Chats)
		}
	}
	return people, nil
}

// UsersOf returns a user with all those that the config links to them.
func (r *Routes) UsersOf(user string) []string {
	users := []string{user}
	for other, name := range r.Links {
		if other != user && name == r.Links[user] {
			users = append(users, other)
		}
	}
	slices.Sort(users[1:])
	return users
}

// UserAt returns the user whose direct chat an address is, also if they have linked it to another.
func (r *Routes) UserAt(db store.Reader, at chat.Address) string {
	var who channel.Identity
	if account := r.Account(at); account != nil {
		who, _ = account.Identify(db, at.Chat) // A link that cannot be read counts for nothing.
	}
	return cmp.Or(who.Person(), at.Channel+":"+at.Chat)
}

// InHousehold reports whether someone is an owner, or is let in by their own id.
func (r *Routes) InHousehold(db store.Reader, by turn.Authority) (bool, error) {
	account, sender := r.Account(by.Address), by.Sender
	if from := by.Admission; from.Sender.ID != "" {
		account, sender = r.Account(from.Chat), from.Sender
	}
	if by.Role == turn.Owner || account == nil {
		return by.Role == turn.Owner, nil
	}
	who, err := account.Identify(db, sender.ID)
	return who.Named, err
}

// ErrOutsider refuses someone who is let in only because anyone is, or only in a group.
const ErrOutsider = turn.Notice("That is for the people whom an owner has let in by name. Ask an owner for an invitation.")

// FindPerson returns whom someone of the household means by a name or a user. Their own nicknames
// come first, then the names that were given here, and then those from the chat apps.
func (r *Routes) FindPerson(db store.Reader, by turn.Authority, name string) (Person, error) {
	if inside, err := r.InHousehold(db, by); !inside {
		return Person{}, cmp.Or[error](err, ErrOutsider)
	}
	people, err := r.Household(db)
	if err != nil {
		return Person{}, err
	}
	asker, err := db.Profile(by.Author())
	if err != nil {
		return Person{}, err
	}
	name = strings.TrimSpace(name)
	fitting := whoIsCalled(people, asker, name)
	refusal := fmt.Sprintf("Nobody here is called %q. Who is meant?", textfile.Excerpt(name, 80))
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		refusal, people = fmt.Sprintf("The name %q fits several. Ask which is meant, and give the id.", name), fitting
	}
	if by.InGroup() {
		// Those who read along need not be of the household.
		return Person{}, turn.Notice(refusal)
	}
	for _, p := range people[:min(len(people), maxListed)] {
		if refusal += "\n- " + p.Called(); len(fitting) > 1 {
			refusal += " (" + p.User + ")"
		}
	}
	return Person{}, turn.Notice(refusal)
}

func whoIsCalled(people []Person, asker store.Profile, name string) []Person {
	for _, fits := range []func(Person) bool{
		func(p Person) bool { return p.Is(name) || p.Is(asker.Nicknames[Nickname(name)]) },
		func(p Person) bool { return strings.EqualFold(name, "me") && p.Is(asker.User) },
		func(p Person) bool { return p.Name != "" && strings.EqualFold(p.Name, name) },
		func(p Person) bool {
			return isCalled(p.Name, name) || p.Name == "" && isCalled(feature.PlainName(p.ChatName), name)
		},
	} {
		if fitting := slices.DeleteFunc(slices.Clone(people), func(p Person) bool { return !fits(p) }); len(fitting) > 0 {
			return fitting
		}
	}
	return nil
}

// isCalled reports whether a name is the whole of someone's own, or its first word.
func isCalled(own, name string) bool {
	first, _, _ := strings.Cut(own, " ")
	return own != "" && (strings.EqualFold(own, name) || strings.EqualFold(first, name))
}

// Nickname returns the form in which one is stored, the same for "My partner" and "partner".
func Nickname(text string) string {
	return strings.TrimPrefix(strings.ToLower(feature.PlainName(text)), "my ")
}

// PersonPlace returns the direct chat of the person whom someone means by a name: on a service if
// they have one there, and otherwise the one in which they wrote last.
func (r *Routes) PersonPlace(db store.Reader, by turn.Authority, service, name string) (turn.Authority, error) {
	p, err := r.FindPerson(db, by, name)
	if err != nil {
		return turn.Authority{}, err
	}
	at := p.Chats[max(0, slices.IndexFunc(p.Chats, func(at chat.Address) bool { return r.Account(at).Is(service) }))]
	return r.place(db, r.Account(at), chat.Message{Address: at, Sender: chat.Sender{ID: at.Chat}})
}

// IsOther reports whether a chat is that of another person than whoever set some work up. The
// terminal and the dashboard speak for every owner.
func (r *Routes) IsOther(by, to turn.Authority) bool {
	author := by.Author()
	forOwners := by.Role == turn.Owner && strings.HasPrefix(author, turn.APIChannel+":")
	return to.HasChat() && !to.Group && !slices.Contains(r.UsersOf(author), to.User()) && (!forOwners || to.Role != turn.Owner)
}

// CheckMuted returns a [turn.Notice] if the person of a chat wants no messages from someone.
func (r *Routes) CheckMuted(db store.Reader, by, to turn.Authority) error {
	if !r.IsOther(by, to) {
		return nil
	}
	receiver, err := db.Profile(to.User())
	author := by.Author()
	muted := slices.ContainsFunc(receiver.Muted, func(user string) bool {
		fromHost := by.Role == turn.Owner && strings.HasPrefix(author, turn.APIChannel+":") && r.IsOwner(db, user)
		return user == store.Everyone || slices.Contains(r.UsersOf(user), author) || fromHost
	})
	if muted {
		return turn.Notice(fmt.Sprintf("%s has muted such messages, so this one was not passed on.", r.env.NameOf(db, to.User())))
	}
	return err
}

// KeepsPrivate reports whether a user's direct chats are closed to a reader's turns. Those of
// anyone who has not always been an owner are, since they hold that person's notes. A token's user is no person.
func (r *Routes) KeepsPrivate(db store.Reader, user, reader string) bool {
	service, _, _ := strings.Cut(user, ":")
	isPerson := service != turn.APIChannel && service != turn.ProgramChannel
	if !isPerson || slices.Contains(r.UsersOf(user), reader) {
		return false
	}
	p, err := db.Profile(user)
	return err != nil || p.NotOwner || p.OwnerSinceMs != 0 || !r.IsOwner(db, user)
}
