package route

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
)

// A Binding sends a part of a channel to an agent.
type Binding struct {
	Agent, Channel string
	// Account is an account's id, "*" for all, or empty for the default one.
	Account string
	// Peer is a sender's id if Direct, else that of a group or thread.
	Peer   string
	Direct bool
	// Space is a server or team, and Badges are roles in it, of which the sender needs one.
	Space  string
	Badges []string
}

// rank says how closely b fits a message. Zero is not at all.
func (b Binding) rank(m chat.Message) int {
	hasBadge := slices.ContainsFunc(b.Badges, func(badge string) bool { return slices.Contains(m.Badges, badge) })
	switch {
	case b.Channel != m.Address.Channel, b.Account != "*" && cmp.Or(b.Account, chat.DefaultAccount) != m.Address.Account,
		b.Space != "" && b.Space != m.Space, len(b.Badges) > 0 && !hasBadge, b.Peer != "" && b.Direct == m.Group:
		return 0
	case b.Peer == "":
	case b.Direct && b.Peer == m.Sender.ID, !b.Direct && b.Peer == cmp.Or(m.Address.Thread, m.Address.Chat):
		return 6
	case !b.Direct && b.Peer == m.Address.Chat:
		return 5
	default:
		return 0
	}
	return 1 + slices.Index([]bool{b.Account == "*" && b.Space == "", b.Space == "", !hasBadge, true}, true)
}

// A BindingConfig is a [Binding] as the config has it.
type BindingConfig struct {
	AgentID string `json:"agentId"`
	Match   struct {
		Channel   string `json:"channel"`
		AccountID string `json:"accountId"`
		Peer      struct {
			Kind string `json:"kind" enum:"direct,dm,group,channel"`
			ID   string `json:"id"`
		} `json:"peer"`
		GuildID string   `json:"guildId"`
		TeamID  string   `json:"teamId"`
		Roles   []string `json:"roles"`
	} `json:"match"`
}

// Validate implements [setting.Validator].
func (b *BindingConfig) Validate() error {
	b.AgentID = strings.ToLower(b.AgentID)
	if b.AgentID == "" || b.Match.Channel == "" {
		return errors.New("a binding needs agentId and match.channel")
	}
	if peer := b.Match.Peer; (peer.Kind == "") != (peer.ID == "") {
		return errors.New("match.peer needs both kind and id")
	}
	return nil
}

func (b *BindingConfig) binding() Binding {
	m := b.Match
	return Binding{
		Agent: b.AgentID, Channel: m.Channel, Account: m.AccountID, Space: cmp.Or(m.GuildID, m.TeamID), Badges: m.Roles,
		Peer: m.Peer.ID, Direct: m.Peer.Kind == "direct" || m.Peer.Kind == "dm",
	}
}
