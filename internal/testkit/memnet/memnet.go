// Package memnet is a network in memory. Waiting on it counts as blocked for
// testing/synctest, so real HTTP clients and servers can run on a fake clock.
package memnet

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
)

// A Network connects dialers to listeners by address. Its zero value is ready.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener
	lastPort  int
}

// Listen takes an address. Port 0 picks a free one.
func (n *Network) Listen(_, address string) (net.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if host, ok := strings.CutSuffix(address, ":0"); ok {
		n.lastPort++
		address = fmt.Sprintf("%s:%d", host, 40000+n.lastPort)
	}
	if n.listeners[address] != nil {
		return nil, syscall.EADDRINUSE
	}
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	l := &listener{network: n, address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
	n.listeners[address] = l
	return l, nil
}

// DialContext connects to a listener, or is refused.
func (n *Network) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[address]
	n.mu.Unlock()
	if l != nil {
		client, server := net.Pipe()
		select {
		case l.conns <- server:
			return client, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.closed:
		}
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

// Client returns an HTTP client on the network that keeps no connection open.
func (n *Network) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: n.DialContext, DisableKeepAlives: true}}
}

// Serve runs an HTTP server until stop is called, which also cuts its connections.
// It panics if the address is taken.
func (n *Network) Serve(address string, handler http.Handler) (stop func()) {
	l, err := n.Listen("tcp", address)
	if err != nil {
		panic(err)
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	return func() { _, _ = l.Close(), server.Close() }
}

type listener struct {
	network *Network
	address string
	conns   chan net.Conn
	closed  chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.address] == l {
		delete(l.network.listeners, l.address)
		close(l.closed)
	}
	return nil
}

func (l *listener) Addr() net.Addr  { return l }
func (l *listener) Network() string { return "tcp" }
func (l *listener) String() string  { return l.address }
