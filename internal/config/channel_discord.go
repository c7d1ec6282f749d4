package config

import "maps"

// Discord configures a Discord bot.
type Discord struct {
	Channel
	Several[Discord]
	Token          Secret `json:"token"`
	APIRoot        string `json:"apiRoot" format:"url"`
	TextChunkLimit int    `json:"textChunkLimit" min:"100" max:"2000"`
	// Guilds are the servers in which the bot answers, by id, or "*" for all others.
	Guilds map[string]Guild `json:"guilds"`
}

// A Guild is a Discord server.
type Guild struct {
	Room
	// Channels, if given, are the only ones in which the bot answers, by id or "*".
	Channels map[string]Room `json:"channels"`
}

// A Room is a channel on Discord or Slack. What it leaves out is as in its server.
type Room struct {
	Allow          *bool     `json:"allow"`
	Enabled        *bool     `json:"enabled"`
	RequireMention *bool     `json:"requireMention"`
	Tools          *ToolList `json:"tools"`
	// Users, if any, are the only people who are heard there.
	Users []string `json:"users"`
}

// over lays the room's keys over g.
func (r Room) over(g Group) Group {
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

// withOwnGroups returns a copy whose groups can be added to.
func (c *Channel) withOwnGroups() *Channel {
	common := *c
	common.Groups = map[string]Group{}
	maps.Copy(common.Groups, c.Groups)
	return &common
}

// Common returns the shared keys, with the guilds and their channels among the groups.
func (d *Discord) Common() *Channel {
	common := d.withOwnGroups()
	for id, guild := range d.Guilds {
		whole := guild.over(Group{RequireMention: true})
		rest, listed := guild.Channels["*"]
		others := rest.over(whole)
		others.Closed = others.Closed || len(guild.Channels) > 0 && !listed
		common.Groups[id] = others
		for id, room := range guild.Channels {
			if id != "*" {
				common.Groups[id] = room.over(whole)
			}
		}
	}
	return common
}

func (d *Discord) defaults() {
	d.Channel.defaults()
	d.APIRoot, d.TextChunkLimit = "https://discord.com/api", 2000
}
