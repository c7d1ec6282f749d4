package config

import (
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// AccountPath returns where the config has an account's keys.
func AccountPath(service, id string, key ...string) []string {
	if id == chat.DefaultAccount {
		return append([]string{"channels", service}, key...)
	}
	return append([]string{"channels", service, "accounts", id}, key...)
}

// Account returns one account of a service, and reports whether the config has it.
func (c *Config) Account(s channel.Service, id string) (channel.AccountConfig, bool) {
	accounts := c.Accounts(s)
	if i := slices.IndexFunc(accounts, func(a channel.AccountConfig) bool { return a.ID == id }); i >= 0 {
		return accounts[i], true
	}
	return channel.AccountConfig{}, false
}

// RemovingAccount returns the change that takes an account out.
func (c *Config) RemovingAccount(s channel.Service, id string) (Change, error) {
	switch _, found := c.Account(s, id); {
	case !found:
		return Change{}, fmt.Errorf("%s has no account %q; `chela channels list` shows them", s.Name, id)
	case len(c.Accounts(s)) == 1:
		return Change{Path: AccountPath(s.Name, chat.DefaultAccount)}, nil
	case id == chat.DefaultAccount:
		// The other accounts inherit this one's keys, so it is only turned off.
		return Change{Path: []string{"channels", s.Name, "accounts", id, "enabled"}, Literal: "false"}, nil
	}
	return Change{Path: AccountPath(s.Name, id)}, nil
}
