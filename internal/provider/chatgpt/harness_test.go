package chatgpt_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

// A world is a home folder and the fake service, on a network in memory and a fake clock.
type world struct {
	*chatgpt.Account
	*fakechatgpt.Server
	t *testing.T
}

func run(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		network, server := &memnet.Network{}, fakechatgpt.New(&fakemodel.Server{})
		defer network.Serve("127.0.0.1:1", server)()
		test(t, &world{t: t, Server: server, Account: &chatgpt.Account{
			Home: filepath.Join(t.TempDir(), "home"), AuthURL: "http://127.0.0.1:1", APIURL: "http://127.0.0.1:1/v1",
			HTTP: network.Client(), Secrets: &secret.Redactor{},
		}})
		require.Empty(t, server.Refusals())
	})
}

// otherProcess returns an account that shares only the home folder with the world's.
func (w *world) otherProcess() *chatgpt.Account {
	return &chatgpt.Account{Home: w.Home, AuthURL: w.AuthURL, APIURL: w.APIURL, HTTP: w.HTTP, Secrets: &secret.Redactor{}}
}

func (w *world) trySignIn() error { return fakechatgpt.SignIn(w.t, w.Account, false) }

func (w *world) signIn() {
	w.t.Helper()
	require.NoError(w.t, w.trySignIn())
}

func (w *world) token() string {
	w.t.Helper()
	token, err := w.Token(w.t.Context(), "")
	require.NoError(w.t, err)
	return token
}

func (w *world) file() string { return filepath.Join(w.Home, chatgpt.FileName) }

func (w *world) stored() string {
	data, _ := os.ReadFile(w.file())
	return string(data)
}

func (w *world) requireNoTokens(reason error) {
	w.t.Helper()
	_, err := w.Token(w.t.Context(), "")
	require.ErrorIs(w.t, err, reason)
	for _, token := range w.Stats().Tokens {
		require.NotContains(w.t, w.stored(), token)
	}
}
