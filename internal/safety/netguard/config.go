package netguard

import (
	"fmt"
	"net/netip"
	"strings"
)

// A HostPattern is a host, "*.example.com" or "*".
type HostPattern string

// Validate implements [setting.Validator].
func (p *HostPattern) Validate() error {
	if _, ok := Host(strings.TrimPrefix(string(*p), "*.")); !ok && *p != "*" {
		return fmt.Errorf(`%q is not a host; write it as "example.com" or "*.example.com", with no scheme, port or path`, *p)
	}
	return nil
}

// An AddressRange is an IP address or a range of them in CIDR notation.
type AddressRange string

// Prefix is invalid only for a range that loading would have refused.
func (r AddressRange) Prefix() netip.Prefix {
	if address, err := netip.ParseAddr(string(r)); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(string(r))
	return prefix
}

// Validate implements [setting.Validator].
func (r *AddressRange) Validate() error {
	if !r.Prefix().IsValid() {
		return fmt.Errorf(`%q is not an address range; write it as "192.168.1.0/24"`, *r)
	}
	return nil
}

// New returns a guard that lets ranges of addresses through. It resolves names with the
// dialer, if that is a [Resolver] too.
func New(dialer Dialer, allowed []AddressRange) *Guard {
	g := &Guard{Dialer: dialer}
	g.Resolver, _ = dialer.(Resolver)
	for _, r := range allowed {
		g.Allowed = append(g.Allowed, r.Prefix())
	}
	return g
}
