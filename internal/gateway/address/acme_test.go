package address_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/testkit/storetest"
)

// loopback keeps every listener on this machine, and has every name lead to it.
type loopback struct{}

func (loopback) Listen(network, at string) (net.Listener, error) {
	_, port, _ := net.SplitHostPort(at)
	return net.Listen(network, "127.0.0.1:"+port)
}

func (loopback) DialContext(ctx context.Context, network, at string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(at)
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

func background(t *testing.T, program string, args ...string) (stop func()) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"PEBBLE_VA_NOSLEEP=1"}
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(stop)
	return stop
}

// startPebble starts an authority that checks names on a port. The client trusts it, and what it issues.
func startPebble(t *testing.T, checked int) (directory string, client *http.Client, stop func()) {
	tools := os.Getenv("CHELA_TEST_PEBBLE")
	if tools == "" {
		need.Missing(t, "needs Pebble: run `make test-full`")
	}
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	dir, api, management, dns := t.TempDir(), freePort(t), freePort(t), fmt.Sprint("127.0.0.1:", freePort(t))
	for name, data := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"pebble.json": fmt.Appendf(nil, `{"pebble": {"listenAddress": "127.0.0.1:%d", "managementListenAddress": "127.0.0.1:%d", "certificate": %q, "privateKey": %q,
			"httpPort": %d, "tlsPort": %d, "retryAfter": {"authz": 1, "order": 1}}}`, api, management, filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), freePort(t), checked),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	background(t, filepath.Join(tools, "pebble-challtestsrv"), "-dnsserver", dns, "-defaultIPv6=", "-doh=", "-http01=", "-https01=", "-tlsalpn01=", "-management", fmt.Sprint("127.0.0.1:", freePort(t)))
	stop = background(t, filepath.Join(tools, "pebble"), "-config", filepath.Join(dir, "pebble.json"), "-dnsserver", dns, "-strict")
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	client = &http.Client{Transport: &http.Transport{DialContext: loopback{}.DialContext, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	require.Eventually(t, func() bool {
		response, err := client.Get(fmt.Sprintf("https://127.0.0.1:%d/roots/0", management))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		root, _ := io.ReadAll(response.Body)
		return roots.AppendCertsFromPEM(root)
	}, time.Minute, 50*time.Millisecond)
	return fmt.Sprintf("https://127.0.0.1:%d/dir", api), client, stop
}

// checkWith starts the feature as a gateway would, checks its address, and stops it.
func checkWith(t *testing.T, env feature.Env, c gateway.Config) (problem string) {
	env.Cache = feature.NewCache(nil)
	defer func() { require.NoError(t, env.Cache.Close(nil)) }()
	mux, table := http.NewServeMux(), rpc.Table{}
	f := address.Feature(&env, c, mux)
	for pattern, handler := range f.Routes {
		mux.Handle(pattern, handler)
	}
	mux.HandleFunc("/ws", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.CloseNow()
		}
	})
	f.Methods(table)
	require.NoError(t, f.Start())
	result, err := table.Call(t.Context(), rpc.Host(), address.CheckMethod.Name, []byte("{}"))
	require.NoError(t, err)
	return result.(address.Report).Problem
}

func TestACertificateComesFromARealAuthorityAndOutlastsARestart(t *testing.T) {
	port := freePort(t)
	directory, client, stopPebble := startPebble(t, port)
	env := feature.Env{DB: storetest.Open(t), Log: slog.New(slog.DiscardHandler), Network: loopback{}, HTTP: client, Serving: true}
	env.Home = t.TempDir()
	on := func(port int) gateway.Config {
		return gateway.Config{PublicOrigin: gateway.Origin(fmt.Sprint("https://chela.example.org:", port)), ACME: gateway.ACME{Enabled: true, Port: port, Directory: directory}}
	}
	require.Contains(t, checkWith(t, env, on(freePort(t))), "there is no certificate for chela.example.org", "the authority knocks at another port")
	require.Empty(t, checkWith(t, env, on(port)))
	stopPebble()
	require.Empty(t, checkWith(t, env, on(port)))

	taken, err := loopback{}.Listen("tcp", fmt.Sprint(":", port))
	require.NoError(t, err)
	other := &httptest.Server{Listener: taken, Config: &http.Server{}}
	other.Start()
	defer other.Close()
	require.Contains(t, checkWith(t, env, on(port)), "the port for https cannot be opened")
}
