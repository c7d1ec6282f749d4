package app

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

// Services lists the chat services. Each is described in a file of its own.
func Services() []Service {
	return []Service{
		telegramService(),
		discordService(),
		slackService(),
		matrixService(),
		mailService(),
		websocketService(),
	}
}

// A Service is a chat service, as the gateway and `chela channels` know it.
type Service struct {
	// Name is its key under `channels`.
	Name string
	// Intro says where its credentials come from, and OwnerID what a person's id is there.
	Intro, OwnerID string
	// Fields are what `chela channels add` asks for. The first secret one is its --token.
	Fields []Field
	Naming channel.Naming

	accounts func(*config.Config) []AccountConfig
}

// A Field is a key that an account cannot do without.
type Field struct {
	// Key is a dotted path below the account.
	Key, Question string
	// Var makes the field a secret, which is kept in .env under this name.
	Var string
	// Unless is another key that makes this one needless.
	Unless string
}

// An AccountConfig is one account that the config has.
type AccountConfig struct {
	ID string
	*config.Channel
	connect func(link) (chat.Channel, error)
}

// A link is what an adapter may be made with, besides its settings.
type link struct {
	Account string
	Config  *config.Config
	HTTP    *http.Client
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	State   chat.State
	Log     *slog.Logger
	// App is nil when the account is only being tried.
	App *App
}

// secret returns a secret of the config. The default account falls back on a variable.
func (l link) secret(value config.Secret, variable string) string {
	if value != "" || l.Account != chat.DefaultAccount {
		return string(value)
	}
	if l.App != nil {
		l.App.secrets.Add(l.Config.Vars.Get(variable))
	}
	return l.Config.Vars.Get(variable)
}

// newService completes s with where its settings are, and how they become an adapter.
func newService[T any, S config.Service[T]](s Service, settings func(*config.Channels) S, connect func(*T, link) (chat.Channel, error)) Service {
	s.accounts = func(c *config.Config) (accounts []AccountConfig) {
		inEnv := slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Var != "" && c.Vars.Get(f.Var) != "" })
		all := config.AccountsOf(settings(&c.Channels), inEnv)
		for _, id := range slices.Sorted(maps.Keys(all)) {
			accounts = append(accounts, AccountConfig{id, S(all[id]).Common(), func(l link) (chat.Channel, error) { return connect(all[id], l) }})
		}
		return accounts
	}
	return s
}

// Accounts returns the service's accounts in a config, also those that are switched off.
func (s Service) Accounts(c *config.Config) []AccountConfig { return s.accounts(c) }

// Try returns the account's adapter outside a gateway. It remembers nothing.
func (ac AccountConfig) Try(c *config.Config) (chat.Channel, error) {
	return ac.connect(link{
		Account: ac.ID, Config: c, HTTP: http.DefaultClient, Dial: (&net.Dialer{}).DialContext,
		State: &channel.MemoryState{}, Log: slog.New(slog.DiscardHandler),
	})
}
