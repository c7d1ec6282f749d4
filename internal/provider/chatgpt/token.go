package chatgpt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
)

const (
	// refreshMargin is how long before its end an access token is replaced. The server
	// wants no refresh earlier than about six minutes before.
	refreshMargin = 2 * time.Minute
	// defaultLifetime is the documented life of an access token.
	defaultLifetime = time.Hour
	revokeAttempts  = 3
)

// finalRefusals are the codes which say that a refresh token will never work again.
// After any other failure it is kept.
var finalRefusals = []string{
	"invalid_grant", "invalid_refresh_token", "token_expired",
	"refresh_token_expired", "refresh_token_invalidated", "refresh_token_reused",
}

// A grant is the answer of the token endpoint.
type grant struct {
	Access    string  `json:"access_token"`
	Refresh   string  `json:"refresh_token"`
	IDToken   string  `json:"id_token"`
	Scope     string  `json:"scope"`
	ExpiresIn float64 `json:"expires_in"`
}

func (g grant) tokens() tokens {
	lifetime := cmp.Or(time.Duration(g.ExpiresIn*float64(time.Second)), defaultLifetime)
	return tokens{Access: g.Access, Refresh: g.Refresh, Expiry: time.Now().Add(lifetime).UTC()}
}

func (a *Account) requestGrant(ctx context.Context, form url.Values) (grant, error) {
	var g grant
	form.Set("resource", resource)
	err := a.postForm(ctx, tokenPath, form, &g)
	a.mask(g.tokens())
	return g, err
}

// A rotation is a refresh that the server has made and the disk has not yet taken.
type rotation struct {
	spent string
	next  tokens
}

// Token returns an access token, and refreshes it if it is about to expire or is the
// one that the API has just rejected. Only a token that is on disk is returned.
func (a *Account) Token(ctx context.Context, rejected string) (string, error) {
	var r record
	// current reads the file, and reports whether there is nothing to refresh.
	current := func() (done bool, err error) {
		if r, err = a.load(); err == nil {
			err = r.check()
		}
		return err != nil || r.Tokens.Access != rejected && time.Until(r.Tokens.Expiry) > refreshMargin, err
	}
	if done, err := current(); done {
		return r.Tokens.Access, err
	}
	err := a.withLock(ctx, func() error {
		// Whoever held the lock before may have refreshed already.
		if done, err := current(); done {
			return err
		}
		// A refresh that is cut short would spend the old token and lose the new one.
		return a.refresh(context.WithoutCancel(ctx), &r)
	})
	// A token in its last minutes still serves while the authorization server is down.
	stillValid := r.Tokens.Access != rejected && time.Now().Before(r.Tokens.Expiry)
	if err != nil && (!stillValid || ctx.Err() != nil) {
		return "", err
	}
	return r.Tokens.Access, nil
}

// refresh replaces the tokens of r, on disk and then in r. The caller holds the lock.
func (a *Account) refresh(ctx context.Context, r *record) error {
	pending := a.unsaved.Load()
	if pending == nil || pending.spent != r.Tokens.Refresh {
		g, err := a.requestGrant(ctx, url.Values{"grant_type": {"refresh_token"}, "client_id": {r.ClientID}, "refresh_token": {r.Tokens.Refresh}})
		if refused, ok := errors.AsType[*refusal](err); ok && slices.Contains(finalRefusals, refused.code) {
			r.Tokens, r.Expired = tokens{}, true
			return errors.Join(ErrExpired, a.save(*r))
		} else if err != nil {
			return fmt.Errorf("refresh the sign-in to ChatGPT: %w", err)
		} else if g.Access == "" {
			return errors.New("refresh the sign-in to ChatGPT: the answer has no access token")
		}
		g.Refresh = cmp.Or(g.Refresh, r.Tokens.Refresh)
		pending = &rotation{spent: r.Tokens.Refresh, next: g.tokens()}
		a.unsaved.Store(pending)
	}
	next := *r
	next.Tokens = pending.next
	if err := a.save(next); err != nil {
		return err // The next call tries to save again, and does not send the spent token.
	}
	a.unsaved.Store(nil)
	*r = next
	return nil
}

// ErrNotRevoked is wrapped by the error of a sign-out that the server did not confirm.
var ErrNotRevoked = errors.New("the tokens are deleted here, but OpenAI did not confirm that it revoked them; disconnect Chela in ChatGPT's settings")

// SignOut revokes the tokens and deletes them. The registration stays for the next
// sign-in. It returns [ErrSignedOut] or [ErrExpired] if there were no tokens.
func (a *Account) SignOut(ctx context.Context) error {
	return a.withLock(ctx, func() error {
		r, err := a.load()
		if err = cmp.Or(err, r.check()); err != nil {
			return err
		}
		revokeErr := a.revoke(ctx, r.ClientID, r.Tokens.Refresh)
		r.Tokens = tokens{}
		if err := a.save(r); err != nil {
			return err
		}
		if revokeErr != nil {
			return fmt.Errorf("%w (%w)", ErrNotRevoked, revokeErr)
		}
		return nil
	})
}

// revoke tries again after an outage, but not after a refusal.
func (a *Account) revoke(ctx context.Context, clientID, refreshToken string) error {
	form := url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}, "client_id": {clientID}}
	for attempt := 1; ; attempt++ {
		err := a.postForm(ctx, revokePath, form, nil)
		refused, answered := errors.AsType[*refusal](err)
		if err == nil || answered && refused.status < 500 || attempt == revokeAttempts {
			return err
		}
		if backoff.Sleep(ctx, backoff.Delay(attempt, 500*time.Millisecond, 2*time.Second)) != nil {
			return err
		}
	}
}
