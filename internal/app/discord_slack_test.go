package app_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakediscord"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakeslack"
)

const serviceAddress = "127.0.0.1:9010"

func withDiscord(t *testing.T, server *fakediscord.Server, keys string, test func(*testing.T, *apptest.Chela)) {
	settings := fmt.Sprintf(`channels: { discord: { token: %q, apiRoot: "http://%s", streaming: "off", %s } }`, fakediscord.Token, serviceAddress, keys)
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.Stop()
		fakediscord.PassEpoch()
		t.Cleanup(c.Net.Serve(serviceAddress, server))
		c.Start()
		test(t, c)
	})
}

func withSlack(t *testing.T, server *fakeslack.Server, keys string, test func(*testing.T, *apptest.Chela)) {
	settings := fmt.Sprintf(`channels: { slack: { botToken: %q, appToken: %q, apiRoot: "http://%s", streaming: "off", %s } }`, fakeslack.BotToken, fakeslack.AppToken, serviceAddress, keys)
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.Stop()
		t.Cleanup(c.Net.Serve(serviceAddress, server))
		c.Start()
		test(t, c)
	})
}

func seenTexts(seen []channeltest.Seen) (texts []string) {
	for _, m := range seen {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestDiscordComesBackAndLosesNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		fault    func(*fakediscord.Server)
		attempts []string
	}{
		"a cut":                {func(s *fakediscord.Server) { s.Break() }, []string{"identify", "resume"}},
		"silence":              {func(s *fakediscord.Server) { s.Deafen() }, []string{"identify", "resume"}},
		"three failed resumes": {func(s *fakediscord.Server) { s.FailResumes(4000); s.Break() }, []string{"identify", "resume", "resume", "resume", "identify"}},
		"a session timed out":  {func(s *fakediscord.Server) { s.FailResumes(4009); s.Break() }, []string{"identify", "resume", "identify"}},
		"an invalid session":   {func(s *fakediscord.Server) { s.Forget(); s.Break() }, []string{"identify", "resume", "identify"}},
	} {
		t.Run(name, func(t *testing.T) {
			server := &fakediscord.Server{}
			withDiscord(t, server, `allowFrom: ["200"]`, func(t *testing.T, c *apptest.Chela) {
				server.Post(channeltest.Post{Text: "before"})
				c.Pass(5 * time.Minute)
				tc.fault(server)
				server.Post(channeltest.Post{Text: "meanwhile"})
				c.Pass(5 * time.Minute)
				require.Equal(t, tc.attempts, server.Attempts())
				require.Equal(t, []string{"echo: before", "echo: meanwhile"}, seenTexts(server.Seen(chat.Address{Chat: fakediscord.Person})))
			})
		})
	}
}

func TestDiscordKeepsWithinItsDailySessions(t *testing.T) {
	server := &fakediscord.Server{}
	withDiscord(t, server, "", func(t *testing.T, c *apptest.Chela) {
		server.FailResumes(4009)
		for range 720 {
			server.Break()
			c.Pass(5 * time.Second)
		}
		perHour := len(slices.DeleteFunc(server.Attempts(), func(a string) bool { return a != "identify" }))
		require.InDelta(t, 3600/90, perHour, 5)
	})
}

func TestDiscordStopsWithoutItsIntentAndDisturbsNoOther(t *testing.T) {
	server := &fakediscord.Server{NoIntent: true}
	withDiscord(t, server, "", func(t *testing.T, c *apptest.Chela) {
		c.Pass(time.Hour)
		require.Equal(t, []string{"identify"}, server.Attempts())
		require.Regexp(t, "a channel has stopped.*Message Content Intent", c.Log())
		require.Equal(t, "echo: hi", c.Chat(owner, "hi"))
	})
}

func TestWhoIsHeardInADiscordThread(t *testing.T) {
	for keys, heard := range map[string]bool{
		`allowFrom: ["200"]`:                                                        false,
		`guilds: {"300": {}}`:                                                       false,
		`guilds: {"300": {}}, allowFrom: ["200"]`:                                   true,
		`guilds: {"*": {users: ["200"]}}`:                                           true,
		`guilds: {"300": {users: ["9"]}}, allowFrom: ["200"]`:                       false,
		`guilds: {"300": {users: ["200"], channels: {"301": {}}}}`:                  true,
		`guilds: {"300": {users: ["200"], channels: {"303": {}}}}`:                  false,
		`guilds: {"300": {users: ["200"], channels: {general: {}}}}`:                false,
		`guilds: {"300": {users: ["200"], channels: {"*": {}, "303": {}}}}`:         true,
		`guilds: {"300": {channels: {"301": {allow: false}}}}, groupPolicy: "open"`: false,
	} {
		t.Run(keys, func(t *testing.T) {
			server := &fakediscord.Server{}
			withDiscord(t, server, keys, func(t *testing.T, c *apptest.Chela) {
				server.Post(channeltest.Post{Group: true, Thread: true, Text: "<@&" + fakediscord.BotRole + "> hello"})
				c.Pass(time.Minute)
				require.Equal(t, heard, len(server.Seen(chat.Address{Thread: fakediscord.Thread})) == 1)
			})
		})
	}
}

func TestDiscordReadsALongBacklogThroughARateLimit(t *testing.T) {
	server := &fakediscord.Server{}
	withDiscord(t, server, `guilds: {"300": {users: ["200"]}}`, func(t *testing.T, c *apptest.Chela) {
		c.Stop()
		server.Post(channeltest.Post{Group: true, Mention: true, Text: "too old"})
		time.Sleep(25 * time.Hour)
		for i := range 120 {
			server.Post(channeltest.Post{Group: true, Text: fmt.Sprint("aside ", i)})
		}
		server.Post(channeltest.Post{Group: true, Mention: true, Text: "sum up"})
		server.Throttle(20 * time.Second)
		c.Start()
		c.Pass(time.Minute)
		require.Len(t, c.Model.Requests(), 1)
		require.Regexp(t, "sum up.*aside 118.*aside 119", string(c.Model.LastRequest().Body))
		require.NotContains(t, string(c.Model.LastRequest().Body), "too old")
	})
}

func TestASlackMentionInAThreadIsOneTurnAnsweredThere(t *testing.T) {
	server := &fakeslack.Server{}
	withSlack(t, server, `channels: {CROOM: {users: ["UPERSON"]}}`, func(t *testing.T, c *apptest.Chela) {
		thread := chat.Address{Chat: fakeslack.Channel, Thread: fakeslack.Thread}
		c.Model.Script(fakemodel.Say("<!channel> water"), fakemodel.Say("more water"))
		server.Post(channeltest.Post{Group: true, Thread: true, Mention: true, Text: "what now?"})
		c.Pass(time.Minute)
		require.Len(t, c.Model.Requests(), 1)
		require.Contains(t, string(c.Model.LastRequest().Body), fakeslack.Topic)
		require.Zero(t, server.Unanswered())

		c.Stop()
		server.Post(channeltest.Post{Group: true, Thread: true, Mention: true, Text: "and now?"})
		c.Start()
		c.Pass(time.Minute)
		require.Equal(t, []string{"<!channel> water", "more water"}, seenTexts(server.Seen(thread)))
		require.Empty(t, server.Seen(chat.Address{Chat: fakeslack.Channel}))
	})
}

func TestSlackRenewsItsSocketAndStopsWhenThatIsSwitchedOff(t *testing.T) {
	server := &fakeslack.Server{}
	withSlack(t, server, `channels: {CROOM: {users: ["UPERSON"]}}`, func(t *testing.T, c *apptest.Chela) {
		c.Pass(time.Hour)
		server.Disconnect("refresh_requested")
		c.Pass(0)
		require.Equal(t, 2, server.Opened())

		server.Break()
		for i := range 40 { // This is more than a page.
			server.Post(channeltest.Post{Group: true, Mention: i == 0, Text: fmt.Sprint("line ", i)})
		}
		c.Pass(time.Minute)
		require.Len(t, server.Seen(chat.Address{Chat: fakeslack.Channel}), 1)

		server.Disconnect("link_disabled")
		c.Pass(time.Hour)
		require.Equal(t, 3, server.Opened())
		require.Regexp(t, "a channel has stopped.*Socket Mode off", c.Log())
	})
}
