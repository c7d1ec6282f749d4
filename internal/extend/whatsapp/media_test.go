package whatsapp_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
)

// A fileServer answers every request in memory, and notes its address.
type fileServer struct {
	sealed   []byte
	redirect string
	asked    []string
}

func (s *fileServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.asked = append(s.asked, r.URL.String())
	w := httptest.NewRecorder()
	if s.redirect != "" {
		http.Redirect(w, r, s.redirect, http.StatusFound)
	}
	_, err := w.Write(s.sealed)
	return w.Result(), err
}

func (s *fileServer) fetch(t *testing.T, url, path string, key []byte) ([]byte, error) {
	ref := fmt.Sprintf(`{"url":%q,"path":%q,"key":%q,"kind":"Image"}`, url, path, base64.StdEncoding.EncodeToString(key))
	body, err := whatsapp.New(&whatsapp.Config{}, channel.Link{HTTP: &http.Client{Transport: s}}).Fetch(t.Context(), chat.Attachment{Ref: ref})
	if err != nil {
		return nil, err
	}
	defer func() { require.NoError(t, body.Close()) }()
	return io.ReadAll(body)
}

func TestAFileOfAnySizeIsDecryptedAndADamagedOneRefused(t *testing.T) {
	for _, size := range []int{0, 1, 15, 16, 32<<10 - 17, 32<<10 - 1, 32 << 10, 32<<10 + 16, 100_000} {
		data := bytes.Repeat([]byte("seven b"), size)[:size]
		key, sealed := fakewhatsapp.Seal(t, "Image", data)
		got, err := (&fileServer{sealed: sealed}).fetch(t, "", "/v/file", key)
		require.NoError(t, err, size)
		require.True(t, bytes.Equal(data, got), size)
		for _, damaged := range [][]byte{nil, sealed[:len(sealed)-1], sealed[16:], append([]byte{^sealed[0]}, sealed[1:]...)} {
			_, err = (&fileServer{sealed: damaged}).fetch(t, "", "/v/file", key)
			require.ErrorContains(t, err, "damaged or cut short", size)
		}
	}
}

func TestAFileIsFetchedOnlyFromWhatsApp(t *testing.T) {
	key, sealed := fakewhatsapp.Seal(t, "Image", []byte("picture"))
	server := &fileServer{sealed: sealed}
	for _, url := range []string{"", "https://files.example.test/a", "http://mmg.whatsapp.net/a", "https://mmg.whatsapp.net.example.test/a"} {
		_, err := server.fetch(t, url, ".example.test/a", key)
		require.ErrorContains(t, err, "not on WhatsApp's servers")
	}
	server.redirect = "https://files.example.test/a"
	_, err := server.fetch(t, "https://files.example.test/a", "/v/file?x=1", key)
	require.ErrorContains(t, err, "not on WhatsApp's servers")
	require.Equal(t, []string{"https://mmg.whatsapp.net/v/file?x=1"}, server.asked)
}
