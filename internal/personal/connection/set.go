package connection

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Places finds a person's chat.
type Places interface {
	Place(db store.Reader, agent, channel, id string) (turn.Authority, error)
}

// A Set is the connections of the config.
type Set struct {
	env    *feature.Env
	all    []*Connection
	places Places
	// links has the users of each name.
	links map[string][]string
}

// New returns the config's connections. save sets a variable in a home's .env.
func New(env *feature.Env, configs Configs, places Places, links map[string][]string, save func(home, name, value string) error) *Set {
	s := &Set{env: env, places: places, links: links}
	for _, id := range slices.Sorted(maps.Keys(configs)) {
		c := Try(id, configs[id], env.HTTP, env.Network.DialContext)
		c.set = s
		if c.Kind == ICS {
			// Whoever has a feed's address can read it.
			env.Secrets.Add(c.URL)
		}
		if c.tokens != nil {
			c.tokens.renewed = s.keeper(c, save)
		}
		s.all = append(s.all, c)
	}
	return s
}

// keepEvery is how often a refresh token that the provider rotates is saved. Microsoft's last
// 90 days, and saving one reloads the config.
const keepEvery = 7 * 24 * time.Hour

func (s *Set) keeper(c *Connection, save func(home, name, value string) error) func(access, refresh string) {
	name, kept := Variable(c.ID, "REFRESH_TOKEN"), store.State[time.Time]("refresh token of the connection "+c.ID)
	return func(access, refresh string) {
		s.env.Secrets.Add(access, refresh)
		last, err := kept.GetOrReset(s.env.DB.Reader)
		if own := string(c.OAuth.RefreshToken); refresh == own || s.env.Vars.Get(name) != own || time.Since(last).Abs() < keepEvery {
			return
		}
		if err == nil {
			err = save(s.env.Home, name, refresh)
		}
		if err == nil {
			err = s.env.DB.Update(func(tx *store.Tx) error { return kept.Set(tx, time.Now()) })
		}
		if err != nil {
			s.env.Log.Warn("cannot save a connection's new refresh token", "connection", c.ID, "error", err)
		}
	}
}

// For returns the connections of some kinds that someone may reach. Where others read along, that is none.
func (s *Set) For(by turn.Authority, kinds ...Kind) (own []*Connection) {
	// The main session is the owner's, who can read whatever another is shown there.
	if by.InGroup() || by.Role != turn.Owner && by.Session == turn.NewSessionKey(by.Agent(), turn.MainSession) {
		return nil
	}
	for _, c := range s.all {
		if slices.Contains(kinds, c.Kind) && s.belongs(c, by) {
			own = append(own, c)
		}
	}
	return own
}

// All returns everybody's connections of a kind, for work that shows nobody anything.
func (s *Set) All(kind Kind) []*Connection {
	return slices.DeleteFunc(slices.Clone(s.all), func(c *Connection) bool { return c.Kind != kind })
}

func (s *Set) belongs(c *Connection, by turn.Authority) bool {
	if c.Person == Owner {
		return by.Role == turn.Owner
	}
	// A job runs in the chat that gets its result, which need not be its author's.
	return slices.Contains(s.usersOf(c), by.User()) && slices.Contains(s.usersOf(c), by.Author())
}

// Everyones returns all connections, whoever they belong to.
func (s *Set) Everyones() []*Connection { return s.all }

// KeptFrom reports whether a user has a connection that a reader may not reach. What that user's
// turns and jobs have read is then not for the reader's turns either. The reader "" is anyone else.
func (s *Set) KeptFrom(user, reader string) bool {
	return slices.ContainsFunc(s.all, func(c *Connection) bool {
		return c.Alone() && slices.Contains(s.usersOf(c), user) && !slices.Contains(s.usersOf(c), reader)
	})
}

func (s *Set) usersOf(c *Connection) []string {
	for name, users := range s.links {
		if name == c.Person || slices.Contains(users, c.Person) {
			return users
		}
	}
	return []string{c.Person}
}

// Pick returns the connection that a call names by its id or its address, or all of them for "".
func Pick(own []*Connection, name string) ([]*Connection, error) {
	if name == "" {
		return own, nil
	}
	var ids []string
	for _, c := range own {
		if box := c.Mailbox(); strings.EqualFold(c.ID, name) || box != nil && strings.EqualFold(box.Address, name) {
			return []*Connection{c}, nil
		}
		ids = append(ids, c.ID)
	}
	return nil, fmt.Errorf("there is no account %q; %s", name, suggest.Choice(name, ids))
}

// Zone returns the time zone in which someone reads times.
func (s *Set) Zone(by turn.Authority) *time.Location { return s.env.ZoneOf(s.env.DB.Reader, by.User()) }

// Offer returns the feature of a tool that exists only for those with a connection of some
// kinds. They also get hint in their prompt. Its schema is prepared only if anyone has one.
func (s *Set) Offer(build func() *tool.Tool, hint string, kinds ...Kind) (feature.Feature, error) {
	if !slices.ContainsFunc(s.all, func(c *Connection) bool { return slices.Contains(kinds, c.Kind) }) {
		return feature.Feature{}, nil
	}
	t := build()
	set, err := tool.NewSet(t)
	source := func(asking *turn.Turn) *tool.Set {
		if len(s.For(asking.Authority, kinds...)) == 0 {
			return nil
		}
		return set
	}
	return feature.Feature{ToolSources: []tool.Source{source}, Prompt: func(asking *turn.Turn) string {
		if source(asking) == nil || !asking.MayUse(t.Name) {
			return ""
		}
		return hint
	}}, err
}
