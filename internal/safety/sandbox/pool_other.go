//go:build !linux

package sandbox

import "net"

// A Pool keeps nothing on this system, where a command has no supervisor and no loopback.
type Pool struct{}

// Close does nothing.
func (*Pool) Close() {}

// Dial returns [ErrNoServer].
func (*Pool) Dial(string, uint16) (net.Conn, error) { return nil, ErrNoServer }
