package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// contentFlags are an application's two ways to have the message content intent.
	contentFlags   = 1<<18 | 1<<19
	maxCommands    = 100
	maxName        = 32
	maxDescription = 100
)

type application struct {
	ID    string `json:"id"`
	Flags int    `json:"flags"`
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	var me discordgo.User
	var app application
	var guilds []discordgo.UserGuild
	for path, result := range map[string]any{"/users/@me": &me, "/applications/@me": &app, "/users/@me/guilds": &guilds} {
		if err := b.get(ctx, path, result); err != nil {
			return chat.Identity{}, err
		}
	}
	found := chat.Identity{Name: "@" + me.Username}
	if app.Flags&contentFlags == 0 {
		found.Problems = append(found.Problems, "The bot cannot connect yet: "+intentFix+".")
	}
	_, all := missingPermissions(0)
	invite := fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", app.ID, all)
	if len(guilds) == 0 {
		found.Problems = append(found.Problems, "The bot is in no server, so nobody can write to it. Invite it: "+invite)
	}
	for _, guild := range guilds {
		if names, _ := missingPermissions(guild.Permissions); len(names) > 0 && guild.Permissions&discordgo.PermissionAdministrator == 0 {
			found.Problems = append(found.Problems, fmt.Sprintf("In %s the bot lacks %s. Invite it again: %s", guild.Name, strings.Join(names, ", "), invite))
		}
	}
	return found, nil
}

// missingPermissions returns the permissions that the bot needs beyond those granted.
func missingPermissions(granted int64) (names []string, bits int64) {
	for _, p := range []struct {
		bit  int64
		name string
	}{
		{discordgo.PermissionViewChannel, "View Channels"},
		{discordgo.PermissionSendMessages, "Send Messages"},
		{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads"},
		{discordgo.PermissionAttachFiles, "Attach Files"},
		{discordgo.PermissionAddReactions, "Add Reactions"},
		{discordgo.PermissionReadMessageHistory, "Read Message History"},
	} {
		if granted&p.bit == 0 {
			names, bits = append(names, p.name), bits|p.bit
		}
	}
	return names, bits
}

var commandShape = lazy.Regexp(`^[a-z0-9_-]+$`)

// SetMenu implements [chat.Menu]. Each command takes the rest of its line as one option.
func (b *Bot) SetMenu(ctx context.Context, commands []chat.Command) error {
	var app application
	if err := b.get(ctx, "/applications/@me", &app); err != nil {
		return err
	}
	rest := []*discordgo.ApplicationCommandOption{{Type: discordgo.ApplicationCommandOptionString, Name: "text", Description: "What follows the command"}}
	menu := []discordgo.ApplicationCommand{}
	for _, c := range commands {
		if commandShape().MatchString(c.Name) && len(c.Name) <= maxName && len(menu) < maxCommands {
			menu = append(menu, discordgo.ApplicationCommand{Name: c.Name, Description: textfile.Head(cmp.Or(c.Description, c.Name), maxDescription), Options: rest})
		}
	}
	return b.call(ctx, http.MethodPut, "/applications/"+app.ID+"/commands", menu, nil)
}
