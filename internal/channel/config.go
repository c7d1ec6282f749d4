package channel

import (
	"errors"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// NewConfig returns the settings of a channel that sets none.
func NewConfig() *Config {
	c := &Config{}
	c.SetDefaults()
	return c
}

// Config holds the keys that every channel has.
type Config struct {
	Enabled        bool                 `json:"enabled"`
	DMPolicy       string               `json:"dmPolicy" enum:"pairing,allowlist,open,disabled"`
	AllowFrom      []string             `json:"allowFrom"`
	UserRoles      map[string]turn.Role `json:"userRoles"`
	GroupPolicy    string               `json:"groupPolicy" enum:"allowlist,open,disabled"`
	GroupAllowFrom []string             `json:"groupAllowFrom"`
	// Groups are by chat id, or "*" for all others.
	Groups map[string]Group `json:"groups"`
	// HistoryLimit is how many unanswered group messages come with the next mention.
	HistoryLimit int    `json:"historyLimit" min:"0" max:"200"`
	AllowBots    bool   `json:"allowBots"`
	Streaming    string `json:"streaming" enum:"partial,progress,off"`
	ReplyToMode  string `json:"replyToMode" enum:"off,first,all,batched"`
}

// Common returns the keys that a service shares with all others.
func (c *Config) Common() *Config { return c }

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Enabled, c.DMPolicy, c.GroupPolicy, c.HistoryLimit, c.Streaming = true, "pairing", "allowlist", 20, "partial"
	c.ReplyToMode = "off"
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if c.DMPolicy == "open" && !slices.Contains(c.AllowFrom, "*") {
		return errors.New(`dmPolicy "open" lets anyone in; confirm it with allowFrom: ["*"]`)
	}
	return nil
}

// WithOwnGroups returns a copy whose groups can be added to.
func (c *Config) WithOwnGroups() *Config {
	common := *c
	common.Groups = map[string]Group{}
	maps.Copy(common.Groups, c.Groups)
	return &common
}

// A Group is a group chat in which the bot answers.
type Group struct {
	RequireMention bool            `json:"requireMention"`
	Tools          policy.ToolList `json:"tools"`
	// Closed and Users come from a [Room].
	Closed bool
	Users  []string
}

// SetDefaults implements [setting.Defaulter].
func (g *Group) SetDefaults() { g.RequireMention = true }

// A Room is a channel on Discord or Slack. What it leaves out is as in its server.
type Room struct {
	Allow          *bool            `json:"allow"`
	Enabled        *bool            `json:"enabled"`
	RequireMention *bool            `json:"requireMention"`
	Tools          *policy.ToolList `json:"tools"`
	// Users, if any, are the only people who are heard there.
	Users []string `json:"users"`
}

// Over lays the room's keys over g.
func (r Room) Over(g Group) Group {
	g.Closed = g.Closed || r.Allow != nil && !*r.Allow || r.Enabled != nil && !*r.Enabled
	if r.RequireMention != nil {
		g.RequireMention = *r.RequireMention
	}
	if r.Tools != nil {
		g.Tools = *r.Tools
	}
	if len(r.Users) > 0 {
		g.Users = r.Users
	}
	return g
}

// Several gives further accounts to the service whose settings T embed it. Each
// starts from the service's own keys, other than its secrets.
type Several[T any] struct {
	Accounts map[string]*T `json:"accounts" inherits:"true"`
}

// Access returns who may write to the account. defaultRole is for those who are given none.
func (c *Config) Access(defaultRole turn.Role) Access {
	access := Access{
		Policy: DMPolicy(c.DMPolicy), AllowFrom: c.AllowFrom, Roles: c.UserRoles, DefaultRole: defaultRole, AllowBots: c.AllowBots,
		GroupPolicy: c.GroupPolicy, GroupAllowFrom: c.GroupAllowFrom, Groups: map[string]bool{}, GroupUsers: map[string][]string{},
	}
	for id, group := range c.Groups {
		access.Groups[id] = group.RequireMention
		if group.Closed {
			access.GroupUsers[id] = nil
		} else if len(group.Users) > 0 {
			access.GroupUsers[id] = group.Users
		}
	}
	return access
}
