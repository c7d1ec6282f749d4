// Package services runs the real servers of scripts/services for a test.
package services

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

// A Server is a running server, which ends with its test.
type Server struct {
	Dir  string
	Port int

	t       testing.TB
	name    string
	running bool
}

// Start starts a server with no data. It skips the test outside `make test-full`.
func Start(t testing.TB, name string) *Server {
	t.Helper()
	need.RealServer(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{Port: listener.Addr().(*net.TCPAddr).Port, t: t, name: name}
	require.NoError(t, listener.Close())
	// The path of t.TempDir has the test's name, which may have characters that a server refuses.
	s.Dir, err = os.MkdirTemp("", "chela-"+name+"-")
	require.NoError(t, err)
	t.Cleanup(func() {
		if s.running {
			s.Crash()
		}
		require.NoError(t, os.RemoveAll(s.Dir))
	})
	s.run("install")
	s.Up()
	return s
}

func (s *Server) run(verb string, args ...string) {
	s.t.Helper()
	_, here, _, _ := runtime.Caller(0)
	out, err := exec.Command(filepath.Join(here, "../../../../scripts/services"), append([]string{verb, s.name}, args...)...).CombinedOutput()
	require.NoError(s.t, err, "services %s %s: %s", verb, s.name, out)
}

// Up starts the server again.
func (s *Server) Up() {
	s.run("start", s.Dir, strconv.Itoa(s.Port))
	s.running = true
}

// Crash ends the server without a clean shutdown.
func (s *Server) Crash() {
	s.running = false
	s.run("stop", s.Dir, "crash")
}

// RabbitMQURL returns the address of a RabbitMQ server, with TLS verified.
func (s *Server) RabbitMQURL() string {
	return fmt.Sprintf("amqps://chela:chela-secret@127.0.0.1:%d/?cacertfile=%s", s.Port, url.QueryEscape(filepath.Join(s.Dir, "server.crt")))
}

// PostgresDSN returns the address of a Postgres server, with TLS verified.
func (s *Server) PostgresDSN() string {
	return fmt.Sprintf("postgres://chela:chela-secret@127.0.0.1:%d/postgres?sslmode=verify-full&sslrootcert=%s", s.Port, url.QueryEscape(filepath.Join(s.Dir, "server.crt")))
}
