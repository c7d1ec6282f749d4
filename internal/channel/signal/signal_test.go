package signal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakesignal"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

const features = channeltest.Groups | channeltest.Quotes | channeltest.Edits | channeltest.Files | channeltest.Quoting

func newConfig() *Config {
	c := &Config{Account: fakesignal.Bot}
	c.SetDefaults()
	c.AllowFrom = []string{fakesignal.Person}
	return c
}

func connect(t *testing.T, c *Config, l channel.Link) *Bot {
	l.Log = slog.New(slog.DiscardHandler)
	bot, err := c.Connect(l)
	require.NoError(t, err)
	return bot.(*Bot)
}

func overHTTP(t *testing.T, server http.Handler, c *Config) func(chat.State) *Bot {
	network := &memnet.Network{}
	t.Cleanup(network.Serve("127.0.0.1:8080", server))
	c.HTTPURL = "http://127.0.0.1:8080/"
	return func(state chat.State) *Bot { return connect(t, c, channel.Link{HTTP: network.Client(), State: state}) }
}

func driver(server *fakesignal.Server, has channeltest.Feature, connect func(chat.State) *Bot) channeltest.Driver {
	return channeltest.Driver{
		Person: fakesignal.Person, Has: has, VoiceMessages: true, Connect: func(state chat.State) chat.Channel { return connect(state) },
		Post: server.Post, Seen: server.Seen, Reactions: server.Reactions, Throttle: server.Throttle,
	}
}

func TestConformanceOverHTTP(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		server := &fakesignal.Server{}
		return driver(server, features, overHTTP(t, server, newConfig()))
	})
}

// hear returns what a bot makes of some envelopes.
func hear(t *testing.T, bot *Bot, server *fakesignal.Server, envelopes ...string) (heard []chat.Message) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
	defer cancel()
	for _, envelope := range envelopes {
		server.Push(envelope)
	}
	require.ErrorIs(t, bot.Listen(ctx, func(_ context.Context, m chat.Message) error {
		heard = append(heard, m)
		return nil
	}), context.DeadlineExceeded)
	synctest.Wait()
	return heard
}

func from(number, uuid string) string {
	return fmt.Sprintf(`"sourceNumber":%q,"sourceUuid":%q,"dataMessage":{"timestamp":1,"message":"hi"}`, number, uuid)
}

func TestANumberAndAUUIDAreOnePersonAndTheNumbersNextHolderIsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const number, first, next = "+15550000009", "11111111-0000-4000-8000-000000000000", "22222222-0000-4000-8000-000000000000"
		server, state := &fakesignal.Server{}, &channel.MemoryState{}
		restart := overHTTP(t, server, newConfig())
		var ids []string
		for _, envelope := range []string{
			from("", fakesignal.PersonUUID), from("+15550000003", fakesignal.PersonUUID), from(fakesignal.Person, next),
			from("", first), from(number, first), from(number, ""), from(number, next),
		} {
			ids = append(ids, hear(t, restart(state), server, envelope)[0].Sender.ID)
		}
		require.Equal(t, []string{fakesignal.Person, fakesignal.Person, "uuid:" + next, "uuid:" + first, "uuid:" + first, "uuid:" + first, "uuid:" + next}, ids)
		bot := restart(state)
		for written, id := range map[string]string{
			"+1 (555) 000-0002": fakesignal.Person, "0A0A0A0A-0000-4000-8000-000000000002": fakesignal.Person, number: "uuid:" + first, "*": "*",
		} {
			require.Equal(t, id, bot.SenderID(written))
		}
		recipient, err := bot.recipient(fakesignal.Person)
		require.NoError(t, err)
		require.Equal(t, fakesignal.PersonUUID, recipient)
	})
}

func TestAListedPersonIsNoStrangerAfterAStartWithoutANetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, up := &fakesignal.Server{}, time.Now().Add(10*time.Second)
		bot := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && time.Now().Before(up) {
				_, _ = fmt.Fprint(w, `{"jsonrpc":"2.0","error":{"code":-3,"message":"Unable to check if users are registered"},"id":1}`)
			} else {
				server.ServeHTTP(w, r)
			}
		}), newConfig())(&channel.MemoryState{})
		require.Equal(t, fakesignal.Person, hear(t, bot, server, from("", fakesignal.PersonUUID))[0].Sender.ID)
	})
}

func TestOnItsOwnersNumberTheBotKeepsToNoteToSelf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, c := &fakesignal.Server{}, newConfig()
		sent := func(to, rest string) string {
			return fmt.Sprintf(`"sourceNumber":%q,"sourceUuid":%q,"syncMessage":{"sentMessage":{"destinationUuid":%q,"timestamp":5,%s}}`, fakesignal.Bot, fakesignal.BotUUID, to, rest)
		}
		envelopes := []string{
			sent(fakesignal.PersonUUID, `"message":"to a friend"`), from(fakesignal.Person, fakesignal.PersonUUID),
			sent("", `"message":"to a group","groupInfo":{"groupId":"`+fakesignal.Group+`"}`), sent(fakesignal.BotUUID, `"message":"a note"`),
		}
		restart := overHTTP(t, server, c)
		heard := hear(t, restart(&channel.MemoryState{}), server, envelopes...)
		require.Len(t, heard, 1)
		require.Equal(t, fakesignal.Person, heard[0].Sender.ID)

		c.SelfChatMode = true
		bot := restart(&channel.MemoryState{})
		heard = hear(t, bot, server, envelopes...)
		require.Len(t, heard, 1)
		require.Equal(t, []string{"a note", fakesignal.Bot}, []string{heard[0].Text, heard[0].Address.Chat})
		_, err := bot.Send(t.Context(), heard[0].Address, bot.Split("noted")[0])
		require.NoError(t, err)
		require.Len(t, server.Seen(heard[0].Address), 1)
		_, err = bot.Send(t.Context(), chat.Address{Chat: fakesignal.Person}, bot.Split("hello")[0])
		require.ErrorAs(t, err, new(*chat.PermanentError))
	})
}

func TestKindsOfMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakesignal.Server{}
		var envelopes []string
		for _, data := range []string{
			`"reaction":{"emoji":"👍"}`, `"groupInfo":{"groupId":"a=","type":"UPDATE"}`, `"remoteDelete":{"timestamp":1}`,
			`"message":"👍 \uFFFC and \uFFFC","groupInfo":{"groupId":"a="},"mentions":[{"uuid":"` + fakesignal.BotUUID + `","start":9,"length":1},
			 {"number":"+15550000007","start":3,"length":1},{"start":99,"length":1},{"start":-1,"length":1}]`,
			`"attachments":[{"contentType":"audio/aac","id":"a.aac"},{"contentType":"audio/mpeg","filename":"song.mp3","id":"b.mp3"}]`,
			`"message":"long","attachments":[{"contentType":"text/x-signal-plain","id":"c.txt","size":4}],"previews":[{"title":"A page"}]`,
			`"sticker":{"packId":"ab","stickerId":1}`,
			`"pollCreate":{"question":"Tea?","options":["Yes","No"]},"contacts":[{"name":{"given":"Plumber"},"phone":[{"value":"+15550000008"}]}]`,
			`"message":"this","groupInfo":{"groupId":"a="},"quote":{"id":7,"authorUuid":"` + fakesignal.BotUUID + `","attachments":[{"thumbnail":{"id":"t.jpg"}}]}`,
		} {
			envelopes = append(envelopes, fakesignal.From+`"dataMessage":{"timestamp":1,`+data+`}`)
		}
		heard := hear(t, overHTTP(t, server, newConfig())(&channel.MemoryState{}), server, append(envelopes, `"timestamp":1`)...)
		require.Len(t, heard, 6)
		require.Equal(t, "👍 @+15550000007 and @"+fakesignal.Bot, heard[0].Text)
		require.True(t, heard[0].Mentioned)
		require.Equal(t, []chat.Attachment{{MIME: "audio/aac", Ref: "a.aac", Voice: true}, {Name: "song.mp3", MIME: "audio/mpeg", Ref: "b.mp3"}}, heard[1].Attachments)
		require.Empty(t, heard[2].Attachments)
		require.Equal(t, "A page", heard[2].Embedded)
		require.Equal(t, []string{"sticker"}, heard[3].Unread)
		require.Equal(t, []string{"[a poll] Tea?\n- Yes\n- No", "[a contact] Plumber, +15550000008"}, []string{heard[4].Text, heard[4].Embedded})
		require.True(t, heard[5].Mentioned && heard[5].Quote.Own)
		require.Equal(t, chat.MessageID("7/"+fakesignal.Bot), heard[5].Quote.Handle)
		require.Equal(t, []chat.Attachment{{Ref: "t.jpg"}}, heard[5].Quote.Attachments)
	})
}

func TestStylesAreRangesOfUTF16AndTextCannotMakeOne(t *testing.T) {
	bot := &Bot{options: options{ChunkLimit: 4000}}
	text, styles := unfold(bot.Split("👍 **a *b*** `c` \uFDD0d\uFDEF [e](https://e.test)")[0].Markup)
	require.Equal(t, "👍 a b c \uFFFDd\uFFFD e (https://e.test)", text)
	require.Equal(t, []string{"5:1:ITALIC", "3:3:BOLD", "7:1:MONOSPACE"}, styles)
}

func TestAMessageThatCannotBeStoredIsHeldUntilItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, attempts := &fakesignal.Server{}, 0
		server.Post(channeltest.Post{Text: "keep this"})
		ctx, cancel := context.WithCancel(t.Context())
		err := overHTTP(t, server, newConfig())(&channel.MemoryState{}).Listen(ctx, func(context.Context, chat.Message) error {
			attempts++
			if attempts < 10 {
				return errors.New("the disk is full")
			}
			cancel()
			return nil
		})
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, 10, attempts)
	})
}

func TestADaemonThatFallsSilentIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		}), newConfig())(&channel.MemoryState{})
		require.ErrorContains(t, bot.Listen(t.Context(), nil), "fallen silent")
	})
}

func TestFailuresSayWhetherToTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, c, to := &fakesignal.Server{}, newConfig(), chat.Address{Chat: fakesignal.Person}
		restart := overHTTP(t, server, c)
		bot := restart(&channel.MemoryState{})
		for kind, permanent := range map[string]bool{"NETWORK_FAILURE": false, "UNREGISTERED_FAILURE": true} {
			server.Fail(-1, `"type":"`+kind+`"`)
			_, err := bot.Send(t.Context(), to, bot.Split("hi")[0])
			require.Error(t, err)
			require.Equal(t, permanent, errors.As(err, new(*chat.PermanentError)), kind)
		}
		chunk := bot.Split("hi")[0]
		chunk.ReplyTo = "5/+15550000404"
		id, err := bot.Send(t.Context(), to, chunk)
		require.NoError(t, err, "a quote of someone who has left is dropped")
		require.ErrorContains(t, bot.Delete(t.Context(), to, handle(time.Now().UnixMilli(), fakesignal.Person)), "own messages")
		time.Sleep(25 * time.Hour)
		require.ErrorContains(t, bot.Edit(t.Context(), to, id, chunk), "24 hours")
		file := chat.File{Name: "a,b;c=d é.txt", MIME: "text/plain; charset=utf-8", Data: []byte("x")}
		require.NoError(t, bot.Upload(t.Context(), to, file, ""))
		require.Equal(t, file.Name, server.Seen(to)[1].File.Name)

		c.Account = "+15550000404"
		_, err = restart(&channel.MemoryState{}).Check(t.Context())
		require.ErrorContains(t, err, "channels.signal.account")
	})
}

func TestAGroupInGroupAllowFromLetsItsMembersIn(t *testing.T) {
	c := newConfig()
	c.GroupAllowFrom, c.Groups = []string{"signal:group:a=", "b=", fakesignal.Person}, map[string]channel.Group{"b=": {}}
	require.Equal(t, map[string]channel.Group{"a=": {RequireMention: true, Users: []string{"*"}}, "b=": {Users: []string{"*"}}}, c.Common().Groups)
}
