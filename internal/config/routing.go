package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
)

// A Binding sends a part of a channel to an agent.
type Binding struct {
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
func (b *Binding) Validate() error {
	b.AgentID = strings.ToLower(b.AgentID)
	if b.AgentID == "" || b.Match.Channel == "" {
		return errors.New("a binding needs agentId and match.channel")
	}
	if peer := b.Match.Peer; (peer.Kind == "") != (peer.ID == "") {
		return errors.New("match.peer needs both kind and id")
	}
	return nil
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	var ids []string
	for _, agent := range c.AgentList() {
		ids = append(ids, agent.ID)
	}
	for _, b := range c.Bindings {
		if !slices.Contains(ids, b.AgentID) {
			return fmt.Errorf("a binding names the agent %q, which does not exist; %s", b.AgentID, suggest.Choice(b.AgentID, ids))
		}
	}
	return nil
}

// Validate implements [setting.Validator].
func (s *Session) Validate() error {
	seen := map[string]bool{}
	for _, ids := range s.IdentityLinks {
		for _, id := range ids {
			if !strings.Contains(id, ":") || seen[id] {
				return fmt.Errorf(`identityLinks: write %q as "channel:id", and under one name only`, id)
			}
			seen[id] = true
		}
	}
	return nil
}
