package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that list, add and remove chat accounts.
type (
	// An AccountRef without an id names the default account.
	AccountRef struct {
		Channel string `json:"channel"`
		Account string `json:"accountId,omitzero"`
	}
	// An Account is one that the config has switched on.
	Account struct {
		AccountRef
		// Owned says that the config names an owner, and OwnerID what a person's id is on the service.
		Owned   bool   `json:"owned"`
		OwnerID string `json:"ownerId"`
	}
	// A NewAccount has values for its service's fields, by key.
	NewAccount struct {
		AccountRef
		Values map[string]string `json:"values"`
	}
)

// The methods for chat accounts.
var (
	AccountsMethod = rpc.Method[rpc.None, []Account]{Name: "channels.list", Scope: rpc.Read, Summary: "List the chat accounts of the config"}
	AddMethod      = rpc.Method[NewAccount, Step]{Name: "channels.add", Summary: "Begin to add a chat account, which is saved once it works"}
	NextMethod     = rpc.Method[StepRef, Step]{Name: "channels.add.next", Summary: "Answer a step's question, or wait for the next step"}
	RemoveMethod   = rpc.Method[AccountRef, config.Applied]{Name: "channels.remove", Summary: "Take a chat account out of the config, and keep its conversations"}
)

func (r AccountRef) id() string { return cmp.Or(r.Account, chat.DefaultAccount) }

func (r AccountRef) path(key string) []string {
	return config.AccountPath(r.Channel, r.id(), strings.Split(key, ".")...)
}

func (r AccountRef) service() (channel.Service, error) {
	for _, s := range config.Services() {
		if s.Name == r.Channel {
			return s, config.CheckAccountID(r.id())
		}
	}
	return channel.Service{}, fmt.Errorf("there is no channel %q; setup.options lists them", r.Channel)
}

func hasOwner(account channel.AccountConfig) bool {
	return slices.Contains(slices.Collect(maps.Values(account.UserRoles)), turn.Owner)
}

func (m methods) serveAccounts(table rpc.Table, under *additions) {
	AccountsMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (all []Account, _ error) {
		for _, s := range config.Services() {
			for _, account := range m.config.Accounts(s) {
				if account.Enabled {
					all = append(all, Account{AccountRef{s.Name, account.ID}, hasOwner(account), s.OwnerID})
				}
			}
		}
		return all, nil
	})
	AddMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p NewAccount) (Step, error) {
		return under.start(p.AccountRef, func(ctx context.Context, setup *channel.Setup) error {
			err := m.addAccount(ctx, caller, p, setup)
			if err != nil {
				return turn.Notice("Nothing was saved: " + m.without(err, secretValues(setup)...))
			}
			return nil
		}).await(ctx, 0)
	})
	NextMethod.Serve(table, under.next)
	RemoveMethod.Serve(table, func(_ context.Context, caller rpc.Caller, p AccountRef) (config.Applied, error) {
		s, err := p.service()
		var change config.Change
		if err == nil {
			change, err = m.config.RemovingAccount(s, p.id())
		}
		if err != nil {
			return config.Applied{}, turn.Notice(err.Error())
		}
		return m.editor.Change(caller, change)
	})
}

func secretValues(setup *channel.Setup) (values []string) {
	for _, f := range setup.Secrets {
		values = append(values, setup.Values[f.Key])
	}
	return values
}

// addAccount takes the steps of `chela channels add`: the service's guide, the check, and then the save.
func (m methods) addAccount(ctx context.Context, caller rpc.Caller, p NewAccount, setup *channel.Setup) error {
	s, err := p.service()
	if err != nil {
		return err
	}
	setup.Secrets = slices.DeleteFunc(slices.Clone(s.Fields), func(f channel.Field) bool { return f.Var == "" })
	for key, value := range p.Values {
		if !slices.ContainsFunc(s.Fields, func(f channel.Field) bool { return f.Key == key }) {
			return fmt.Errorf("%s has no field %q; setup.options lists them", s.Name, key)
		} else if value != "" {
			setup.Values[key] = value
		}
	}
	_, adapter, err := m.planAccount(s, p.AccountRef, setup)
	if guide, ok := chat.As[channel.Guide](adapter); ok && err == nil {
		err = guide.Guide(ctx, setup)
	}
	if err != nil {
		return err
	}
	changes, adapter, err := m.planAccount(s, p.AccountRef, setup)
	var found chat.Identity
	if checker, ok := chat.As[chat.Checker](adapter); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		found, err = checker.Check(ctx)
	}
	if err == nil {
		_, err = m.editor.Change(caller, changes...)
	}
	if err != nil {
		return err
	}
	setup.Say(strings.Join(append([]string{"Connected as " + cmp.Or(found.Name, s.Name) + "."}, found.Problems...), "\n"))
	return nil
}

// planAccount returns the changes that save an account as it is so far, and its adapter under them.
func (m methods) planAccount(s channel.Service, ref AccountRef, setup *channel.Setup) (changes []config.Change, _ chat.Channel, err error) {
	// An earlier secret is not tried with the new values, which may name another server.
	for _, f := range setup.Secrets {
		if setup.Values[f.Key] != "" {
			continue
		}
		changes = append(changes, m.editor.Unsetting(ref.path(f.Key))...)
		if ref.id() == chat.DefaultAccount && m.config.Vars.Get(f.Var) != "" && m.changesPlace(s, ref, setup) {
			return nil, nil, fmt.Errorf("the variable %s holds an earlier secret, which would be sent there; fill in %s, or remove the variable", f.Var, f.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(setup.Values)) {
		change := config.SetString(setup.Values[key], ref.path(key)...)
		// A guide writes a switch or a list as JSON5.
		if value := setup.Values[key]; !config.IsSecret(change.Path) && (value == "true" || value == "false" || strings.HasPrefix(value, "[")) {
			change.Literal = config.Literal(value)
		}
		changes = append(changes, change)
	}
	changes = append(changes, config.Change{Path: ref.path("enabled"), Literal: "true"})
	if ref.id() == chat.DefaultAccount {
		// This is how a default account is removed from among others.
		changes = append(changes, m.editor.Unsetting([]string{"channels", s.Name, "accounts", chat.DefaultAccount, "enabled"})...)
	}
	if setup.Owner != "" {
		changes = append(changes, config.SetString(string(turn.Owner), append(ref.path("userRoles"), setup.Owner)...))
	}
	trial, err := m.editor.Trial(changes...)
	if err != nil {
		return nil, nil, err
	}
	account, found := trial.Account(s, ref.id())
	if !found {
		return nil, nil, fmt.Errorf("the other accounts of %s have names; give this one a name too", s.Name)
	}
	setup.Owned = hasOwner(account)
	adapter, err := account.Try(trial.Host)
	return changes, adapter, err
}

// changesPlace reports whether a field that is no secret, such as a server's address, gets a new value.
func (m methods) changesPlace(s channel.Service, ref AccountRef, setup *channel.Setup) bool {
	return slices.ContainsFunc(s.Fields, func(f channel.Field) bool {
		return f.Var == "" && setup.Values[f.Key] != "" && setup.Values[f.Key] != fmt.Sprint(m.config.At(strings.Join(ref.path(f.Key), ".")))
	})
}
