package discord

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/bwmarrin/discordgo"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakediscord"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

func serve(t *testing.T, server *fakediscord.Server) func(chat.State) *Bot {
	fakediscord.PassEpoch()
	network := &memnet.Network{}
	t.Cleanup(network.Serve("127.0.0.1:9003", server))
	return func(state chat.State) *Bot {
		bot, err := New(Options{Token: fakediscord.Token, APIRoot: "http://127.0.0.1:9003", ChunkLimit: 2000, Transport: network.Client().Transport, State: state})
		require.NoError(t, err)
		return bot
	}
}

func TestConformance(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		server := &fakediscord.Server{}
		connect := serve(t, server)
		return channeltest.Driver{
			VoiceMessages: true,
			Person:        fakediscord.Person, Connect: func(state chat.State) chat.Channel { return connect(state) },
			Has:  channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files | channeltest.Backlog | channeltest.Quoting,
			Post: server.Post, Reactions: server.Reactions, Seen: server.Seen, Press: server.Press, Break: server.Break, Throttle: server.Throttle,
		}
	})
}

func TestMarkup(t *testing.T) {
	for source, want := range map[string]string{
		"a < b **c** *d* ~~e~~":           `a \< b **c** *d* ~~e~~`,
		`\*x\* ||spoiler|| <@1> \[a\](b)`: `\*x\* \|\|spoiler\|\| \<@1> \[a](b)`,
		"see https://a.test/x_y_z":        "see https://a.test/x_y_z",
		"[site](https://a.test/(1))":      "[site](<https://a.test/(1)>)",
		"> one\n> two":                    "> one\n> two",
		"\\# no heading\n-# small":        "\\# no heading\n\\-# small",
		"3. a\n7. b at 12:ab:34":          `3\. a` + "\n" + `7\. b at 12\:ab\:34`,
		"**a**<i>b</i> 3~5":               "**a**\u200b*b* 3\\~5",
		"> ```\n> a\n> ```":               "> ```\n> a\n> ```",
		"[a_b](https://a.test)":           `a\_b (<https://a.test>)`,
		"# Use `**kwargs`":                "Use `**kwargs`",
		"`` a`b ``":                       "`` a`b ``",
		"````go\n```\n````":               "```go\n`\u200b`\u200b`\n```",
	} {
		require.Equal(t, want, (&Bot{chunkLimit: 2000}).Split(source)[0].Markup)
	}
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		found, err := serve(t, &fakediscord.Server{NoIntent: true, Denied: discordgo.PermissionAttachFiles})(nil).Check(t.Context())
		require.NoError(t, err)
		require.Len(t, found.Problems, 2)
		require.Contains(t, found.Problems[0], "Message Content Intent")
		require.Contains(t, found.Problems[1], "In Home the bot lacks Attach Files. Invite")
	})
}

func TestRefusalsArePermanentAndAnAbsentServerIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := serve(t, &fakediscord.Server{})(&channel.MemoryState{})
		to, chunk := chat.Address{Chat: fakediscord.Channel}, chat.Chunk{Markup: "hi"}
		for _, id := range []string{fakediscord.Hidden, "999", "../users/@me"} {
			_, err := bot.Send(t.Context(), chat.Address{Chat: id}, chunk)
			require.True(t, refused(err), "%s: %v", id, err)
		}
		require.True(t, refused(bot.Edit(t.Context(), to, "1", chunk)))
		require.True(t, refused(bot.Upload(t.Context(), to, chat.File{Name: "big", Data: make([]byte, 10<<20+1)}, "")))

		bot.root = "http://127.0.0.1:1"
		_, err := bot.Send(t.Context(), to, chunk)
		_, retry := errors.AsType[*chat.RetryError](err)
		require.True(t, retry, "%v", err)
	})
}
