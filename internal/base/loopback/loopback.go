// Package loopback tells whether a host is this machine, to which a secret may go without TLS.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host's name or address, without a port, is on the loopback device.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
