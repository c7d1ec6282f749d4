package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	maxGuesses   = 10
	guessWindow  = 5 * time.Minute
	maxAddresses = 4096
)

// The reasons for a login to fail.
const (
	ErrWrongToken = turn.Notice("gateway token mismatch; ask the owner for a token, or if you are the owner, run `chela gateway token`")
	ErrLockedOut  = turn.Notice("too many wrong tokens from this address; try again in five minutes")
	ErrUnchecked  = turn.Notice("the token cannot be checked, because the database does not answer; try again")
)

// Logins counts the wrong tokens of each address. A client that keeps trying one
// stale token counts once, so it locks nobody out. The zero value is ready.
type Logins struct {
	mu        sync.Mutex
	byAddress map[netip.Prefix]guesses
}

type guesses struct {
	tokens [][sha256.Size]byte
	until  time.Time
}

// Login returns the holder of a token that came from a remote address.
func (s *Server) Login(remote, token string) (rpc.Caller, error) {
	caller, err := s.Authenticate(token)
	if errors.Is(err, ErrUnchecked) || err == nil && subtle.ConstantTimeCompare([]byte(token), []byte(s.LocalToken)) == 1 {
		return caller, err
	}
	return caller, s.Logins.recordAttempt(remote, token, err == nil)
}

func (l *Logins) recordAttempt(remote, token string, right bool) error {
	// All callers without an IP address share one count.
	at, _ := netip.ParseAddrPort(remote)
	address := at.Addr().Unmap()
	key, _ := address.Prefix(min(address.BitLen(), 64))
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	g, known := l.byAddress[key]
	if !known && len(l.byAddress) >= maxAddresses {
		maps.DeleteFunc(l.byAddress, func(_ netip.Prefix, g guesses) bool { return now.After(g.until) })
		if len(l.byAddress) >= maxAddresses {
			key = netip.Prefix{}
			g = l.byAddress[key]
		}
	}
	if now.After(g.until) {
		g = guesses{}
	}
	switch {
	case len(g.tokens) >= maxGuesses:
		return ErrLockedOut
	case right:
		return nil
	case l.byAddress == nil:
		l.byAddress = map[netip.Prefix]guesses{}
	}
	if sum := sha256.Sum256([]byte(token)); !slices.Contains(g.tokens, sum) {
		l.byAddress[key] = guesses{append(g.tokens, sum), now.Add(guessWindow)}
	}
	return ErrWrongToken
}
