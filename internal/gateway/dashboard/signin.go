package dashboard

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// TokenPrefix starts the name of a browser's token, and of no other.
const TokenPrefix = "dashboard-"

const codeLife = 5 * time.Minute

// An offer is what an unused code signs in: a person, or else the host.
type offer struct {
	EndMs  int64             `json:"endMs"`
	Person store.TokenPerson `json:"person,omitzero"`
}

// codes has the offers by the hashes of their codes.
const codes store.State[map[string]offer] = "dashboard.links"

var errSpent = errors.New("spent")

func hash(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }

func liveCodes(r store.Reader) (map[string]offer, error) {
	live, err := codes.Get(r)
	if live == nil {
		live = map[string]offer{}
	}
	maps.DeleteFunc(live, func(_ string, o offer) bool { return o.EndMs <= time.Now().UnixMilli() })
	return live, err
}

// addCode returns a code that signs a browser in once. A person's new code ends their last.
func addCode(tx *store.Tx, person store.TokenPerson) (code string, expires time.Time, err error) {
	live, err := liveCodes(tx.Reader)
	if err != nil {
		return "", expires, err
	}
	maps.DeleteFunc(live, func(_ string, o offer) bool { return person.User != "" && o.Person.User == person.User })
	code, expires = strings.ToLower(rand.Text()), time.Now().Add(codeLife)
	live[hash(code)] = offer{expires.UnixMilli(), person}
	return code, expires, codes.Set(tx, live)
}

// signIn trades the code in a request's body for a token of the browser's own, which can be
// revoked. The answer is the token's name, a space and the token. A browser that presents the same
// person's token from an earlier link, as X-Chela-Token, gets a new secret for that one, since
// revoking it would end the turns and commands that were started there.
func (l linker) signIn(w http.ResponseWriter, r *http.Request) {
	// A code that is cut short is refused like any wrong one.
	code, _ := io.ReadAll(io.LimitReader(r.Body, 256))
	key, held, token := hash(string(code)), r.Header.Get("X-Chela-Token"), home.NewToken()
	var name string
	// A wrong code costs only a read, so a stranger cannot hold up the database's writer.
	live, err := liveCodes(l.env.DB.Reader)
	if err == nil && live[key].EndMs == 0 {
		err = errSpent
	} else if err == nil {
		err = l.env.DB.Update(func(tx *store.Tx) error {
			person, err := redeem(tx, key)
			if err == nil {
				name, err = l.issue(tx, person, held, token)
			}
			return err
		})
	}
	switch {
	case errors.Is(err, errSpent):
		http.Error(w, "This link has been used, or is older than five minutes. Send /dashboard in your chat for a new one, or run `chela dashboard`.", http.StatusUnauthorized)
	case err != nil:
		http.Error(w, "The database could not be used. Run `chela doctor`.", http.StatusInternalServerError)
	default:
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprint(w, name, " ", token)
	}
}

func redeem(tx *store.Tx, key string) (store.TokenPerson, error) {
	live, err := liveCodes(tx.Reader)
	found := live[key]
	if err != nil || found.EndMs == 0 {
		return found.Person, cmp.Or(err, errSpent)
	}
	delete(live, key)
	return found.Person, codes.Set(tx, live)
}

// issue makes secret that of a browser's token, and returns the token's name. held is the secret
// that the browser has had so far, if any.
func (l linker) issue(tx *store.Tx, person store.TokenPerson, held, secret string) (string, error) {
	const who = "a dashboard link"
	role, kind := turn.Owner, "token.rotated"
	if person.User != "" {
		now, err := l.Routes.SignedIn(tx.Reader, person)
		if role = now.Role; role == "" {
			return "", cmp.Or(err, errSpent)
		}
	}
	token, err := tx.TokenOf(held)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	fromLink := err == nil && strings.HasPrefix(token.Name, TokenPrefix) && (token.Person.User != "" || token.Role == turn.Owner)
	if fromLink && token.Person.User == person.User {
		err = tx.RotateToken(token, secret)
	} else {
		if fromLink { // The browser is about to forget it.
			if err := errors.Join(revoke(tx, token.Name, who), tx.ReviewAccess(who)); err != nil {
				return "", err
			}
		}
		kind = "token.created"
		token, err = tx.AddToken(TokenPrefix+strings.ToLower(rand.Text()[:8]), role, secret)
	}
	what := fmt.Sprintf("%s, as %s", token.Name, role)
	if person.User != "" {
		what += ", for " + person.User
	}
	return token.Name, errors.Join(err, tx.SetTokenPerson(token.Name, person), tx.Audit(store.AuditRecord{Kind: kind, Who: who, What: what}))
}
