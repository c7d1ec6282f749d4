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

// NewCode returns a code that [SignIn] takes once.
func NewCode(db *store.DB) (code string, expires time.Time, err error) {
	code, expires = strings.ToLower(rand.Text()), time.Now().Add(codeLife)
	return code, expires, db.Update(func(tx *store.Tx) error {
		live, err := liveCodes(tx.Reader)
		if err != nil {
			return err
		}
		live[hash(code)] = expires.UnixMilli()
		return codes.Set(tx, live)
	})
}

// SignIn trades the code in a request's body for an owner's token of the browser's own,
// which can be revoked. The answer is the token's name, a space and the token.
func SignIn(db *store.DB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A code that is cut short is refused like any wrong one.
		code, _ := io.ReadAll(io.LimitReader(r.Body, 256))
		key, name, token := hash(string(code)), TokenPrefix+strings.ToLower(rand.Text()[:8]), home.NewToken()
		// A wrong code costs only a read, so a stranger cannot hold up the database's writer.
		live, err := liveCodes(db.Reader)
		if err == nil && live[key] == 0 {
			err = errSpent
		} else if err == nil {
			err = db.Update(func(tx *store.Tx) error { return redeem(tx, key, name, token) })
		}
		switch {
		case errors.Is(err, errSpent):
			http.Error(w, "This link has been used, or is older than five minutes. Run `chela dashboard` for a new one.", http.StatusUnauthorized)
		case err != nil:
			http.Error(w, "The database could not be used. Run `chela doctor`.", http.StatusInternalServerError)
		default:
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, name, " ", token)
		}
	}
}

func redeem(tx *store.Tx, key, name, token string) error {
	live, err := liveCodes(tx.Reader)
	if err != nil {
		return err
	} else if live[key] == 0 {
		return errSpent
	}
	delete(live, key)
	_, err = tx.AddToken(name, turn.Owner, token)
	return errors.Join(err, codes.Set(tx, live), tx.Audit(store.AuditRecord{Kind: "token.created", Who: "a dashboard link", What: name + ", as owner"}))
}
