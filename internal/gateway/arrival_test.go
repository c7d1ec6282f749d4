package gateway_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

func arriving(peer, host string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr, r.Host = peer, host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func TestOnlyTLSAndThisMachineAreProtected(t *testing.T) {
	c := gateway.Config{TrustedProxies: []netguard.AddressRange{"172.16.0.0/12"}}
	const here, proxy, lan, proto = "127.0.0.1:5", "172.17.0.1:5", "192.168.1.7:5", "X-Forwarded-Proto"
	secured := arriving(lan, "chela.example.org")
	secured.TLS = &tls.ConnectionState{}
	for want, requests := range map[bool][]*http.Request{
		true: {
			secured, arriving(here, "127.0.0.1:18789"), arriving("[::1]:5", "localhost:18789", "Origin", "http://localhost:18789"),
			arriving(here, "chela.example.org", proto, "https"), arriving(here, "chela.example.org", "Forwarded", `for=192.0.2.1;proto="https"`),
			arriving(proxy, "chela:18789"), arriving(proxy, "chela.example.org", proto, "https"),
		},
		false: {
			arriving(lan, "192.168.1.2:18789"), arriving(lan, "127.0.0.1:18789", proto, "https"), arriving(proxy, "chela.example.org", proto, "http"),
			arriving(here, "chela.example.org"), arriving(here, "127.0.0.1:18789", proto, "http"), arriving(here, "127.0.0.1:18789", proto, "https, http"),
			arriving(here, "127.0.0.1:18789", "X-Forwarded-For", "192.0.2.1"), arriving(here, "127.0.0.1:18789", "Origin", "http://nas.lan"),
		},
	} {
		for _, r := range requests {
			require.Equal(t, want, c.Protected(r), "%s %s %v", r.RemoteAddr, r.Host, r.Header)
		}
	}
}

func TestWrongTokensCountAgainstWhoeverIsBehindAProxy(t *testing.T) {
	c := gateway.Config{TrustedProxies: []netguard.AddressRange{"172.16.0.0/12"}}
	const header = "X-Forwarded-For"
	require.Equal(t, "192.0.2.1:0", c.Client(arriving("172.17.0.1:5", "", header, "198.51.100.9, 192.0.2.1, 172.17.0.2")))
	require.Equal(t, "192.0.2.7:5", c.Client(arriving("192.0.2.7:5", "", header, "192.0.2.1")))
	require.Equal(t, "127.0.0.1:5", c.Client(arriving("127.0.0.1:5", "", header, "192.0.2.1")))
	c.PublicOrigin = "https://chela.example.org"
	require.Equal(t, "192.0.2.1:0", c.Client(arriving("127.0.0.1:5", "", header, "192.0.2.1")))
}
