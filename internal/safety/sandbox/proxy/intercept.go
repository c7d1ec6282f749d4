package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"sync"
	"time"
)

// An Authority vouches for the proxy where it stands in for a key's host. Its private
// key never leaves memory, and only sandboxed programs are told to trust it.
type Authority struct {
	// PEM is its certificate.
	PEM  []byte
	root tls.Certificate
}

// NewAuthority makes a new one.
func NewAuthority() (*Authority, error) {
	root, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Chela sandbox"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate[0]}), root}, nil
}

func (a *Authority) certify(host string) (tls.Certificate, error) {
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "Chela proxy"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	return issue(leaf, &a.root)
}

// issue has a certificate signed by its parent, or by itself.
func issue(template *x509.Certificate, parent *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if parent == nil {
		template.NotAfter = time.Now().AddDate(50, 0, 0)
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// firstRequestWithin is how soon a client must show that it speaks HTTP, on a port that does not tell.
const firstRequestWithin = 2 * time.Second

// intercept answers a CONNECT in the host's place, so that keys and logins can go into the requests.
func (p *Proxy) intercept(w http.ResponseWriter, connect *http.Request, host string, handle http.HandlerFunc) {
	certificate, err := p.Authority.certify(host)
	if err != nil {
		fail(w, err)
		return
	}
	client, err := accept(w, connect)
	if err != nil {
		return
	}
	listener := &oneListener{Conn: client, closed: make(chan struct{})}
	// In protocols such as IMAP the server speaks first, so their clients would wait for ever.
	silence := time.AfterFunc(firstRequestWithin, func() { _ = listener.Close() })
	defer silence.Stop()
	if connect.URL.Port() == "443" {
		silence.Stop()
	}
	serve(connect.Context(), tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), func(w http.ResponseWriter, r *http.Request) {
		silence.Stop()
		handle(w, r)
	})
}

// A oneListener is a connection, and a listener that accepts just that.
type oneListener struct {
	net.Conn
	accepted bool
	closed   chan struct{}
	once     sync.Once
}

func (l *oneListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *oneListener) Addr() net.Addr { return l.LocalAddr() }

func (l *oneListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return l.Conn.Close()
}
