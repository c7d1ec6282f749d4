package slack

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakeslack"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

func serve(t *testing.T, server *fakeslack.Server, appToken string) func(chat.State) *Bot {
	network := &memnet.Network{}
	t.Cleanup(network.Serve("127.0.0.1:9004", server))
	return func(state chat.State) *Bot {
		bot, err := New(Options{
			BotToken: fakeslack.BotToken, AppToken: appToken, SigningSecret: fakeslack.SigningSecret,
			APIRoot: "http://127.0.0.1:9004", ChunkLimit: 4000, Transport: network.Client().Transport, State: state,
		})
		require.NoError(t, err)
		return bot
	}
}

func driver(server *fakeslack.Server, connect func(chat.State) chat.Channel) channeltest.Driver {
	return channeltest.Driver{
		Person: fakeslack.Person, Connect: connect,
		Has:  channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files | channeltest.Backlog,
		Post: server.Post, Reactions: server.Reactions, Seen: server.Seen, Press: server.Press, Break: server.Break, Throttle: server.Throttle,
	}
}

func TestConformanceBySocket(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		server := &fakeslack.Server{}
		connect := serve(t, server, fakeslack.AppToken)
		return driver(server, func(state chat.State) chat.Channel { return connect(state) })
	})
}

// hooked is a bot whose webhook is served while it listens, as in a gateway.
type hooked struct {
	*Bot
	handler *atomic.Pointer[http.HandlerFunc]
}

func (h hooked) Listen(ctx context.Context, receive chat.Receiver) error {
	h.handler.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeWebhook(w, r, receive) })))
	defer h.handler.Store(nil)
	return h.Bot.Listen(ctx, receive)
}

func TestConformanceByWebhook(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver {
		var handler atomic.Pointer[http.HandlerFunc]
		server := &fakeslack.Server{Webhook: func(r *http.Request) {
			if h := handler.Load(); h != nil {
				h.ServeHTTP(httptest.NewRecorder(), r)
			}
		}}
		connect := serve(t, server, "")
		return driver(server, func(state chat.State) chat.Channel { return hooked{connect(state), &handler} })
	})
}

func TestTheWebhookTakesOnlyWhatIsSignedAndFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := serve(t, &fakeslack.Server{}, "")(&channel.MemoryState{})
		var got []string
		call := func(body, secret string, age time.Duration) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			bot.ServeWebhook(w, fakeslack.Signed(body, secret, time.Now().Add(-age)), func(_ context.Context, m chat.Message) error {
				got = append(got, m.Text)
				return nil
			})
			return w
		}
		const command = "command=%2Fchela&text=model+a%26amp%3Bb&user_id=UPERSON&channel_id=CROOM&trigger_id=1"
		require.Equal(t, http.StatusUnauthorized, call(command, "other", 0).Code)
		require.Equal(t, http.StatusUnauthorized, call(command, "", 0).Code)
		require.Equal(t, http.StatusUnauthorized, call(command, fakeslack.SigningSecret, 6*time.Minute).Code)
		require.Empty(t, got)
		require.Equal(t, http.StatusOK, call(command, fakeslack.SigningSecret, 0).Code)
		require.Equal(t, []string{"/model a&b"}, got)
		require.Equal(t, "abc", call(`{"type":"url_verification","challenge":"abc"}`, fakeslack.SigningSecret, 0).Body.String())
	})
}

func TestMarkup(t *testing.T) {
	for source, want := range map[string]string{
		"a < b **c** *d* ~~e~~":            "a &lt; b *c* _d_ ~e~",
		"hey <!channel> <@U1> `<!here>`":   "hey &lt;!channel&gt; &lt;@U1&gt; `&lt;!here&gt;`",
		`\*x\* 2 * 3 snake_case`:           "\u00ad*x* 2 * 3 snake_case",
		"[a>b](https://a.test/?x=1&y=2|3)": "<https://a.test/?x=1&amp;y=2%7C3|a&gt;b>",
		"**注意：**明天 **2*3**":                "*注意：*\u200b明天 2*3",
		"**a\nb**":                         "*a*\n*b*",
		">50% __init__.py":                 "\u00ad&gt;50% \u00ad_\u00ad_init__.py",
		"> one\n> two":                     "> one\n> two",
		"|City|°C|\n|-|-|\n|Lisbon|17|":    "```\nCity   | °C\n-------+---\nLisbon | 17\n```",
	} {
		require.Equal(t, want, (&Bot{options: Options{ChunkLimit: 4000}}).Split(source)[0].Markup)
	}
}

func TestReferencesBecomeWhatWasTyped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := serve(t, &fakeslack.Server{}, "")(nil)
		require.Equal(t, "@person #room @here a.test https://a.test/?a&b site (https://a.test) &lt;",
			bot.readable(t.Context(), "<@UPERSON> <#C1|room> <!here> <http://a.test|a.test> <https://a.test/?a&amp;b> <https://a.test|site> &amp;lt;"))
	})
}

func TestRefusedBlocksGoAsPlainText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, to := &fakeslack.Server{}, chat.Address{Chat: fakeslack.Channel}
		bot := serve(t, server, "")(nil)
		chunk := bot.Split("**May I** tell <!here> `*this*`?")[0]
		chunk.Buttons = []chat.Button{{Label: strings.Repeat("long", 20), Command: "/approve"}}
		_, err := bot.Send(t.Context(), to, chunk)
		require.NoError(t, err)
		require.Equal(t, "May I tell <!here> *this*?", server.Seen(to)[0].Text)
	})
}

func TestCheckAndSendNameWhatIsMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bot := serve(t, &fakeslack.Server{Denied: "chat:write"}, "xapp-wrong")(nil)
		found, err := bot.Check(t.Context())
		require.ErrorContains(t, err, "channels.slack.appToken")
		require.Equal(t, []string{"The bot lacks the scope chat:write: " + scopeFix + "."}, found.Problems)
		_, err = bot.Send(t.Context(), chat.Address{Chat: fakeslack.Channel}, chat.Chunk{Markup: "hi"})
		require.ErrorContains(t, err, "missing_scope chat:write")
		require.ErrorAs(t, err, new(*chat.PermanentError))
	})
}

func TestTheManifestAsksForTheScopesThatAreChecked(t *testing.T) {
	page, err := os.ReadFile("../../../docs/channels/slack.md")
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(page), "```json\n")
	text, _, _ = strings.Cut(text, "```")
	var manifest struct {
		OAuth struct {
			Scopes map[string][]string `json:"scopes"`
		} `json:"oauth_config"`
	}
	require.NoError(t, codec.Unmarshal([]byte(text), &manifest))
	require.Equal(t, Scopes(), manifest.OAuth.Scopes["bot"])
}

func TestOnlyTheSendersOwnClipIsAVoiceNote(t *testing.T) {
	var m message
	require.NoError(t, codec.Unmarshal([]byte(`{"user":"UA","files":[{"id":"F1","user":"UA","subtype":"slack_audio","mimetype":"video/mp4","size":9},
	{"id":"F2","user":"UB","subtype":"slack_audio","mimetype":"audio/webm"},{"id":"F3","user":"UA","mimetype":"audio/mpeg"}],
	"attachments":[{"is_share":true,"files":[{"id":"F4","user":"UA","subtype":"slack_audio"}]}]}`), &m))
	body, shared := (&Bot{}).body(t.Context(), &m, "")
	require.Equal(t, []chat.Attachment{{Ref: "F1", MIME: "audio/mp4", Size: 9, Voice: true}, {Ref: "F2", MIME: "audio/webm"}, {Ref: "F3", MIME: "audio/mpeg"}}, body.Attachments)
	require.Equal(t, []chat.Attachment{{Ref: "F4", MIME: "audio/mp4"}}, shared.Attachments)
}
