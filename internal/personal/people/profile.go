package people

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const maxNicknames = 100

// everyoneWords stand for all people, so nobody can be called by one.
var everyoneWords = []string{"everyone", "everybody", "all"}

// tidyName returns a name as it is stored, or says why it cannot be one.
func tidyName(text string) (string, error) {
	name := strings.Join(strings.Fields(strings.Trim(text, " \"“”")), " ")
	if name != feature.PlainName(name) || !strings.ContainsFunc(name, unicode.IsLetter) {
		return "", refuse("A name has up to %d letters, with spaces, digits, dots, hyphens and apostrophes between them.", feature.MaxNameLength)
	}
	if lower := strings.ToLower(name); slices.Contains(everyoneWords, lower) || lower == "me" || lower == "the owner" {
		return "", refuse("Nobody can be called %q, since that means something else here.", name)
	}
	return name, nil
}

// checkFree refuses a name by which someone other than a user is reached, or will be once they come.
func (s *service) checkFree(db store.Reader, name, user string) error {
	people, err := s.Routes.Household(db)
	open, invitationsErr := db.OpenInvitations()
	taken := slices.ContainsFunc(people, func(p route.Person) bool { return !p.Is(user) && strings.EqualFold(p.Called(), name) }) ||
		user != "" && slices.ContainsFunc(open, func(i store.Invitation) bool { return strings.EqualFold(i.Name, name) })
	// The terminal's user is one of the owners, and is not reached by name.
	if taken && user != turn.HostUser {
		return refuse("Someone else here is called %s. Choose a name that tells them apart.", name)
	}
	return errors.Join(err, invitationsErr)
}

func (s *service) rename(tx *store.Tx, by *turn.Authority, user, text string) (string, error) {
	name, err := tidyName(text)
	if err == nil {
		err = s.inHousehold(tx.Reader, by)
	}
	if err == nil {
		err = s.checkFree(tx.Reader, name, user)
	}
	if err != nil {
		return "", err
	}
	return name, errors.Join(
		s.change(tx, user, func(p *store.Profile) { p.Name = name }),
		tx.Audit(store.AuditRecord{Kind: "person.renamed", Who: by.User(), What: user + " to " + name}),
	)
}

func (s *service) nameCommand(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args == "" {
		return "You are called " + s.env.NameOf(tx.Reader, call.User()) + ". To change that, send /name with another.", nil
	}
	name, err := s.rename(tx, &call.Authority, call.User(), call.Args)
	return "You are now called " + name + ".", err
}

func (s *service) setLanguage(tx *store.Tx, user, text string) (string, error) {
	language := feature.PlainName(text)
	if len(strings.Fields(language)) > 3 || !strings.ContainsFunc(language, unicode.IsLetter) {
		return "", turn.Notice(`Give only the language's name, such as German or português, or "auto".`)
	}
	reply := "I will write to you in " + language + "."
	if strings.EqualFold(language, "auto") {
		language, reply = "", "I will answer in the language that you write in."
	}
	return reply, s.change(tx, user, func(p *store.Profile) { p.Language = language })
}

func (s *service) languageCommand(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args != "" {
		return s.setLanguage(tx, call.User(), call.Args)
	}
	p, err := tx.Profile(call.User())
	if p.Language == "" {
		return "I answer in the language that you write in. To fix one, send /language with its name.", err
	}
	return "I write to you in " + p.Language + ". `/language auto` follows the language that you write in.", err
}

// nickname lets someone reach a person by a word of their own, such as "my partner".
func (s *service) nickname(tx *store.Tx, by *turn.Authority, person, text string) (string, error) {
	who, err := s.Routes.FindPerson(tx.Reader, *by, person)
	if err != nil {
		return "", err
	}
	word, err := tidyName(route.Nickname(text))
	if err != nil {
		return "", err
	}
	if known := s.env.ProfileOf(tx.Reader, by.User()).Nicknames; len(known) >= maxNicknames && known[word] == "" {
		return "", refuse("One person has %d nicknames for others at most.", maxNicknames)
	}
	return "From now on “" + word + "” means " + who.Called() + ", when you say it.", s.change(tx, by.User(), func(p *store.Profile) {
		all := map[string]string{}
		maps.Copy(all, p.Nicknames)
		all[word], p.Nicknames = who.User, all
	})
}

func (s *service) muteCommand(on bool) func(*store.Tx, feature.Call) (string, error) {
	return func(tx *store.Tx, call feature.Call) (string, error) {
		return s.mute(tx, &call.Authority, call.Args, on)
	}
}

// mute stops or allows what a person, or everyone, sends someone through Chela.
func (s *service) mute(tx *store.Tx, by *turn.Authority, name string, on bool) (string, error) {
	if name == "" {
		return "", turn.Notice("Add a person's name, or the word everyone. /people shows whom you have muted.")
	}
	users, whom := []string{store.Everyone}, "anyone else"
	if !slices.Contains(everyoneWords, strings.ToLower(name)) {
		who, err := s.Routes.FindPerson(tx.Reader, *by, name)
		if err != nil {
			return "", err
		}
		users, whom = who.Users, who.Called()
	}
	all := users[0] == store.Everyone
	if !on && !all && slices.Contains(s.env.ProfileOf(tx.Reader, by.User()).Muted, store.Everyone) {
		return "", turn.Notice("You have muted everyone. Send `/unmute everyone`, and then mute those you still want to.")
	}
	err := s.change(tx, by.User(), func(p *store.Profile) {
		p.Muted = slices.DeleteFunc(p.Muted, func(user string) bool { return all || slices.Contains(users, user) })
		if on {
			p.Muted = append(p.Muted, users...)
		}
	})
	if on {
		return "You get no more messages or reminders from " + whom + ". A sender is told that theirs was not passed on. /unmute undoes this.", err
	}
	return "You get messages and reminders from " + strings.Replace(whom, "anyone else", "everyone", 1) + " again.", err
}
