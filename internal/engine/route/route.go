// Package route says which agent and session a message belongs to, and finds the chats in
// which Chela can speak first.
package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Routes say which agent and session a message belongs to.
type Routes struct {
	// Agents lists the agents' ids, the default one first.
	Agents   []string
	Scope    turn.DMScope
	Bindings []Binding
	// Links names people by "channel:id", so that they keep one session across channels.
	Links    map[string]string
	Accounts []*channel.Account
	// Serving is false in a process that is no gateway, and so reaches no chat.
	Serving bool

	env *feature.Env
	db  *store.DB
}

// New returns routes that have no accounts yet. links lists, by a person's name, the senders that are them.
func New(env *feature.Env, scope turn.DMScope, links map[string][]string, bindings []BindingConfig) *Routes {
	r := &Routes{Agents: env.AgentIDs(), Scope: scope, Links: map[string]string{}, Serving: env.Serving, env: env, db: env.DB}
	for _, b := range bindings {
		r.Bindings = append(r.Bindings, b.binding())
	}
	for name, senders := range links {
		for _, sender := range senders {
			r.Links[sender] = name
		}
	}
	return r
}

// Account returns the account that serves an address, or nil.
func (r *Routes) Account(at chat.Address) *channel.Account {
	for _, a := range r.Accounts {
		if a.Service == at.Channel && a.ID == at.Account {
			return a
		}
	}
	return nil
}

// GroupIDs is [channel.Account.GroupIDs] for the account that serves an address, if one does.
func (r *Routes) GroupIDs(db store.Reader, at chat.Address) ([]string, error) {
	if account := r.Account(at); account != nil {
		return account.GroupIDs(db, at.Chat)
	}
	return []string{at.Chat}, nil
}

// Fetcher returns what downloads the files that came from an address, or nil.
func (r *Routes) Fetcher(at chat.Address) (fetcher chat.Fetcher) {
	if account := r.Account(at); account != nil {
		fetcher, _ = chat.As[chat.Fetcher](account.Channel)
	}
	return fetcher
}

// HasButtons reports whether a chat's service shows buttons.
func (r *Routes) HasButtons(at chat.Address) (has bool) {
	if account := r.Account(at); account != nil {
		_, has = chat.As[chat.Keypad](account.Channel)
	}
	return has
}

// Abilities reports whether a chat's service has reactions, and lets the bot change its messages.
func (r *Routes) Abilities(at chat.Address) (reacts, edits bool) {
	if account := r.Account(at); account != nil {
		_, reacts = chat.As[chat.Reactor](account.Channel)
		_, edits = chat.As[chat.Editor](account.Channel)
	}
	return reacts, edits
}

// chosenAgent is what /agent has set: for a group, or else for one sender.
func chosenAgent(req turn.Authority) store.State[string] {
	who := "sender " + req.Sender.ID
	if req.Group {
		who = "group " + req.Address.Chat
	}
	return store.State[string](fmt.Sprintf("agent of %q %q %s", req.Address.Channel, req.Address.Account, who))
}

// AgentFor returns the agent of a message that names none.
func (r *Routes) AgentFor(db store.Reader, m chat.Message) (string, error) {
	if len(r.Agents) == 1 {
		return r.Agents[0], nil
	}
	chosen, err := chosenAgent(turn.Authority{Address: m.Address, Sender: m.Sender, Group: m.Group}).Get(db)
	if err != nil || slices.Contains(r.Agents, chosen) {
		return chosen, err
	}
	ids, err := r.GroupIDs(db, m.Address)
	agent, best := r.Agents[0], 0
	for _, id := range slices.Backward(ids) {
		m.Address.Chat = id
		for _, b := range r.Bindings {
			if rank := b.rank(m); rank > best {
				agent, best = b.Agent, rank
			}
		}
	}
	return agent, err
}

// CheckAgent refuses an id that no agent has.
func (r *Routes) CheckAgent(id string) error {
	if slices.Contains(r.Agents, id) {
		return nil
	}
	return turn.Notice(fmt.Sprintf("There is no agent %q; %s", id, suggest.Choice(id, r.Agents)))
}

func (r *Routes) session(agent string, naming channel.Naming, m chat.Message, sameAs chat.Address) turn.SessionKey {
	key := turn.NewSessionKey(agent, m.Address.Channel, cmp.Or(naming.Group, "group"), m.Address.Chat)
	if !m.Group && sameAs.Chat != "" {
		key = r.directSession(agent, chat.Message{Address: sameAs, Sender: chat.Sender{ID: sameAs.Chat}})
	} else if !m.Group {
		key = r.directSession(agent, m)
	}
	if m.Address.Thread != "" && (m.Group || naming.DirectThreads) {
		return key.Below(cmp.Or(naming.Thread, "thread"), m.Address.Thread)
	}
	return key
}

func (r *Routes) directSession(agent string, m chat.Message) turn.SessionKey {
	if name, linked := r.Links[m.Address.Channel+":"+m.Sender.ID]; linked && r.Scope != turn.ScopeMain {
		return turn.ScopePeer.Key(agent, m.Address, name)
	}
	for _, name := range r.Links {
		if name == m.Sender.ID && r.Scope == turn.ScopePeer { // This sender's key would be that of the linked person.
			return turn.ScopeChannelPeer.Key(agent, m.Address, m.Sender.ID)
		}
	}
	return r.Scope.Key(agent, m.Address, m.Sender.ID)
}

// changedPerson reports whether a sender has since been linked to a person, or has ceased to be.
func changedPerson(db store.Reader, account *channel.Account, sender chat.Sender) (bool, error) {
	who, err := account.Identify(db, sender.ID)
	return who.Person() != sender.Person, err
}

// Route returns the request that a chat message makes. It has no role if the sender
// is not let in.
func (r *Routes) Route(db store.Reader, account *channel.Account, m chat.Message) (*turn.Request, error) {
	who, identifyErr := account.Identify(db, m.Sender.ID)
	m.Sender.Person = who.Person()
	req := &turn.Request{
		Source: account.Service + ":" + account.ID + ":" + m.ID,
		Time:   m.Time, Origin: turn.FromUser, Content: turn.Content{Text: m.Text},
		Authority: turn.Authority{Sender: m.Sender, Address: m.Address, Group: m.Group, Space: m.Space},
	}
	req.Admission = turn.Admission{Sender: m.Sender, Chat: m.Address, Group: m.Group}
	agent, err := r.AgentFor(db, m)
	if err = cmp.Or(identifyErr, err); err != nil {
		return req, err
	}
	req.Session = r.session(agent, account.Naming, m, who.SameAs)
	if m.Group {
		req.Role, err = account.GroupRole(db, m)
	} else if account.TakesDirect() {
		req.Role = who.Role
	}
	if r.Scope == turn.ScopeOwnerMain && req.Role == turn.Owner && !m.Group {
		req.Session = turn.NewSessionKey(agent, turn.MainSession)
	}
	// What others write in a shared session is later read with the owner's rights.
	req.Foreign = m.Forwarded || req.Role != turn.Owner && (m.Group || r.Scope == turn.ScopeMain)
	return req, err
}
