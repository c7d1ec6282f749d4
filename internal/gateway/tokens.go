package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// TokenParams name a token, and the role of a new one.
type TokenParams struct {
	Name string    `json:"name"`
	Role turn.Role `json:"role,omitzero"`
}

// An IssuedToken is shown once: only its hash is kept.
type IssuedToken struct {
	store.Token
	Secret string `json:"token"`
}

// The methods that manage API tokens.
var (
	TokensCreate = rpc.Method[TokenParams, IssuedToken]{Name: "tokens.create", Summary: "Issue a token for a role"}
	TokensList   = rpc.Method[rpc.None, []store.Token]{Name: "tokens.list", Summary: "List the issued tokens"}
	TokensRevoke = rpc.Method[TokenParams, store.Token]{Name: "tokens.revoke", Summary: "Withdraw a token"}
)

var tokenName = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func (s *Server) serveTokens() {
	table, db, roles := s.Methods, s.db(), s.Policy.Roles
	TokensList.Serve(table, func(context.Context, rpc.Caller, rpc.None) ([]store.Token, error) {
		tokens, err := db.Tokens()
		for i, token := range tokens {
			if token.Person.User != "" {
				person, personErr := s.Intake.SignedIn(db.Reader, token.Person)
				tokens[i].Role, err = person.Role, errors.Join(err, personErr)
			}
		}
		return tokens, err
	})
	TokensCreate.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p TokenParams) (issued IssuedToken, err error) {
		if !tokenName().MatchString(p.Name) || p.Name == turn.HostSender {
			return issued, turn.Notice(`A token's name has up to 64 lower-case letters, digits, - and _, and is not "owner".`)
		}
		if strings.HasPrefix(p.Name, dashboard.TokenPrefix) {
			return issued, turn.Notice(fmt.Sprintf("Names that start with %q are for browsers that sign in with `chela dashboard`. Choose another.", dashboard.TokenPrefix))
		}
		if err := roles.Check(p.Role); err != nil {
			return issued, err
		}
		issued.Secret = home.NewToken()
		issued.Token, err = tx.AddToken(p.Name, p.Role, issued.Secret)
		if errors.Is(err, store.ErrNotFound) {
			return issued, turn.Notice(fmt.Sprintf("A token named %s exists. Revoke it, or choose another name.", p.Name))
		}
		return issued, errors.Join(err, auditToken(tx, "token.created", caller, issued.Token))
	}))
	TokensRevoke.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p TokenParams) (store.Token, error) {
		token, err := tx.DeleteToken(p.Name)
		if errors.Is(err, store.ErrNotFound) {
			return token, turn.Notice(fmt.Sprintf("There is no token %q. See `chela tokens list`.", p.Name))
		}
		return token, errors.Join(err, auditToken(tx, "token.revoked", caller, token), tx.ReviewAccess(caller.User()))
	}))
}

func auditToken(tx *store.Tx, kind string, caller rpc.Caller, token store.Token) error {
	return tx.Audit(store.AuditRecord{Kind: kind, Who: caller.User(), What: fmt.Sprintf("%s, as %s", token.Name, token.Role)})
}

// Authenticator knows the host's own tokens, those issued for a role, and those of people who have signed in.
func Authenticator(db *store.DB, routes *route.Routes, ownerTokens ...string) func(token string) (rpc.Caller, error) {
	return func(given string) (rpc.Caller, error) {
		for _, token := range ownerTokens {
			if subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1 {
				return rpc.Host(), nil
			}
		}
		issued, err := db.TokenOf(given)
		if errors.Is(err, store.ErrNotFound) {
			return rpc.Caller{}, ErrWrongToken
		} else if err != nil {
			return rpc.Caller{}, ErrUnchecked
		}
		if issued.Person.User != "" {
			return signedIn(db, routes, issued)
		}
		caller := rpc.Caller{ID: issued.ID, Role: issued.Role, Scopes: rpc.ScopesOf(issued.Role)}
		if issued.Role == turn.Owner && strings.HasPrefix(issued.Name, dashboard.TokenPrefix) {
			caller = rpc.Host()
		}
		caller.Token = issued.ID
		return caller, nil
	}
}

func signedIn(db *store.DB, routes *route.Routes, token store.Token) (rpc.Caller, error) {
	person, err := routes.SignedIn(db.Reader, token.Person)
	if err != nil {
		return rpc.Caller{}, ErrUnchecked
	} else if person.Role == "" {
		return rpc.Caller{}, ErrWrongToken
	}
	return rpc.Caller{ID: person.User(), Role: person.Role, Scopes: rpc.ScopesOf(person.Role), Token: token.ID, From: person.Admission}, nil
}

// OwnerTokens returns a check for the gateway's token, and for those issued to owners.
func OwnerTokens(db *store.DB, routes *route.Routes, gatewayToken string) func(token string) bool {
	authenticate := Authenticator(db, routes, gatewayToken)
	return func(token string) bool {
		holder, err := authenticate(token)
		return err == nil && holder.Role == turn.Owner
	}
}
