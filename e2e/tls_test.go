package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

func TestWithTLSThePortIsEncryptedAndTheCLIStillWorks(t *testing.T) {
	// This server supplies a certificate, a client that trusts it, and a free port.
	tlsServer := httptest.NewTLSServer(nil)
	tlsServer.Close()
	address := tlsServer.Listener.Addr().(*net.TCPAddr)
	in := newInstall(t, fmt.Sprintf(`gateway: { port: %d, tls: { enabled: true, certPath: "cert.pem", keyPath: "key.pem" } }`, address.Port))
	require.Contains(t, in.fail("gateway"), "set gateway.tls.certPath")

	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	in.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	in.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})))
	in.gateway()
	require.Equal(t, "echo: hello\n", in.run("agent", "hello"))

	ws, _, err := websocket.Dial(t.Context(), tlsServer.URL, &websocket.DialOptions{HTTPClient: tlsServer.Client()}) //nolint:bodyclose // Dial closes the body.
	require.NoError(t, err)
	_, first, err := ws.Read(t.Context())
	require.NoError(t, err)
	require.Contains(t, string(first), "connect.challenge")
	require.NoError(t, ws.CloseNow())
	plain, err := http.Get("http://" + address.String() + "/healthz")
	require.NoError(t, err)
	defer plain.Body.Close()
	require.Equal(t, http.StatusBadRequest, plain.StatusCode)
}
