package dashboard

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// SignOutMethod ends the caller's own sign-in.
var SignOutMethod = rpc.Method[rpc.None, rpc.Done]{Name: "dashboard.signOut", Scope: rpc.Read, AnyPerson: true, Summary: "Withdraw the token that a link gave this browser"}

func signOut(tx *store.Tx, caller rpc.Caller, _ rpc.None) (rpc.Done, error) {
	if !strings.HasPrefix(caller.Token, TokenPrefix) {
		return rpc.Done{}, turn.Notice("No link gave this token. `chela tokens revoke` withdraws one that was issued.")
	}
	return rpc.Done{OK: true}, errors.Join(revoke(tx, store.TokenName(caller.Token), caller.User()), tx.ReviewAccess(caller.User()))
}

func revoke(tx *store.Tx, name, who string) error {
	token, err := tx.DeleteToken(name)
	if err != nil {
		return err
	}
	return tx.Audit(store.AuditRecord{Kind: "token.revoked", Who: who, What: fmt.Sprintf("%s, as %s", token.Name, token.Role)})
}

// lapsed names the tokens of people who have been shut out. A channel that is off has turned nobody away.
func (l linker) lapsed(db store.Reader) (names []string, err error) {
	tokens, err := db.Tokens()
	for _, token := range tokens {
		if token.Person.User == "" || l.Routes.Account(token.Person.Chat) == nil {
			continue
		}
		if person, err := l.Routes.SignedIn(db, token.Person); err != nil {
			return nil, err
		} else if person.Role == "" {
			names = append(names, token.Name)
		}
	}
	return names, err
}

// revokeLapsed signs those out who are shut out, so that letting them in again revives no browser.
func (l linker) revokeLapsed(tx *store.Tx, who string) error {
	names, err := l.lapsed(tx.Reader)
	for _, name := range names {
		err = errors.Join(err, revoke(tx, name, who))
	}
	return err
}

// reviewConfig signs those out whom the config that has come into force leaves out.
func (l linker) reviewConfig() error {
	if !l.env.Serving {
		return nil
	}
	if names, err := l.lapsed(l.env.DB.Reader); len(names) == 0 {
		return err
	}
	return l.env.DB.Update(func(tx *store.Tx) error { return l.revokeLapsed(tx, "config") })
}
