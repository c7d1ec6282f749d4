// Package people knows who lives with Chela: their names, zones and languages, the chats that are
// one person's, and how a new person comes in.
package people

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Options are the parts that the feature works with.
type Options struct {
	Routes *route.Routes
	Roles  policy.Roles
	Jobs   *schedule.Scheduler
	// ZoneInConfig says that the config names the household's zone. Otherwise the first owner to
	// set their own does, and HomeZoneChanged is called. It must not block.
	ZoneInConfig    bool
	HomeZoneChanged func()
}

type service struct {
	Options
	env *feature.Env
}

// Feature returns the commands and tools about people, and the reading of codes and locations.
func Feature(env *feature.Env, o Options) feature.Feature {
	s := &service{o, env}
	return feature.Feature{
		Tools: s.tools(), Methods: s.serve,
		Commands: []feature.Command{
			{Name: "timezone", Description: "show your time zone, or set it by a city", Run: s.zoneCommand},
			{Name: "name", Description: "set what you are called", Run: s.nameCommand},
			{Name: "language", Description: "set the language that I write to you in", Run: s.languageCommand},
			{Name: "people", Description: "list who is here", Run: s.peopleCommand},
			{Name: "invite", Description: "invite someone, with a name and a role", OwnerOnly: true, RunInTurn: s.inviteCommand},
			{Name: "link", Description: "be the same person in another chat app", Run: s.linkCommand},
			{Name: "unlink", Description: "undo /link", Run: s.unlinkCommand},
			{Name: "mute", Description: "get no messages from a person, or from everyone", Run: s.muteCommand(true)},
			{Name: "unmute", Description: "undo /mute", Run: s.muteCommand(false)},
		},
		Receiving:   s.receive,
		AroundReply: s.tellGuess,
		Listeners:   []store.Listener{store.HomeZoneChanged.On(func(struct{}) { o.HomeZoneChanged() })},
	}
}

func (s *service) receive(m chat.Message, req *turn.Request) (taken bool, err error) {
	if req.Role != "" {
		maskQuoted(s.env.DB.Reader, m.Quote)
	}
	if m.Bot {
		return false, nil
	}
	if taken, err := s.readCode(m, req); taken || err != nil || req.Role == "" {
		return taken, err
	}
	if err := s.noteChat(m, req); err != nil {
		return false, err
	}
	return s.readPosition(m, req)
}

// noteChat keeps what a person's chat app calls them, and where and as what they have written last.
func (s *service) noteChat(m chat.Message, req *turn.Request) error {
	p, err := s.env.DB.Profile(req.User())
	name, at := p.ChatName, p.Chat
	if req.Sender.Person == "" {
		name = cmp.Or(feature.PlainName(m.Sender.Name), name)
	}
	if !m.Group {
		at = directChat(req.Authority)
	}
	notOwner, now := req.Role != turn.Owner, time.Now()
	if m.Group {
		notOwner = p.NotOwner
	}
	if err != nil || name == p.ChatName && at == p.Chat && notOwner == p.NotOwner {
		return err
	}
	if who, err := s.Routes.Account(m.Address).Identify(s.env.DB.Reader, m.Sender.ID); !who.Named {
		return err
	}
	user := req.User()
	s.env.DB.Later(func(tx *store.Tx) error {
		return s.change(tx, user, func(p *store.Profile) {
			if p.Chat = at; p.User == user {
				if p.NotOwner && !notOwner {
					p.OwnerSinceMs = now.UnixMilli()
				}
				p.ChatName, p.NotOwner = name, notOwner
			}
		})
	}, func(err error) { s.env.Log.Warn("cannot note where a person has written", "error", err) })
	return nil
}

func directChat(by turn.Authority) chat.Address {
	return chat.Address{Channel: by.Address.Channel, Account: by.Address.Account, Chat: by.Sender.ID}
}

// change changes the profile of a user, and of all whom the config links to them.
func (s *service) change(tx *store.Tx, user string, f func(*store.Profile)) error {
	for _, user := range s.Routes.UsersOf(user) {
		if err := tx.ChangeProfile(user, f); err != nil {
			return err
		}
	}
	return nil
}

// answer gives a message that has been taken its reply, once however often it is delivered.
func (s *service) answer(req *turn.Request, f func(*store.Tx) (chat.Reply, error)) error {
	return s.env.DB.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(req.Run()); seen || err != nil {
			return err
		}
		reply, err := f(tx)
		if err != nil {
			return err
		}
		if err := tx.Answer(req, turn.Done, ""); err != nil {
			return err
		}
		return tx.QueueDelivery(req.Run(), req.Address, reply)
	})
}

func refuse(format string, args ...any) error { return turn.Notice(fmt.Sprintf(format, args...)) }

// inPrivate refuses what others must not read.
func inPrivate(by *turn.Authority) error {
	if by.InGroup() {
		return turn.Notice("Others can read this chat. Ask me that in a direct chat.")
	}
	return nil
}

// inHousehold refuses an outsider.
func (s *service) inHousehold(db store.Reader, by *turn.Authority) error {
	if inside, err := s.Routes.InHousehold(db, *by); !inside {
		return cmp.Or[error](err, route.ErrOutsider)
	}
	return nil
}
