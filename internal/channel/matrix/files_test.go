package matrix

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/crypto/attachment"
	"maunium.net/go/mautrix/event"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

func TestAnEncryptedFileIsCheckedBeforeAnyOfItIsRead(t *testing.T) {
	plain := bytes.Repeat([]byte("secret"), 100_000)
	sealed, key := bytes.Clone(plain), &event.EncryptedFileInfo{EncryptedFile: *attachment.NewEncryptedFile()}
	key.EncryptInPlace(sealed)
	where, err := codec.Marshal(ref{URL: "mxc://home.test/file", Sealed: key})
	require.NoError(t, err)
	fetch := func(served []byte) (io.ReadCloser, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(served) }))
		defer server.Close()
		bot, err := New(Options{Homeserver: server.URL, Token: "token", HTTP: server.Client()})
		require.NoError(t, err)
		bot.api.UserID = "@bot:home.test"
		return bot.Fetch(t.Context(), chat.Attachment{Ref: string(where)})
	}

	body, err := fetch(sealed)
	require.NoError(t, err)
	got, err := io.ReadAll(body)
	require.NoError(t, err)
	require.NoError(t, body.Close())
	require.True(t, bytes.Equal(plain, got))

	_, err = fetch(sealed[1:])
	require.ErrorIs(t, err, attachment.ErrHashMismatch)
}
