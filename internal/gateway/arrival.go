package gateway

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

// PlainRefusal answers a request that has crossed a network without TLS.
const PlainRefusal = "Chela takes no token, sign-in or secret over plain HTTP beyond its own machine. Use an https address: `chela address` shows how to get one. " +
	"If a proxy adds TLS, have it send X-Forwarded-Proto, and list it in gateway.trustedProxies unless it is on this machine."

// CheckPath starts the address at which a gateway proves who it is.
const CheckPath = "/address-check/"

// Harmless reports whether a request carries and returns nothing secret, and so may come any way.
func Harmless(r *http.Request) bool {
	return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || strings.HasPrefix(r.URL.Path, CheckPath)
}

// Protected reports whether a request has come over TLS, or has not left this machine. A proxy
// connects from loopback for clients that are anywhere, so its word on their scheme counts.
func (c *Config) Protected(r *http.Request) bool {
	peer, listed := c.peer(r)
	schemes := forwardedSchemes(r.Header)
	origin, _ := url.Parse(r.Header.Get("Origin"))
	switch {
	case !listed && peer.IsValid() && !peer.IsLoopback():
		return r.TLS != nil
	case len(schemes) > 0:
		return !slices.ContainsFunc(schemes, func(scheme string) bool { return scheme != "https" && scheme != "wss" })
	case r.TLS != nil || listed:
		return true
	case r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip")+r.Header.Get("Forwarded") != "":
		return false
	case origin != nil && origin.Scheme == "http" && !isLocal(origin.Hostname()):
		// A proxy that adds no header still passes on which page is calling.
		return slices.Contains(c.ControlUI.AllowedOrigins, origin.String()) && isLocal(hostOf(r))
	}
	return isLocal(hostOf(r))
}

// Client returns the address of whoever is behind a request, so that a stranger's wrong tokens
// do not lock out everyone else who comes through the same proxy.
func (c *Config) Client(r *http.Request) string {
	peer, listed := c.peer(r)
	if proxied := listed || peer.IsLoopback() && c.PublicOrigin != ""; !proxied {
		return r.RemoteAddr
	}
	// Each proxy appends its own peer, and what stands before the first stranger may be made up.
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			break
		} else if !address.IsLoopback() && !c.trusts(address) {
			return netip.AddrPortFrom(address, 0).String()
		}
	}
	return r.RemoteAddr
}

// peer returns the other end of a request's connection, which is invalid if that is no network's.
func (c *Config) peer(r *http.Request) (peer netip.Addr, listed bool) {
	at, _ := netip.ParseAddrPort(r.RemoteAddr)
	return at.Addr().Unmap(), c.trusts(at.Addr())
}

func (c *Config) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(c.TrustedProxies, func(r netguard.AddressRange) bool { return r.Prefix().Contains(address.Unmap().WithZone("")) })
}

// forwardedSchemes lists the schemes that proxies report, in either of the two headers for that.
func forwardedSchemes(header http.Header) (schemes []string) {
	parts := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(strings.Join(header.Values(name), ",")), func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	}
	for _, pair := range parts("Forwarded") {
		if scheme, ok := strings.CutPrefix(pair, "proto="); ok {
			schemes = append(schemes, strings.Trim(scheme, `"`))
		}
	}
	return append(schemes, parts("X-Forwarded-Proto")...)
}

func hostOf(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return err == nil && (address.IsLoopback() || address.IsUnspecified()) || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
