package chatgpt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/chela-agent/chela/internal/base/textfile"
)

const (
	// RedirectURL is where the browser is sent at the end. Only its port may differ, and
	// the server refuses the name localhost.
	RedirectURL = "http://127.0.0.1:0/auth/callback"

	// registeringClient stands in for the client id until the server has issued one.
	registeringClient = "dynamic_agent_client"
	appName           = "Chela"
	planScope         = "chatgpt.tokens.use.direct"
	scopes            = "openid profile email offline_access resource.invoke " + planScope

	anotherAccount = "to use another account, run `" + LoginCommand + " --new-account`"
)

// A SignIn is one run of the authorization code flow. It changes no sign-in that is in
// force until its own has been verified.
type SignIn struct {
	// URL is the address that the user opens.
	URL string

	account *Account
	// known is the registration that is used again, or has no client id if one is to be made.
	known                               record
	redirectURL, state, nonce, verifier string
}

// Begin starts a sign-in that ends at redirectURL. A registration belongs to one user
// and workspace, so newAccount makes a new one in place of the one that is stored.
func (a *Account) Begin(ctx context.Context, redirectURL string, newAccount bool) (*SignIn, error) {
	s := &SignIn{account: a, redirectURL: redirectURL, state: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier()}
	var hostID string
	err := a.withLock(ctx, func() (err error) {
		s.known, err = a.load()
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		hostID, err = a.hostID()
		return err
	})
	if err != nil {
		return nil, err
	}
	if newAccount {
		s.known = record{}
	}
	query := url.Values{
		"response_type": {"code"}, "client_id": {cmp.Or(s.known.ClientID, registeringClient)}, "redirect_uri": {redirectURL},
		"scope": {scopes}, "resource": {resource}, "ext_agent_host_id": {hostID}, "state": {s.state}, "nonce": {s.nonce},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(s.verifier)}, "code_challenge_method": {"S256"},
	}
	if !s.Returning() {
		query.Set("agent_name_hint", appName)
	}
	if s.known.NeedsConsent {
		query.Set("prompt", "consent")
	}
	s.URL = a.AuthURL + authorizePath + "?" + query.Encode()
	return s, nil
}

// Returning reports whether the sign-in is for the account that was used before.
func (s *SignIn) Returning() bool { return s.known.ClientID != "" }

// Expects reports whether the query of a redirect answers this sign-in. The query of
// [SignIn.URL] itself does not, although it has the same state.
func (s *SignIn) Expects(answer url.Values) bool {
	return answer.Get("state") == s.state && (answer.Has("code") || answer.Has("error"))
}

// Finish exchanges the redirect's code for tokens, verifies them and stores them. It
// returns the account's email address, which may be empty.
func (s *SignIn) Finish(ctx context.Context, answer url.Values) (email string, err error) {
	clientID, err := s.checkAnswer(answer)
	if err != nil {
		return "", err
	}
	// The registration exists from now on, even if the rest fails.
	if err := s.keepRegistration(ctx, clientID, s.known.NeedsConsent); err != nil {
		return "", err
	}
	a := s.account
	g, err := a.requestGrant(ctx, url.Values{
		"grant_type": {"authorization_code"}, "client_id": {clientID}, "code": {answer.Get("code")},
		"code_verifier": {s.verifier}, "redirect_uri": {s.redirectURL},
	})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == "invalid_grant" {
		// This is also the server's only word on an account with a free plan.
		return "", fmt.Errorf("OpenAI refused the sign-in (%w). It needs a Plus or Pro plan. If the account has one, try again; %s", err, anotherAccount)
	} else if err != nil {
		return "", fmt.Errorf("the sign-in could not be completed: %w; check the network and try again", err)
	}
	user, err := a.verifyIDToken(ctx, g.IDToken, clientID, s.nonce)
	switch {
	case err != nil:
		return "", fmt.Errorf("the sign-in could not be verified: %w", err)
	case s.known.Subject != "" && user.Subject != s.known.Subject:
		return "", errors.New("that is not the ChatGPT account that signed in before; " + anotherAccount)
	case !slices.Contains(strings.Fields(g.Scope), planScope):
		withheld := errors.New("you signed in, but did not let Chela use your ChatGPT plan; try again and allow it")
		return "", errors.Join(withheld, s.keepRegistration(ctx, clientID, true))
	case g.Access == "" || g.Refresh == "":
		return "", errors.New("OpenAI granted no lasting access; try again")
	}
	signedIn := record{AuthURL: a.AuthURL, APIURL: a.APIURL, ClientID: clientID, Subject: user.Subject, SignedInAt: time.Now().UTC(), Tokens: g.tokens()}
	return user.Email, a.withLock(ctx, func() error { return a.save(signedIn) })
}

// checkAnswer returns the client id that the code was issued to.
func (s *SignIn) checkAnswer(answer url.Values) (clientID string, err error) {
	clientID = cmp.Or(answer.Get("client_id"), s.known.ClientID)
	switch {
	case !s.Expects(answer):
		return "", errors.New("the browser's answer belongs to another sign-in; try again")
	case answer.Get("error") == "access_denied":
		return "", errors.New("the sign-in was declined in the browser")
	case answer.Has("error"):
		reason := textfile.Excerpt(cmp.Or(answer.Get("error_description"), answer.Get("error")), 300)
		return "", fmt.Errorf("OpenAI refused the sign-in (%s); try again, or %s", reason, anotherAccount)
	case clientID == "" || clientID == registeringClient:
		return "", errors.New("the browser's answer has no client_id; try again, and copy the whole address if you paste it")
	case s.Returning() && clientID != s.known.ClientID:
		return "", errors.New("the browser's answer is for another registration of Chela; " + anotherAccount)
	}
	return clientID, nil
}

// keepRegistration stores a client id that has no tokens yet, so that the next attempt
// does not register Chela once more. It leaves another client's sign-in in force.
func (s *SignIn) keepRegistration(ctx context.Context, clientID string, needsConsent bool) error {
	a := s.account
	return a.withLock(ctx, func() error {
		r, err := a.load()
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		if r.ClientID != clientID {
			if r.check() == nil {
				return nil
			}
			r = record{AuthURL: a.AuthURL, APIURL: a.APIURL, ClientID: clientID}
		}
		r.NeedsConsent = needsConsent
		return a.save(r)
	})
}
