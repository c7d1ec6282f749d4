package dashboard

import (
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

// codes has the hash of each unused code, with its end in Unix milliseconds.
const codes store.State[map[string]int64] = "dashboard.codes"

var errSpent = errors.New("spent")

func hash(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }

func liveCodes(r store.Reader) (map[string]int64, error) {
	live, err := codes.Get(r)
	if live == nil {
		live = map[string]int64{}
	}
	maps.DeleteFunc(live, func(_ string, end int64) bool { return end <= time.Now().UnixMilli() })
	return live, err
}

// addCode returns a code that [SignIn] takes once.
func addCode(tx *store.Tx) (code string, expires time.Time, err error) {
	live, err := liveCodes(tx.Reader)
	if err != nil {
		return "", expires, err
	}
	code, expires = strings.ToLower(rand.Text()), time.Now().Add(codeLife)
	live[hash(code)] = expires.UnixMilli()
	return code, expires, codes.Set(tx, live)
}

// SignIn trades the code in a request's body for an owner's token of the browser's own,
// which can be revoked. The answer is the token's name, a space and the token. A browser that
// presents the token from an earlier link, as X-Chela-Token, gets a new secret for that one,
// since revoking it would end the turns and commands that were started there.
func SignIn(db *store.DB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A code that is cut short is refused like any wrong one.
		code, _ := io.ReadAll(io.LimitReader(r.Body, 256))
		key, held, token := hash(string(code)), r.Header.Get("X-Chela-Token"), home.NewToken()
		var name string
		// A wrong code costs only a read, so a stranger cannot hold up the database's writer.
		live, err := liveCodes(db.Reader)
		if err == nil && live[key] == 0 {
			err = errSpent
		} else if err == nil {
			err = db.Update(func(tx *store.Tx) (err error) {
				if err = redeem(tx, key); err == nil {
					name, err = issue(tx, held, token)
				}
				return err
			})
		}
		switch {
		case errors.Is(err, errSpent):
			http.Error(w, "This link has been used, or is older than five minutes. Run `chela dashboard` for a new one, or send /dashboard in your chat.", http.StatusUnauthorized)
		case err != nil:
			http.Error(w, "The database could not be used. Run `chela doctor`.", http.StatusInternalServerError)
		default:
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, name, " ", token)
		}
	}
}

func redeem(tx *store.Tx, key string) error {
	live, err := liveCodes(tx.Reader)
	if err != nil {
		return err
	} else if live[key] == 0 {
		return errSpent
	}
	delete(live, key)
	return codes.Set(tx, live)
}

// issue makes secret that of a browser's token, and returns the token's name. held is the secret
// that the browser has had so far, if any.
func issue(tx *store.Tx, held, secret string) (string, error) {
	kind := "token.rotated"
	token, err := tx.TokenOf(held)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return "", err
	case err == nil && token.Role == turn.Owner && strings.HasPrefix(token.Name, TokenPrefix):
		err = tx.RotateToken(token, secret)
	default:
		kind = "token.created"
		token, err = tx.AddToken(TokenPrefix+strings.ToLower(rand.Text()[:8]), turn.Owner, secret)
	}
	return token.Name, errors.Join(err, tx.Audit(store.AuditRecord{Kind: kind, Who: "a dashboard link", What: token.Name + ", as owner"}))
}
