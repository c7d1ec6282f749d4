package netguard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A fakeNetwork answers each lookup with the next list of addresses, and connects nothing.
type fakeNetwork struct{ answers, dialed []string }

var errDialed = errors.New("dialed")

func (n *fakeNetwork) LookupNetIP(context.Context, string, string) (addresses []netip.Addr, _ error) {
	for text := range strings.FieldsSeq(n.answers[0]) {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	n.answers = n.answers[1:]
	return addresses, nil
}

func (n *fakeNetwork) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.dialed = append(n.dialed, address)
	return nil, errDialed
}

func TestPrivateAddressesAreNeverDialed(t *testing.T) {
	for _, address := range strings.Fields(`127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
		:: ::1 fe80::1%eth0 fd00::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1::`) {
		for _, host := range []string{address, "name.test", "2130706433"} {
			n := &fakeNetwork{answers: []string{address}}
			_, err := (&Guard{Resolver: n, Dialer: n}).DialContext(t.Context(), "tcp", net.JoinHostPort(host, "80"))
			require.ErrorAs(t, err, new(*PrivateError), address)
			require.Empty(t, n.dialed)
		}
	}
}

func TestOnlyCheckedAddressesAreDialed(t *testing.T) {
	n := &fakeNetwork{answers: []string{"10.0.0.1 ::ffff:93.184.216.34 100.64.0.7 100.65.0.7", "127.0.0.1"}}
	g := &Guard{Resolver: n, Dialer: n, Allowed: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/24")}}
	_, err := g.DialContext(t.Context(), "tcp", "name.test:443")
	require.ErrorIs(t, err, errDialed)
	_, err = g.DialContext(t.Context(), "tcp", "name.test:443")
	require.ErrorAs(t, err, new(*PrivateError))
	require.Equal(t, []string{"93.184.216.34:443", "100.64.0.7:443"}, n.dialed)
}

func TestHostsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{"API.Example.com.": "api.example.com", "::ffff:1.2.3.4": "1.2.3.4", "a b": "", "exаmple.com": "", "": ""} {
		host, ok := Host(text)
		require.Equal(t, want != "", ok, text)
		require.True(t, !ok || host == want, text)
	}
	require.True(t, Matches("*.Example.com", "a.example.com"))
	require.False(t, Matches("*.example.com", "badexample.com"))
}
