package channel

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/chat"
)

// Settings are the keys of one account of a chat service. The struct that has them
// embeds [Config] and [Several].
type Settings interface {
	// Service describes the service. It is also called on a nil pointer.
	Service() Service
	Common() *Config
	// Connect makes the account's adapter. It must not use the network yet.
	Connect(Link) (chat.Channel, error)
}

// A Service is a chat service, as the gateway and `chela channels` know it.
type Service struct {
	// Name is its key under `channels`, and is filled in from that.
	Name string
	// Intro says where its credentials come from, and OwnerID what a person's id is there.
	Intro, OwnerID string
	// Scan is set for a service whose adapter is a [Linker], and says where a phone scans its code.
	Scan string
	// Fields are what `chela channels add` asks for. The first secret one is its --token.
	Fields []Field
	Naming Naming
	// Keyless says that an account needs no secret. The service's own keys are then an account
	// beside the others if they give all of the Fields.
	Keyless bool
	// IDPattern, if set, matches the ids of its groups and users. What the config lists
	// that does not match is reported as a name.
	IDPattern string
	// UserPattern, if set, matches the id of a person. A [UserFinder] needs none.
	UserPattern string
}

// A Field is a key that an account cannot do without.
type Field struct {
	// Key is a dotted path below the account.
	Key, Question string
	// Var makes the field a secret, which is kept in .env under this name.
	Var string
	// Unless is another key that makes this one needless.
	Unless string
	// Optional says that most accounts do without it, so that it is not asked for.
	Optional bool
}

// A Link is what an adapter may be made with, besides its settings.
type Link struct {
	setting.Host
	Account string
	HTTP    *http.Client
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	State   chat.State
	Moves   chat.Moves
	Log     *slog.Logger
	Secrets *secret.Redactor
	// Shared says that the gateway is one of several nodes.
	Shared bool
	// Trial says that the account is only being tried, outside a gateway.
	Trial bool
	// Admits reports whether a user would be heard in a room, for a service that invites.
	Admits func(user, room string, direct bool) (bool, error)
}

// Secret returns a secret of the config. The default account falls back on a variable.
func (l Link) Secret(value setting.Secret, variable string) string {
	if value != "" || l.Account != chat.DefaultAccount {
		return string(value)
	}
	l.Secrets.Add(l.Vars.Get(variable))
	return l.Vars.Get(variable)
}

// An AccountConfig is one account that the config has.
type AccountConfig struct {
	*Config
	Service Service
	ID      string
	Connect func(Link) (chat.Channel, error)
}

// Try returns the account's adapter outside a gateway. It remembers nothing.
func (c AccountConfig) Try(host setting.Host) (chat.Channel, error) {
	return c.Connect(Link{
		Host: host, Account: c.ID, HTTP: http.DefaultClient, Dial: (&net.Dialer{}).DialContext,
		State: &MemoryState{}, Moves: NoMoves{}, Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Trial: true,
		// Set-up waits for an owner whom it does not know yet.
		Admits: func(_, _ string, direct bool) (bool, error) { return direct, nil },
	})
}

// Problems points out groups and their users that are given by name, and so match nothing.
func (c AccountConfig) Problems() (problems []string) {
	if c.Service.IDPattern == "" {
		return nil
	}
	names := slices.Collect(maps.Keys(c.Groups))
	for _, group := range c.Groups {
		names = append(names, group.Users...)
	}
	isID := regexp.MustCompile(c.Service.IDPattern + `|^\*$|^` + c.Service.Name + `:`)
	slices.Sort(names)
	for _, name := range slices.Compact(slices.DeleteFunc(names, isID.MatchString)) {
		problems = append(problems, fmt.Sprintf("channels.%s: %q matches nothing, since names can change; write its id instead", c.Service.Name, name))
	}
	return problems
}
