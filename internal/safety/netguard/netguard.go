// Package netguard keeps connections that a model asks for away from the host and its
// private networks.
package netguard

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/turn"
)

// A Resolver finds a host's addresses, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A Dialer makes connections, as [net.Dialer] does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// A Guard is a [Dialer] for public addresses only. Its zero value uses the host's network.
type Guard struct {
	// Allowed are the ranges that may be reached although they are not public.
	Allowed  []netip.Prefix
	Resolver Resolver
	Dialer   Dialer
	// notOwner says that the guard is for someone to whom the owner's ranges are closed.
	notOwner bool
}

// For returns the guard for the work of a role. The allowed ranges are the owner's alone.
func (g *Guard) For(role turn.Role) *Guard {
	if role == turn.Owner {
		return g
	}
	return &Guard{Resolver: g.Resolver, Dialer: g.Dialer, notOwner: true}
}

// A PrivateError says that a host has no address that may be reached.
type PrivateError struct {
	Host    string
	Address netip.Addr
	// notOwner keeps the address to itself, since it describes the owner's network.
	notOwner bool
}

func (e *PrivateError) Error() string {
	if e.notOwner {
		return e.Host + " is not a public address, and only an owner can reach those"
	}
	return fmt.Sprintf("%s is at %s, which is not a public address; the owner can list its range in tools.exec.network.allowRanges", e.Host, e.Address)
}

// attemptTimeout moves on from an address that does not answer.
const attemptTimeout = 10 * time.Second

// Permits reports whether an address may be reached.
func (g *Guard) Permits(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(address) }) || ssrf.New().SafeAddr(address) == nil
}

// DialContext resolves the host once and dials the very address that it checked, so a
// second answer from DNS has no say.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	literal, err := netip.ParseAddr(host)
	candidates := []netip.Addr{literal}
	if err != nil {
		if candidates, err = cmp.Or[Resolver](g.Resolver, net.DefaultResolver).LookupNetIP(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	var failed, private error
	for _, candidate := range candidates {
		candidate = candidate.Unmap()
		if !g.Permits(candidate) {
			private = &PrivateError{host, candidate, g.notOwner}
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		conn, err := cmp.Or[Dialer](g.Dialer, &net.Dialer{}).DialContext(attempt, network, net.JoinHostPort(candidate.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		failed = cmp.Or(failed, err)
	}
	return nil, cmp.Or(failed, private, fmt.Errorf("%s has no address", host))
}

var hostName = lazy.Regexp(`^[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)

// Host returns the one spelling under which a host is allowed, and whether text is a
// host at all. What it accepts is safe to show to the owner.
func Host(text string) (host string, ok bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().WithZone("").String(), true
	}
	host = strings.ToLower(strings.TrimSuffix(text, "."))
	return host, len(host) <= 253 && hostName().MatchString(host)
}

// Matches reports whether a pattern covers a host. It is a host, "*.example.com" for
// those beneath one, or "*".
func Matches(pattern, host string) bool {
	pattern = strings.ToLower(pattern)
	return pattern == host || pattern == "*" || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}
