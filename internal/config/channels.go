package config

import (
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/turn"
)

// Channels configures the chat services. One that is absent is off.
type Channels struct {
	Telegram  *Telegram  `json:"telegram"`
	Discord   *Discord   `json:"discord"`
	Slack     *Slack     `json:"slack"`
	Matrix    *Matrix    `json:"matrix"`
	Mail      *Mail      `json:"mail"`
	WebSocket *WebSocket `json:"websocket"`
}

// Channel holds the keys that every channel has.
type Channel struct {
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
}

// A Group is a group chat in which the bot answers.
type Group struct {
	RequireMention bool     `json:"requireMention"`
	Tools          ToolList `json:"tools"`
	// Closed and Users come from a [Room].
	Closed bool
	Users  []string
}

func (g *Group) defaults() { g.RequireMention = true }

// NewChannel returns the settings of a channel that sets none.
func NewChannel() *Channel {
	c := &Channel{}
	c.defaults()
	return c
}

// Common returns the keys that a service shares with all others.
func (c *Channel) Common() *Channel { return c }

func (c *Channel) defaults() {
	c.Enabled, c.DMPolicy, c.GroupPolicy, c.HistoryLimit, c.Streaming = true, "pairing", "allowlist", 20, "partial"
}

func (c *Channel) check() error {
	if c.DMPolicy == "open" && !slices.Contains(c.AllowFrom, "*") {
		return errors.New(`dmPolicy "open" lets anyone in; confirm it with allowFrom: ["*"]`)
	}
	return nil
}
