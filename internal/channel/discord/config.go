package discord

import (
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures a Discord bot.
type Config struct {
	channel.Config
	channel.Several[Config]
	Token          setting.Secret `json:"token"`
	APIRoot        string         `json:"apiRoot" format:"url"`
	TextChunkLimit int            `json:"textChunkLimit" min:"100" max:"2000"`
	// Guilds are the servers in which the bot answers, by id, or "*" for all others.
	Guilds map[string]Guild `json:"guilds"`
}

// Common returns the shared keys, with the guilds and their channels among the groups.
func (c *Config) Common() *channel.Config {
	common := c.WithOwnGroups()
	for id, guild := range c.Guilds {
		whole := guild.Over(channel.Group{RequireMention: true})
		rest, listed := guild.Channels["*"]
		others := rest.Over(whole)
		others.Closed = others.Closed || len(guild.Channels) > 0 && !listed
		common.Groups[id] = others
		for id, room := range guild.Channels {
			if id != "*" {
				common.Groups[id] = room.Over(whole)
			}
		}
	}
	return common
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.APIRoot, c.TextChunkLimit = "https://discord.com/api", 2000
}

// A Guild is a Discord server.
type Guild struct {
	channel.Room
	// Channels, if given, are the only ones in which the bot answers, by id or "*".
	Channels map[string]channel.Room `json:"channels"`
}

// The environment may hold the default account's secrets.
const tokenVar = "DISCORD_BOT_TOKEN"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		OwnerID:   "numeric Discord user id",
		Intro:     "Make an application in the Discord Developer Portal. On its Bot page, switch on Message Content Intent and reset the token.",
		Fields:    []channel.Field{{Key: "token", Question: "Bot token", Var: tokenVar}},
		IDPattern: `^\d+$`, UserPattern: `^\d+$`,
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	return New(Options{Token: l.Secret(c.Token, tokenVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport, State: l.State})
}
