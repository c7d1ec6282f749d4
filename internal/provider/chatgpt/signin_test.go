package chatgpt_test

import (
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
)

func TestTheRegistrationAndTheHostIDOutlastASignOut(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.requireNoTokens(chatgpt.ErrSignedOut)
		w.signIn()
		models, err := w.Models(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"chatgpt/gpt-5.4", "chatgpt/gpt-5.4-mini"}, models)
		info, err := os.Stat(w.file())
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode().Perm())

		require.NoError(t, w.otherProcess().SignOut(t.Context()))
		require.Equal(t, 1, w.Stats().Revocations)
		w.requireNoTokens(chatgpt.ErrSignedOut)
		require.ErrorIs(t, w.SignOut(t.Context()), chatgpt.ErrSignedOut)

		w.signIn()
		require.Equal(t, 1, w.Stats().Registrations)
		require.Len(t, w.Stats().Hosts, 1)
	})
}

func TestASignOutThatIsNotConfirmedSaysSo(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		w.Behave(fakechatgpt.Behavior{AuthOutage: true})
		require.ErrorIs(t, w.SignOut(t.Context()), chatgpt.ErrNotRevoked)
		w.requireNoTokens(chatgpt.ErrSignedOut)
	})
}

func TestAnIDTokenIsVerified(t *testing.T) {
	for complaint, edit := range map[string]func(*fakechatgpt.IDToken){
		"signature is wrong": func(id *fakechatgpt.IDToken) { id.Forged = true },
		"RS256":              func(id *fakechatgpt.IDToken) { id.Algorithm = "none" },
		"does not publish":   func(id *fakechatgpt.IDToken) { id.KeyID = "other" },
		"another issuer":     func(id *fakechatgpt.IDToken) { id.Issuer = "https://example.com" },
		"another client":     func(id *fakechatgpt.IDToken) { id.Audience = codec.Raw(`"oaiapp_other"`) },
		"another sign-in":    func(id *fakechatgpt.IDToken) { id.Nonce = "" },
		"names no user":      func(id *fakechatgpt.IDToken) { id.Subject = "" },
		"has expired":        func(id *fakechatgpt.IDToken) { id.Expiry = time.Now().Add(-time.Hour).Unix() },
	} {
		t.Run(complaint, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				w.Behave(fakechatgpt.Behavior{EditIDToken: edit})
				require.ErrorContains(t, w.trySignIn(), complaint)
				w.requireNoTokens(chatgpt.ErrSignedOut)
			})
		})
	}
}

func TestAnAudienceMayBeOneString(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Behave(fakechatgpt.Behavior{EditIDToken: func(id *fakechatgpt.IDToken) { id.Audience = id.Audience[1 : len(id.Audience)-1] }})
		require.NoError(t, w.trySignIn())
	})
}

func TestAFailedSignInSaysWhyAndTheNextRegistersNoSecondClient(t *testing.T) {
	for complaint, behavior := range map[string]fakechatgpt.Behavior{
		"declined in the browser":  {Declines: true},
		"needs a Plus or Pro plan": {FreePlan: true},
		"did not let Chela use":    {WithholdsPlan: true},
		"HTTP 503":                 {AuthOutage: true},
	} {
		t.Run(complaint, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				w.Behave(behavior)
				require.ErrorContains(t, w.trySignIn(), complaint)
				w.requireNoTokens(chatgpt.ErrSignedOut)
				w.Behave(fakechatgpt.Behavior{})
				w.signIn()
				w.signIn()
				require.Equal(t, 1, w.Stats().Registrations)
			})
		})
	}
}

func TestOnlyTheAnswerToThisSignInIsExchanged(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		finishWith := func(name, value string) error {
			attempt, err := w.Begin(t.Context(), "http://127.0.0.1:9/auth/callback", false)
			require.NoError(t, err)
			own, err := url.Parse(attempt.URL)
			require.NoError(t, err)
			require.False(t, attempt.Expects(own.Query()), "people paste the printed address back")
			answer := fakechatgpt.Authorize(t, w.HTTP, attempt.URL).Query()
			answer.Set(name, value)
			_, err = attempt.Finish(t.Context(), answer)
			return err
		}
		require.ErrorContains(t, finishWith("state", "stale"), "another sign-in")
		require.ErrorContains(t, finishWith("client_id", ""), "no client_id")
		require.Empty(t, w.Stats().Tokens)
		w.signIn()
		require.ErrorContains(t, finishWith("client_id", "oaiapp_other"), "another registration")
		require.Len(t, w.Stats().Tokens, 2)
	})
}

func TestAnotherAccountTakesOverOnlyWhenAskedForAndVerified(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		first := w.token()
		w.Behave(fakechatgpt.Behavior{User: "user-2"})
		require.ErrorContains(t, w.trySignIn(), "--new-account")
		w.Behave(fakechatgpt.Behavior{User: "user-2", FreePlan: true})
		require.Error(t, fakechatgpt.SignIn(t, w.Account, true))
		require.Equal(t, first, w.token())

		w.Behave(fakechatgpt.Behavior{User: "user-2"})
		require.NoError(t, fakechatgpt.SignIn(t, w.Account, true))
		require.NotEqual(t, first, w.token())
		require.Len(t, w.Stats().Hosts, 1)
	})
}

func TestADamagedFileNamesTheCommandThatReplacesIt(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.signIn()
		require.NoError(t, os.WriteFile(w.file(), []byte(w.stored()[:len(w.stored())/2]), 0o600))
		_, err := w.SignedInAt()
		require.ErrorContains(t, err, "damaged. Run `chela models login chatgpt`")
		w.signIn()
		require.NotEmpty(t, w.token())
	})
}
