package chatgpt_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
)

func TestATokenIsRefreshedNearItsEndStoredAndMasked(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		for refreshes := range 3 {
			old := w.token()
			time.Sleep(55 * time.Minute)
			require.Equal(t, old, w.token())
			time.Sleep(4 * time.Minute)
			fresh := w.token()
			require.NotEqual(t, old, fresh)
			require.Contains(t, w.stored(), fresh)
			require.Equal(t, refreshes+1, w.Stats().Refreshes)
		}
		for _, token := range w.Stats().Tokens {
			require.Equal(t, secret.Mask, w.Secrets.Redact(token))
		}
	})
}

func TestManyCallersInManyProcessesRefreshOnce(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		rejected := w.token()
		var callers sync.WaitGroup
		for _, account := range []*chatgpt.Account{w.Account, w.otherProcess(), w.otherProcess()} {
			for range 5 {
				callers.Go(func() {
					token, err := account.Token(t.Context(), rejected)
					assert.NoError(t, err)
					assert.Equal(t, w.Stats().Tokens[2], token)
					assert.Equal(t, secret.Mask, account.Secrets.Redact(token))
				})
			}
		}
		callers.Wait()
		require.Equal(t, 1, w.Stats().Refreshes)
	})
}

func TestARotatedTokenSurvivesACancelledTurn(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		time.Sleep(2 * time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w.Behave(fakechatgpt.Behavior{AfterRotation: func() {
			cancel()
			time.Sleep(time.Second)
		}})
		_, _ = w.Token(ctx, "")
		require.Contains(t, w.stored(), w.Stats().Tokens[3])
	})
}

func TestARotatedTokenIsNeitherUsedNorLostWhileItCannotBeSaved(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		time.Sleep(2 * time.Hour)
		w.Behave(fakechatgpt.Behavior{AfterRotation: func() { assert.NoError(t, os.Rename(w.Home, w.Home+"-away")) }})
		_, err := w.Token(t.Context(), "")
		require.ErrorContains(t, err, "save the sign-in")

		require.NoError(t, os.Rename(w.Home+"-away", w.Home))
		require.Equal(t, w.Stats().Tokens[2], w.token())
		require.Contains(t, w.stored(), w.Stats().Tokens[3])
		require.Equal(t, 1, w.Stats().Refreshes)
	})
}

func TestAnOutageKeepsTheSignIn(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		old := w.token()
		w.Behave(fakechatgpt.Behavior{AuthOutage: true})
		time.Sleep(59 * time.Minute)
		require.Equal(t, old, w.token(), "it has a minute left")
		time.Sleep(2 * time.Minute)
		_, err := w.Token(t.Context(), "")
		require.ErrorContains(t, err, "HTTP 503")
		w.Behave(fakechatgpt.Behavior{})
		require.NotEqual(t, old, w.token())
	})
}

func TestARefusedRefreshEndsTheSignIn(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		time.Sleep(31 * 24 * time.Hour)
		w.requireNoTokens(chatgpt.ErrExpired)
		_, err := w.otherProcess().SignedInAt()
		require.ErrorIs(t, err, chatgpt.ErrExpired)

		w.signIn()
		w.Disconnect()
		time.Sleep(59 * time.Minute)
		w.requireNoTokens(chatgpt.ErrExpired)
		require.Equal(t, 1, w.Stats().Registrations)
	})
}

func TestTokensGoOnlyToTheServersThatTheyWereIssuedFor(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		otherAPI, otherAuth := w.otherProcess(), w.otherProcess()
		otherAPI.APIURL, otherAuth.AuthURL = "http://127.0.0.1:2/v1", "http://127.0.0.1:2"
		for _, account := range []*chatgpt.Account{otherAPI, otherAuth} {
			_, err := account.Token(t.Context(), "")
			require.ErrorIs(t, err, chatgpt.ErrSignedOut)
		}
	})
}
