// Package irctest has an IRC server in memory, and a client that plays a person on it or on a real one.
package irctest

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ergochat/irc-go/ircmsg"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/services"
)

// Password is that of the real ngircd, and of each account.
const Password = "chela-secret"

// CAFile returns the certificate of a real server.
func CAFile(s *services.Server) string { return filepath.Join(s.Dir, "server.crt") }

// Dial connects to a real server.
func Dial(t testing.TB, s *services.Server) net.Conn {
	certificate, err := os.ReadFile(CAFile(s))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port), &tls.Config{RootCAs: roots})
	require.NoError(t, err)
	return conn
}

// A Client is a person's connection, which ends with the test.
type Client struct {
	t    testing.TB
	conn net.Conn

	mu    sync.Mutex
	lines []ircmsg.Message
	// changed gets a value when a line has come.
	changed chan struct{}
	pings   int
}

// Connect signs on with a nick and a user name.
func Connect(t testing.TB, conn net.Conn, nick, user string) *Client {
	c := &Client{t: t, conn: conn, changed: make(chan struct{}, 1)}
	t.Cleanup(func() { _ = conn.Close() })
	go c.read()
	c.Write("PASS %s\r\nNICK %s\r\nUSER %s 0 * :Person", Password, nick, user)
	c.Await(" 001 ")
	return c
}

func (c *Client) read() {
	for lines := bufio.NewScanner(c.conn); lines.Scan(); {
		m, err := ircmsg.ParseLine(lines.Text())
		if err != nil {
			continue
		}
		if m.Command == "PING" {
			_, _ = fmt.Fprintf(c.conn, "PONG :%s\r\n", m.Params[0])
		}
		c.mu.Lock()
		c.lines = append(c.lines, m)
		c.mu.Unlock()
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

// Write sends a line.
func (c *Client) Write(format string, args ...any) {
	_, err := fmt.Fprintf(c.conn, format+"\r\n", args...)
	require.NoError(c.t, err)
}

// Do sends a line, and waits until the server has dealt with it.
func (c *Client) Do(format string, args ...any) {
	c.Write(format, args...)
	c.Sync()
}

// Sync waits for all that the server has sent so far.
func (c *Client) Sync() {
	c.pings++
	c.Write("PING sync%d.", c.pings)
	c.Await(fmt.Sprintf("sync%d.", c.pings))
}

// Quit leaves, and waits until the nick is free.
func (c *Client) Quit() {
	c.Write("QUIT")
	c.Await("ERROR")
}

// Take returns the lines with a command that have come since it was last called, and forgets all.
func (c *Client) Take(command string) []ircmsg.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := slices.DeleteFunc(c.lines, func(m ircmsg.Message) bool { return m.Command != command })
	c.lines = nil
	return lines
}

// Find returns the first line that has some words, with spaces between its parts, or "".
func (c *Client) Find(words string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.lines {
		if line := m.Source + " " + m.Command + " " + strings.Join(m.Params, " "); strings.Contains(line, words) {
			return line
		}
	}
	return ""
}

// Await waits for a line that has some words, and returns it.
func (c *Client) Await(words string) string {
	c.t.Helper()
	for end := time.After(time.Minute); c.Find(words) == ""; {
		select {
		case <-c.changed:
		case <-end:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.t.Fatalf("no line has %q: %v", words, c.lines)
		}
	}
	return c.Find(words)
}

// Register makes an account of the client's nick, once the services are there.
func (c *Client) Register() {
	require.Eventually(c.t, func() bool {
		c.Do("WHOIS NickServ")
		return c.Find(" 311 ") != ""
	}, time.Minute, 100*time.Millisecond, "there is no NickServ")
	c.Write("PRIVMSG NickServ :REGISTER %s someone@chela.test", Password)
	c.Await(" 900 ")
}
