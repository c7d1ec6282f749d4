// Package accounts runs the chat accounts: it connects each one to the intake, and gives it an outbox.
package accounts

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure a [Runner].
type Options struct {
	// Intake gets the accounts' messages, and its routes get the accounts.
	Intake *intake.Intake
	// Policy gets the rules of their groups.
	Policy      *policy.Tools
	DefaultRole turn.Role
	// Reserved are the built-in services that the config has, whose names no other channel may take.
	Reserved []channel.Service
}

// A Runner runs the chat accounts of one state of the config.
type Runner struct {
	Options
	env      *feature.Env
	problems []string
	// outboxes holds the [*outbox.Outbox] of each [*channel.Account] that this process delivers for.
	outboxes sync.Map
}

// New returns a runner that has no accounts yet.
func New(env *feature.Env, o Options) *Runner {
	o.Policy.GroupIDs = func(at chat.Address) ([]string, error) { return o.Intake.GroupIDs(env.DB.Reader, at) }
	return &Runner{Options: o, env: env}
}

// Feature returns the accounts' part. It covers those that are added later too.
func (r *Runner) Feature() feature.Feature {
	return feature.Feature{
		Methods:   r.serve,
		Routes:    map[string]http.Handler{"/channels/{service}/{account}": http.HandlerFunc(r.serveWebhook)},
		Problems:  func() []string { return r.problems },
		Listeners: []store.Listener{outbox.RelayReplies()},
		Start:     r.openOutboxes,
		Serve:     r.listen,
		Settle:    r.settleOutboxes,
		Flush:     r.flushOutboxes,
		Close:     r.closeOutboxes,
	}
}

// Add adds an account of the config, unless it is switched off. One whose adapter cannot be
// made becomes a problem, so that the others still run.
func (r *Runner) Add(c channel.AccountConfig) error {
	if !c.Enabled {
		return nil
	}
	path := "channels." + c.Service.Name
	if c.ID != chat.DefaultAccount {
		path += ".accounts." + c.ID
	}
	for id, role := range c.UserRoles {
		if err := r.Policy.Roles.Check(role); err != nil {
			return fmt.Errorf("%s.userRoles.%s: %w", path, id, err)
		}
	}
	r.problems = append(r.problems, c.Problems()...)
	env := r.env
	account := &channel.Account{
		Service: c.Service.Name, ID: c.ID, Access: c.Access(r.DefaultRole), Naming: c.Service.Naming,
		State:     channel.StoredState{DB: env.DB, Service: c.Service.Name, Account: c.ID},
		Streaming: c.Streaming, Quoting: c.ReplyToMode, HistoryLimit: c.HistoryLimit, Commands: r.menu, Sibling: r.Intake.Account,
	}
	adapter, err := c.Connect(channel.Link{
		Host: env.Host, Account: c.ID, HTTP: env.HTTP, Dial: env.Network.DialContext, State: account.State, Log: env.Log, Secrets: env.Secrets,
		Shared: env.DB.Shared(),
		Moves:  channel.StoredMoves{DB: env.DB, Account: account},
		Admits: func(user, room string, direct bool) (bool, error) {
			admitted, err := account.Admits(env.DB.Reader, user, room, direct)
			if admitted || err != nil || !direct || !account.TakesDirect() {
				return admitted, err
			}
			// Whoever has a code needs a room in which to send it.
			open, err := env.DB.OpenInvitations()
			return len(open) > 0, err
		},
	})
	if err != nil {
		r.problems = append(r.problems, env.Secrets.Redact(fmt.Sprintf("%s is off: %v", path, err)))
		return nil
	}
	account.Channel = adapter
	if env.Serving && env.DB.Shared() {
		account.Standby = r.Intake.Receive
	}
	for id, group := range c.Groups {
		r.Policy.AddGroup(account.Service+":"+account.ID, id, group.Tools)
	}
	r.Intake.Accounts = append(r.Intake.Accounts, account)
	return nil
}

// AddOwn adds a chat service of a plugin, or of a program that embeds Chela.
func (r *Runner) AddOwn(name string, settings *channel.Config, adapter chat.Channel) error {
	reserved := name == turn.APIChannel || name == turn.ProgramChannel || slices.ContainsFunc(r.Reserved, func(s channel.Service) bool { return s.Name == name })
	if reserved || r.Intake.Account(chat.Address{Channel: name, Account: chat.DefaultAccount}) != nil {
		return fmt.Errorf("there is already a channel %s; give yours another name", name)
	}
	return r.Add(channel.AccountConfig{
		Config: settings, Service: channel.Service{Name: name}, ID: chat.DefaultAccount,
		Connect: func(channel.Link) (chat.Channel, error) { return adapter, nil },
	})
}

// menu lists the commands that any member may use.
func (r *Runner) menu() (menu []chat.Command) {
	for _, c := range r.Intake.Commands.Available(turn.Member) {
		menu = append(menu, chat.Command{Name: c.Name, Description: c.Description})
	}
	return menu
}
