package app

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/chela-agent/chela/internal/channel/discord"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func discordService() Service {
	const tokenVar = "DISCORD_BOT_TOKEN"
	return newService(Service{
		Name: "discord", OwnerID: "numeric Discord user id",
		Intro:  "Make an application in the Discord Developer Portal. On its Bot page, switch on Message Content Intent and reset the token.",
		Fields: []Field{{Key: "token", Question: "Bot token", Var: tokenVar}},
	}, func(c *config.Channels) *config.Discord { return c.Discord }, func(c *config.Discord, l link) (chat.Channel, error) {
		l.reportNames("discord", c.Common(), `^\d+$`)
		return discord.New(discord.Options{Token: l.secret(c.Token, tokenVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport, State: l.State})
	})
}

// reportNames points out groups and their users that are given by name, and so match nothing.
func (l link) reportNames(service string, c *config.Channel, idPattern string) {
	if l.App == nil {
		return
	}
	names := slices.Collect(maps.Keys(c.Groups))
	for _, group := range c.Groups {
		names = append(names, group.Users...)
	}
	isID := regexp.MustCompile(idPattern + `|^\*$|^` + service + `:`)
	slices.Sort(names)
	for _, name := range slices.Compact(slices.DeleteFunc(names, isID.MatchString)) {
		l.App.configProblems = append(l.App.configProblems, fmt.Sprintf("channels.%s: %q matches nothing, since names can change; write its id instead", service, name))
	}
}
