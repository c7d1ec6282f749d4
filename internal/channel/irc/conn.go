package irc

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/textfile"
)

const (
	// maxLineBytes is above the most that a server sends, which is 8,191 bytes of tags and 512 more.
	maxLineBytes = 16 << 10
	// answerTimeout is how long a server gets, which may hold commands back to slow the bot down.
	answerTimeout = time.Minute
	// trialHandshake is how long TLS may take while someone waits at a terminal.
	trialHandshake = 8 * time.Second
	// burst is how many commands go at once. Servers drop a client at ten or more.
	burst = 8
)

// A conn reads and writes the lines of one connection.
type conn struct {
	net.Conn
	lines *bufio.Scanner
	pace  time.Duration

	mu sync.Mutex
	// paid is when the commands so far would have been sent, one at each pace.
	paid time.Time
}

func (b *Bot) dial(ctx context.Context) (*conn, error) {
	socket, err := b.link.Dial(ctx, "tcp", b.address)
	if err != nil {
		return nil, err
	}
	if b.tls != nil {
		secure := tls.Client(socket, b.tls)
		if b.link.Trial {
			// A plain port waits in silence for a line.
			_ = socket.SetDeadline(time.Now().Add(trialHandshake))
		}
		err := secure.HandshakeContext(ctx)
		if _ = socket.SetDeadline(time.Time{}); err != nil {
			_ = socket.Close()
			if errors.As(err, new(*tls.CertificateVerificationError)) {
				return nil, fmt.Errorf("TLS with %s: %w; check the host, or give a certificate of your own as caFile", b.address, err)
			}
			return nil, fmt.Errorf("%s does not answer in TLS (%w); use its TLS port, often 6697, or --set tls=false, which sends passwords in the open", b.address, err)
		}
		socket = secure
	}
	c := &conn{Conn: socket, lines: bufio.NewScanner(socket), pace: b.pace}
	c.lines.Buffer(nil, maxLineBytes)
	return c, nil
}

// A line is a command or a reply.
type line struct{ ircmsg.Message }

func command(name string, params ...string) line {
	return line{ircmsg.MakeMessage(nil, "", name, params...)}
}

// param returns a parameter, or "" if there is none.
func (l *line) param(i int) string {
	if i < 0 || i >= len(l.Params) {
		return ""
	}
	return l.Params[i]
}

func (l *line) text() string { return l.param(len(l.Params) - 1) }

func (l *line) tag(name string) string {
	_, value := l.GetTag(name)
	return value
}

// read returns the next line that is one. The server's last words become an error.
func (c *conn) read() (line, error) {
	for c.lines.Scan() {
		message, err := ircmsg.ParseLine(c.lines.Text())
		if l := (line{message}); err == nil && l.Command == "ERROR" {
			return l, fmt.Errorf("the server has closed the connection: %.300q", l.text())
		} else if err == nil {
			return l, nil
		}
	}
	return line{}, fmt.Errorf("the connection has ended: %w", errors.Join(c.lines.Err(), io.EOF))
}

// write sends lines at once. It refuses all if one has a line break or a NUL, or is too long.
func (c *conn) write(lines ...line) error {
	var all []byte
	for _, l := range lines {
		encoded, err := l.LineBytesStrict(true, 512)
		if err != nil {
			return refused(fmt.Sprintf("a %s command cannot be written: %v", l.Command, err))
		}
		all = append(all, encoded...)
	}
	c.mu.Lock()
	if now := time.Now(); c.paid.Before(now) {
		c.paid = now
	}
	c.paid = c.paid.Add(time.Duration(len(lines)) * c.pace)
	c.mu.Unlock()
	_ = c.SetWriteDeadline(time.Now().Add(answerTimeout))
	_, err := c.Write(all)
	if err != nil {
		// Half a line may have gone.
		_ = c.Close()
	}
	return err
}

// makeRoom waits until so many commands can go at once without flooding.
func (c *conn) makeRoom(ctx context.Context, commands int) error {
	c.mu.Lock()
	wait := time.Until(c.paid.Add(time.Duration(commands-burst) * c.pace))
	c.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	return backoff.Sleep(ctx, wait)
}

// decoded returns a text as UTF-8, which older clients do not send.
func decoded(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(textfile.Decode([]byte(text)), "\uFFFD")
}
