package mattermost

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	fake "github.com/chela-agent/chela/internal/testkit/fakemattermost"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

func serve(t *testing.T, server http.Handler, callback string) func(chat.State) chat.Channel {
	network := &memnet.Network{}
	t.Cleanup(network.Serve("127.0.0.1:8065", server))
	c := &Config{BaseURL: "http://127.0.0.1:8065/api/v4/", BotToken: fake.Token}
	c.SetDefaults()
	c.Interactions.CallbackBaseURL = callback
	return func(state chat.State) chat.Channel {
		bot, err := c.Connect(channel.Link{Account: chat.DefaultAccount, HTTP: network.Client(), State: state, Log: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		return bot
	}
}

// hooked is a bot whose webhook is served while it listens, as in a gateway.
type hooked struct {
	withButtons
	handler *atomic.Pointer[http.HandlerFunc]
}

func (h hooked) Listen(ctx context.Context, receive chat.Receiver) error {
	h.handler.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeWebhook(w, r, receive) })))
	return h.withButtons.Listen(ctx, receive)
}

func TestConformance(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		var handler atomic.Pointer[http.HandlerFunc]
		server := &fake.Server{Call: func(r *http.Request) { handler.Load().ServeHTTP(httptest.NewRecorder(), r) }}
		connect := serve(t, server, "http://127.0.0.1:18789")
		return channeltest.Driver{
			Person: fake.Person, Connect: func(state chat.State) chat.Channel { return hooked{connect(state).(withButtons), &handler} },
			Has: channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files |
				channeltest.Backlog | channeltest.Quoting,
			Post: server.Post, Seen: server.Seen, Press: server.Press, Reactions: server.Reactions, Break: server.Break, Throttle: server.Throttle,
		}
	})
}

// hear listens for a minute, in which the person may do something.
func hear(t *testing.T, bot chat.Channel, meanwhile func()) (heard []chat.Message, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	time.AfterFunc(time.Second, meanwhile)
	err = bot.Listen(ctx, func(_ context.Context, m chat.Message) error {
		heard = append(heard, m)
		return nil
	})
	return heard, err
}

func TestCatchingUpReadsEveryPageAndThreadOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, state := &fake.Server{}, &channel.MemoryState{}
		restart := serve(t, server, "")
		server.Post(channeltest.Post{Text: "before the first start"})
		time.Sleep(time.Minute)
		heard, _ := hear(t, restart(state), func() {})
		require.Empty(t, heard)
		var want, got []string
		for i := range 450 {
			want = append(want, fmt.Sprint("post ", i))
			server.Post(channeltest.Post{Text: want[i], Group: i%10 != 0, Thread: i%10 == 1})
		}
		for range 2 {
			heard, _ = hear(t, restart(state), func() {})
			for _, m := range heard {
				got = append(got, m.Text)
			}
		}
		require.Equal(t, want, got)
	})
}

func TestAnEventThatTheServerLeftOutIsCaughtUpWith(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.Server{}
		bot := serve(t, server, "")(&channel.MemoryState{})
		_, err := hear(t, bot, func() { server.Miss("dropped"); server.Post(channeltest.Post{Text: "next"}) })
		require.ErrorContains(t, err, "left out events")
		heard, _ := hear(t, bot, func() {})
		require.Len(t, heard, 2)
		require.Equal(t, "dropped", heard[0].Text)
	})
}

func TestKindsOfPost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.Server{}
		inThread := fmt.Sprintf(`"channel_id":%q,"root_id":%q,`, fake.Channel, fake.Thread)
		heard, _ := hear(t, serve(t, server, "")(&channel.MemoryState{}), func() {
			for _, post := range []string{
				`"type":"system_join_channel","message":"joined"`,
				`"message":" /new"`,
				`"props":{"attachments":[{"title":"Build","title_link":"https://e.test","fields":[{"title":"Tests","value":3}]}],"from_webhook":true}`,
				`"type":"custom_poll","props":{"attachments":7}`,
				`"message":"see this","metadata":{"embeds":[{"data":{"post":{"id":"p","user_id":"u","message":"theirs"}}},{"data":{"title":"A page"}},{}]}`,
				inThread + `"message":"@chela-two and a@chela"`, inThread + `"message":"ask @Chela."`, inThread + `"message":"@chela, again"`,
			} {
				require.NoError(t, server.Push("{"+post+"}"))
			}
		})
		require.Len(t, heard, 7)
		require.Equal(t, "/new", heard[0].Text)
		require.Equal(t, "Build (https://e.test)\nTests: 3", heard[1].Embedded)
		require.True(t, heard[1].Bot)
		require.Equal(t, "integration:"+fake.Person, heard[1].Sender.ID)
		require.Equal(t, []string{"card"}, heard[2].Unread)
		require.Equal(t, []string{"theirs", "u", "A page"}, []string{heard[3].Quote.Text, heard[3].Quote.Sender.ID, heard[3].Embedded})
		require.Equal(t, []bool{false, true, true}, []bool{heard[4].Mentioned, heard[5].Mentioned, heard[6].Mentioned})
		require.Equal(t, fake.Topic, heard[5].Quote.Text)
		require.Nil(t, heard[6].Quote)
	})
}

func TestMarkup(t *testing.T) {
	for source, want := range map[string]string{
		"**a** *b* ~~c~~ [d](https://e.test/(x))": "**a** *b* ~~c~~ [d](https://e.test/%28x%29)",
		"@all _@here a@b.test `@all` @@all":       "@\u200ball \\_@\u200bhere a@b.test `@all` @\u200b@\u200ball",
		"https://e.test/@a_b :smile: 12:ab:34":    "https://e.test/@a_b :\u200bsmile: 12:ab:34",
		"``a`b`` \\*c\\*":                         "`` a`b `` \\*c\\*",
	} {
		require.Equal(t, want, (&Bot{chunkLimit: 4000}).Split(source)[0].Markup)
	}
}

func TestOnlyAPressOfTheBotsOwnButtonCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var genuine []byte
		server := &fake.Server{Call: func(r *http.Request) {
			require.Equal(t, "http://127.0.0.1:18789/channels/mattermost/default", r.URL.String())
			genuine, _ = io.ReadAll(r.Body)
		}}
		bot, to := serve(t, server, "http://127.0.0.1:18789/")(nil).(withButtons), chat.Address{Chat: fake.Channel, Thread: fake.Thread}
		_, err := bot.Send(t.Context(), to, chat.Chunk{Markup: "May I?", Buttons: []chat.Button{{Label: "Deny", Command: "/deny ab12"}}})
		require.NoError(t, err)
		server.Press(server.Seen(to)[0], "Deny")
		var heard []chat.Message
		for body, want := range map[string]int{
			string(genuine): http.StatusOK, "{}": http.StatusUnauthorized,
			strings.Replace(string(genuine), "/deny", "/approve", 1):       http.StatusUnauthorized,
			strings.Replace(string(genuine), fake.Channel, fake.Direct, 1): http.StatusUnauthorized,
		} {
			w := httptest.NewRecorder()
			bot.ServeWebhook(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), func(_ context.Context, m chat.Message) error {
				heard = append(heard, m)
				return nil
			})
			require.Equal(t, want, w.Code)
		}
		require.Len(t, heard, 1)
		require.Equal(t, to, heard[0].Address)
	})
}

func TestSendingWithoutButtonsOrAThreadOrAnEmoji(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, to := &fake.Server{}, chat.Address{Chat: fake.Person}
		bot := serve(t, server, "")(nil).(*Bot)
		chunk := bot.Split("May I? `/approve ab12`")[0]
		chunk.Buttons, chunk.ReplyTo = []chat.Button{{Label: "Allow", Command: "/approve ab12"}}, "gonegonegonegonegonegone00"
		id, err := bot.Send(t.Context(), to, chunk)
		require.NoError(t, err)
		require.Contains(t, server.Seen(to)[0].Text, "Begin with @chela")
		require.Empty(t, server.Seen(to)[0].Buttons)
		require.ErrorContains(t, bot.React(t.Context(), to, id, "🦀", false), "try 👍")
		require.ErrorAs(t, bot.Delete(t.Context(), to, "../users/me"), new(*chat.PermanentError))
	})
}

func TestAllPartsOfAReplyGoIntoTheSameThread(t *testing.T) {
	for mode, want := range map[string]string{"off": "off", "first": "all", "batched": "all"} {
		require.Equal(t, want, (&Config{Config: channel.Config{ReplyToMode: mode}}).Common().ReplyToMode)
	}
}

func TestAProxysAnswerLosesNoReply(t *testing.T) {
	for _, proxy := range []http.Handler{http.NotFoundHandler(), http.RedirectHandler("/elsewhere", http.StatusMovedPermanently)} {
		synctest.Test(t, func(t *testing.T) {
			_, err := serve(t, proxy, "")(nil).Send(t.Context(), chat.Address{Chat: fake.Person}, chat.Chunk{Markup: "hi"})
			require.ErrorAs(t, err, new(*chat.RetryError))
			require.ErrorContains(t, err, "baseUrl")
		})
	}
}

func TestThePageOfAChannelStandsForItsServer(t *testing.T) {
	for address, want := range map[string]string{
		"https://a.test/": "https://a.test", "https://a.test/home/channels/town-square": "https://a.test",
		"https://a.test:8065/chat/home/messages/@ana": "https://a.test:8065/chat", "https://a.test/admin_console/about": "https://a.test",
		"https://a.test/apps/messages": "https://a.test/apps/messages", "https://a.test/channels/x": "https://a.test/channels/x",
	} {
		require.Equal(t, want, serverOf(address))
	}
}
