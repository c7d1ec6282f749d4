package memnet

import (
	"context"
	"hash/crc32"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// LookupNetIP resolves names under .test and no others. "10.0.0.1.test" is at the
// address that it spells; any other is at one that counts as public.
func (*Network) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	name, ok := strings.CutSuffix(host, ".test")
	if !ok {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return []netip.Addr{addressOf(name)}, nil
}

// Site serves http://name.test, as [Network.Serve] does.
func (n *Network) Site(name string, handler http.Handler) (stop func()) {
	return n.Serve(netip.AddrPortFrom(addressOf(name), 80).String(), handler)
}

func addressOf(name string) netip.Addr {
	if address, err := netip.ParseAddr(name); err == nil {
		return address
	}
	sum := crc32.ChecksumIEEE([]byte(name))
	return netip.AddrFrom4([4]byte{11, byte(sum >> 16), byte(sum >> 8), byte(sum)})
}
