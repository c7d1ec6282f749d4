package config

import (
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/turn"
)

// Channels configures the chat services. One that is absent is off.
type Channels struct {
	Telegram *Telegram `json:"telegram"`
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
}

// A Group is a group chat in which the bot answers.
type Group struct {
	RequireMention bool     `json:"requireMention"`
	Tools          ToolList `json:"tools"`
}

func (g *Group) defaults() { g.RequireMention = true }

func (c *Channel) defaults() { c.Enabled, c.DMPolicy, c.GroupPolicy = true, "pairing", "allowlist" }

func (c *Channel) check() error {
	if c.DMPolicy == "open" && !slices.Contains(c.AllowFrom, "*") {
		return errors.New(`dmPolicy "open" lets anyone in; confirm it with allowFrom: ["*"]`)
	}
	return nil
}

// Telegram configures a Telegram bot.
type Telegram struct {
	Channel
	BotToken       Secret `json:"botToken"`
	APIRoot        string `json:"apiRoot" format:"url"`
	TextChunkLimit int    `json:"textChunkLimit" min:"100" max:"4096"`
	Streaming      string `json:"streaming" enum:"off"`
}

func (t *Telegram) defaults() {
	t.Channel.defaults()
	t.APIRoot, t.TextChunkLimit = "https://api.telegram.org", 4000
}
