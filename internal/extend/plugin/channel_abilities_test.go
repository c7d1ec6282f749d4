package plugin_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakechat"
	"github.com/chela-agent/chela/internal/testkit/need"
)

func TestAChannelWithEveryAbility(t *testing.T) {
	need.Program(t, "node")
	var current atomic.Pointer[fakechat.Service]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
	defer server.Close()
	fresh := func() *fakechat.Service {
		current.Store(&fakechat.Service{})
		return current.Load()
	}
	entry, err := filepath.Abs("testdata/relay/index.js")
	require.NoError(t, err)
	host := plugin.Start(plugin.Options{
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Home: t.TempDir(), HookTimeout: time.Minute, Config: codec.Raw("{}"),
		Specs: []plugin.Spec{{ID: "relay", Entry: entry, Config: fmt.Appendf(nil, `{"url":%q}`, server.URL)}},
	})
	defer func() { require.NoError(t, host.Close()) }()
	require.NoError(t, host.Trouble())
	relay, to := host.Channel("relay", host.Catalog()[0].Channels[0]), chat.Address{Chat: fakechat.Person}
	channeltest.RequireAbilities(t, relay, true)
	channeltest.RequireAbilities(t, host.Channel("relay", plugin.ChannelOffer{ID: "plain"}), false)

	channeltest.Run(t, func(*testing.T) channeltest.Driver { return fresh().Driver(relay) })

	t.Run("a file of several pieces goes out and comes back whole", func(t *testing.T) {
		service, data := fresh(), bytes.Repeat([]byte("seven b"), 200_000)
		require.NoError(t, relay.Upload(t.Context(), to, chat.File{Name: "big.bin", Data: data}, "key"))
		require.True(t, bytes.Equal(data, service.Seen(to)[0].File.Data))
		body, err := relay.Fetch(t.Context(), chat.Attachment{Ref: "1"})
		require.NoError(t, err)
		defer func() { require.NoError(t, body.Close()) }()
		fetched, err := io.ReadAll(body)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, fetched))
	})
	t.Run("what is gone is refused for good", func(t *testing.T) {
		fresh()
		_, err := relay.Fetch(t.Context(), chat.Attachment{Ref: "9"})
		require.ErrorContains(t, err, "there is no such message")
		require.ErrorAs(t, relay.Edit(t.Context(), to, "9", chat.Chunk{Plain: "new"}), new(*chat.PermanentError))
	})
	t.Run("a voice message comes inside its message", func(t *testing.T) {
		fresh().Post(channeltest.Post{File: &chat.File{Name: "voice.ogg", MIME: "audio/ogg", Data: []byte("OggS\xff"), VoiceMs: 900}})
		ctx, cancel := context.WithCancel(t.Context())
		received := make(chan chat.Message, 1)
		require.Error(t, relay.Listen(ctx, func(_ context.Context, m chat.Message) error {
			received <- m
			cancel()
			return ctx.Err()
		}))
		require.Equal(t, []chat.Attachment{{Name: "voice.ogg", MIME: "audio/ogg", Data: []byte("OggS\xff"), Voice: true}}, (<-received).Attachments)
	})
}
