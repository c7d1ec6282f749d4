package browser

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// A world is real Chromium and a web that consists of one loopback server. The
// server is every name under .test, but for private.test, which is at 127.0.0.1.
type world struct {
	*Browser
	*http.ServeMux
	t      *testing.T
	folder string
	caller Caller
	server *httptest.Server

	mu    sync.Mutex
	hosts []string
}

func newWorld(t *testing.T) *world {
	need.RealServer(t)
	if _, err := Find("", os.Getenv("PATH")); err != nil {
		need.Missing(t, "%v", err)
	}
	w := &world{ServeMux: http.NewServeMux(), t: t, folder: t.TempDir()}
	w.server = httptest.NewServer(w.ServeMux)
	t.Cleanup(w.server.Close)
	w.caller.Files = func() (backend.Folder, error) { return backend.Backend{}.OpenAt(backend.Place{Dir: w.folder}) }
	w.Browser = New(Options{
		Dir: t.TempDir(), Getenv: os.Getenv, Headless: true, Evaluate: true, Guard: &netguard.Guard{Resolver: w, Dialer: w},
		Log: slog.New(slog.DiscardHandler), Timeout: time.Minute, Idle: time.Hour,
	})
	t.Cleanup(func() {
		w.Close()
		require.Empty(t, slices.DeleteFunc(w.asked(), func(host string) bool { return strings.HasSuffix(host, ".test") }), "Chromium's own traffic")
	})
	return w
}

func (w *world) asked() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.hosts)
}

func (w *world) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hosts = append(w.hosts, host)
	if !strings.HasSuffix(host, ".test") {
		return nil, &net.DNSError{Err: "no such host", Name: host}
	}
	if host == "private.test" {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("11.0.0.1")}, nil
}

func (w *world) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "11.0.0.1:") {
		w.t.Errorf("the guard let %s through", address)
	}
	return (&net.Dialer{}).DialContext(ctx, network, w.server.Listener.Addr().String())
}

func (w *world) page(pattern, html string) {
	w.HandleFunc(pattern, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(out, "<!doctype html>", html)
	})
}

func (w *world) try(text string) (Result, error) {
	var args Args
	require.NoError(w.t, codec.Unmarshal([]byte(text), &args))
	return w.Do(w.t.Context(), w.caller, args)
}

func (w *world) do(text string) Result {
	w.t.Helper()
	result, err := w.try(text)
	require.NoError(w.t, err)
	return result
}

func (w *world) fails(want, text string) {
	w.t.Helper()
	_, err := w.try(text)
	require.ErrorContains(w.t, err, want)
}

func (w *world) open(address string) Result {
	w.t.Helper()
	return w.do(fmt.Sprintf(`{"action":"navigate","targetUrl":%q}`, address))
}

func act(members string, values ...any) string {
	return `{"action":"act","request":{` + fmt.Sprintf(members, values...) + `}}`
}

func (w *world) snapshot() string { return w.do(`{"action":"snapshot"}`).Snapshot }

// ref returns the ref of the control whose line starts so.
func (w *world) ref(line string) string {
	w.t.Helper()
	snapshot := w.snapshot()
	match := regexp.MustCompile(regexp.QuoteMeta(line) + ` \[ref=(e\d+)\]`).FindStringSubmatch(snapshot)
	require.NotNil(w.t, match, "%s in\n%s", line, snapshot)
	return match[1]
}

func (w *world) click(line string) Result {
	w.t.Helper()
	return w.do(act(`"kind":"click","ref":%q`, w.ref(line)))
}

func (w *world) evaluate(script string) string {
	w.t.Helper()
	return string(w.do(act(`"kind":"evaluate","fn":%q`, script)).Value)
}

func (w *world) file(name string) string {
	data, err := os.ReadFile(filepath.Join(w.folder, name))
	require.NoError(w.t, err)
	return string(data)
}
