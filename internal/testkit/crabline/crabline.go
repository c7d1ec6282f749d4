// Package crabline starts one of Crabline's fake chat services, which were written by others, for a test.
package crabline

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

// A Server is a running fake. Its fields are those of Crabline's manifest, of which each service has some.
type Server struct {
	BaseURL, AdminToken, RecorderPath string
	// Account is Signal's, BotToken and BotUserID are Mattermost's, and SelfJID and AccessToken are WhatsApp's.
	Account, BotToken, BotUserID, SelfJID, AccessToken string
	Endpoints                                          struct{ AdminInboundURL, APIRoot, BaileysWebSocketURL string }

	t testing.TB
}

// Node returns the Node that scripts/needs/crabline.sh has installed. Outside `make test-full` it skips the test.
func Node(t testing.TB) string {
	need.RealServer(t)
	dir := os.Getenv("CHELA_TEST_CRABLINE")
	if dir == "" {
		need.Missing(t, "CHELA_TEST_CRABLINE is not set; see scripts/needs/crabline.sh")
	}
	return filepath.Join(dir, "node", "bin", "node")
}

// Start starts the fake of a service, such as "signal", on loopback. It ends with the test.
func Start(t testing.TB, service string, flags ...string) *Server {
	node, dir := Node(t), t.TempDir()
	ready := filepath.Join(dir, "ready.json")
	program := filepath.Join(os.Getenv("CHELA_TEST_CRABLINE"), "node_modules/@openclaw/crabline/dist/src/bin/crabline.js")
	cmd := exec.CommandContext(t.Context(), node, append([]string{program, "--json", "serve", service, "--ready-file", ready}, flags...)...)
	var log bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test has killed it.
		if t.Failed() {
			t.Log("Crabline's log:\n" + log.String())
		}
	})
	s := &Server{t: t}
	require.Eventually(t, func() bool {
		manifest, err := os.ReadFile(ready)
		return err == nil && json.Unmarshal(manifest, s) == nil
	}, time.Minute, 50*time.Millisecond, "Crabline does not start")
	if !filepath.IsAbs(s.RecorderPath) {
		s.RecorderPath = filepath.Join(dir, s.RecorderPath)
	}
	return s
}

// Inject has the service deliver a person's message, in the form that its admin route takes, and returns the answer.
func (s *Server) Inject(message any) json.RawMessage {
	body, err := json.Marshal(message)
	require.NoError(s.t, err)
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.Endpoints.AdminInboundURL, bytes.NewReader(body))
	require.NoError(s.t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Crabline-Admin-Token", s.AdminToken)
	response, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Less(s.t, response.StatusCode, http.StatusMultipleChoices, "%s", answer)
	return answer
}

// An Event is a request that the fake has recorded.
type Event struct {
	Type, Method, Path string
	Accepted           bool
	Body               json.RawMessage
}

// Events returns all that the fake has recorded so far.
func (s *Server) Events() (events []Event) {
	recorded, _ := os.ReadFile(s.RecorderPath) // The first request makes the file.
	for line := range bytes.Lines(recorded) {
		var event Event
		// The last line may be half written.
		if json.Unmarshal(line, &event) == nil {
			events = append(events, event)
		}
	}
	return events
}
