package shell

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Servers lets the browser reach what a turn's commands serve.
type Servers struct {
	pool    *sandbox.Pool
	hosts   []string
	granted func(*turn.Turn, string) bool
}

// Name is the same for all turns whose commands share a loopback.
func (*Servers) Name(t *turn.Turn) string { return loopback(&t.Authority) }

// Dial connects to an address on the loopback of a turn's commands. It reports false for any
// other address, and where nothing listens.
func (s *Servers) Dial(_ context.Context, t *turn.Turn, address string) (net.Conn, bool) {
	host, digits, _ := net.SplitHostPort(address) // Another text has no port.
	port, err := strconv.ParseUint(digits, 10, 16)
	ip, _ := netip.ParseAddr(host)
	if name := strings.ToLower(host); err != nil || name != "localhost" && !strings.HasSuffix(name, ".localhost") && !ip.IsLoopback() && !ip.IsUnspecified() {
		return nil, false
	}
	conn, err := s.pool.Dial(s.Name(t), uint16(port))
	return conn, err == nil
}

// Allows reports whether a turn's commands may reach a host unasked.
func (s *Servers) Allows(t *turn.Turn, host string) bool {
	return listed(s.hosts, host) || s.granted(t, tool.HostGrant(host))
}
