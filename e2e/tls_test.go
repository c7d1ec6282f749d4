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
	donor := httptest.NewTLSServer(nil) // for its certificate, a client that trusts it, and a free port
	donor.Close()
	address := donor.Listener.Addr().(*net.TCPAddr)
	in := newInstall(t, fmt.Sprintf(`gateway: { port: %d, tls: { enabled: true, certPath: "cert.pem", keyPath: "key.pem" } }`, address.Port))
	require.Contains(t, in.fail("gateway"), "set gateway.tls.certPath")

	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	in.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	in.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	in.gateway()
	require.Equal(t, "echo: hello\n", in.run("agent", "hello"))

	ws, _, err := websocket.Dial(t.Context(), donor.URL, &websocket.DialOptions{HTTPClient: donor.Client()}) //nolint:bodyclose // Dial does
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
