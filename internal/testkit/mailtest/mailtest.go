// Package mailtest is a mail provider on loopback: a real Dovecot, and an SMTP server
// that keeps what it is given. Both demand TLS and a login.
package mailtest

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/services"
)

// Every mailbox has this password, and this name in Authentication-Results.
const (
	Password   = "chela-secret"
	AuthServer = "mx.chela.test"
)

// A Box is a new mailbox.
type Box struct {
	Address, IMAP, SMTP string
	// CertFile and Roots verify both servers.
	CertFile string
	Roots    *x509.CertPool

	t    testing.TB
	mu   sync.Mutex
	sent []Mail
}

// A Mail is one that the mailbox has sent.
type Mail struct {
	mail.Header
	To, Plain, HTML string
	File            *chat.File
}

// New makes a mailbox on a Dovecot.
func New(t testing.TB, dovecot *services.Server) *Box {
	b := &Box{
		Address: strings.ToLower(rand.Text()[:8]) + "@chela.test", IMAP: fmt.Sprint("127.0.0.1:", dovecot.Port),
		CertFile: filepath.Join(dovecot.Dir, "server.crt"), Roots: x509.NewCertPool(), t: t,
	}
	cert, err := tls.LoadX509KeyPair(b.CertFile, filepath.Join(dovecot.Dir, "server.key"))
	require.NoError(t, err)
	b.Roots.AddCert(cert.Leaf)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	b.SMTP = listener.Addr().String()
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{box: b}, nil }))
	go func() {
		_ = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}}))
	}()
	t.Cleanup(func() { _ = server.Close() })
	return b
}

// Genuine returns the headers of a mail that the server has found to be from an address.
func (b *Box) Genuine(from string) string {
	_, domain, _ := strings.Cut(from, "@")
	return fmt.Sprintf("Authentication-Results: %s;\n dmarc=pass header.from=%s\nFrom: %s\nTo: %s\n", AuthServer, domain, from, b.Address)
}

// Client logs in. The caller closes it.
func (b *Box) Client() *imapclient.Client {
	client, err := imapclient.DialTLS(b.IMAP, &imapclient.Options{TLSConfig: &tls.Config{RootCAs: b.Roots}})
	require.NoError(b.t, err)
	require.NoError(b.t, client.Login(b.Address, Password).Wait())
	return client
}

// Deliver puts a mail in the inbox.
func (b *Box) Deliver(raw string) {
	client := b.Client()
	raw = strings.ReplaceAll(raw, "\n", "\r\n")
	adding := client.Append("INBOX", int64(len(raw)), nil)
	_, err := io.WriteString(adding, raw)
	require.NoError(b.t, err)
	require.NoError(b.t, adding.Close())
	_, err = adding.Wait()
	require.NoError(b.t, err)
	_ = client.Close()
}

// Sent returns what the mailbox has sent, oldest first.
func (b *Box) Sent() []Mail {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sent
}

type session struct {
	box      *Box
	loggedIn bool
	to       string
}

func (*session) Reset()                   {}
func (*session) Logout() error            { return nil }
func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.loggedIn = user == s.box.Address && password == Password
		if !s.loggedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn || from != s.box.Address {
		return smtp.ErrAuthRequired
	}
	return nil
}

// Rcpt knows everyone but "nobody", and has no time for "busy".
func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	switch {
	case strings.HasPrefix(to, "nobody@"):
		return &smtp.SMTPError{Code: 550, Message: "No such user"}
	case strings.HasPrefix(to, "busy@"):
		return &smtp.SMTPError{Code: 451, Message: "Try later"}
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	reader, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	m := Mail{Header: reader.Header, To: s.to}
	for part, _ := reader.NextPart(); part != nil; part, _ = reader.NextPart() {
		data, _ := io.ReadAll(part.Body)
		text := strings.ReplaceAll(string(data), "\r\n", "\n")
		if h, ok := part.Header.(*mail.AttachmentHeader); ok {
			name, _ := h.Filename()
			m.File = &chat.File{Name: name, Data: data}
		} else if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			m.HTML = text
		} else {
			m.Plain = text
		}
	}
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	s.box.sent = append(s.box.sent, m)
	return nil
}
