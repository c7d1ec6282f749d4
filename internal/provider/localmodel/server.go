// Package localmodel runs Ollama as a child of Chela: it installs it, starts it
// when a model is first wanted, and downloads models into it.
package localmodel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/procgroup"
	"github.com/chela-agent/chela/internal/turn"
)

// Provider is the provider in the name of a model that the child serves.
const Provider = "local"

// ErrNotInstalled says that there is no Ollama to run.
const ErrNotInstalled = turn.Notice("Ollama is not installed. Run `chela onboard`, or set localModel.command to its path.")

const startLimit = time.Minute

// inherited is all that the child sees of the environment: how to find libraries,
// graphics cards and the way to a registry.
var inherited = []string{
	"PATH", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy",
	"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION",
}

// A Server is an Ollama on a free loopback port. It starts at the first request,
// and again at the next one if it has died. It is safe for concurrent use.
type Server struct {
	// Dir holds the models, the log and, if Chela installed it, the program.
	Dir string
	// Command is the program. Empty means the one in Dir, else the one on PATH.
	Command string
	// Mirror replaces the address under which Ollama's releases lie.
	Mirror string
	// SHA256 replaces the pinned sum of Ollama's archive.
	SHA256 string
	// Window is the context size that models are served with, in tokens.
	Window int
	// KeepAlive is how long an idle model stays loaded. Zero leaves it to Ollama.
	KeepAlive time.Duration
	Getenv    func(string) string
	// HTTP makes the requests to other hosts. Nil means a client with Getenv's proxy.
	HTTP *http.Client

	// transport uses no proxy.
	transport http.Transport
	// inspect stands in for [inspectMachine] in tests.
	inspect func(dir string) machine

	mu    sync.Mutex
	child *child
	// downloading keeps a child from pruning as it starts, which would delete what a
	// cut pull has left.
	downloading bool
}

type child struct {
	address string
	cmd     *procgroup.Cmd
	exited  chan struct{}
}

func (c *child) alive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *child) stop() {
	c.cmd.Kill()
	<-c.exited
}

// RoundTrip sends a request to the child, whichever host it names.
func (s *Server) RoundTrip(req *http.Request) (*http.Response, error) {
	address, err := s.Address(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.URL.Host, req.Host = address, address
	return s.transport.RoundTrip(req)
}

// Address starts the child if need be, and returns its host and port.
func (s *Server) Address(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child != nil && s.child.alive() {
		return s.child.address, nil
	}
	c, err := s.start()
	if err != nil {
		return "", err
	}
	if err := s.awaitReady(ctx, c); err != nil {
		c.stop()
		return "", err
	}
	s.child = c
	return c.address, nil
}

func (s *Server) running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.child != nil && s.child.alive()
}

// Close ends the child, if one runs, with all that it has started.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child != nil {
		s.child.stop()
	}
	s.transport.CloseIdleConnections()
	return nil
}

func (s *Server) setDownloading(downloading bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.downloading = downloading
}

func (s *Server) modelsDir() string { return filepath.Join(s.Dir, "models") }

func (s *Server) logFile() string { return filepath.Join(s.Dir, "ollama.log") }

func (s *Server) start() (*child, error) {
	program, err := s.Program()
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err = errors.Join(err, os.MkdirAll(s.Dir, 0o700)); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(s.logFile(), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := procgroup.Command(context.Background(), program, "serve")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.environment(address), log, log
	if s.downloading {
		cmd.Env = append(cmd.Env, "OLLAMA_NOPRUNE=1")
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	c := &child{address: address, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log has the cause.
		close(c.exited)
	}()
	return c, nil
}

func (s *Server) environment(address string) []string {
	env := []string{
		"HOME=" + s.Dir, "OLLAMA_MODELS=" + s.modelsDir(), "OLLAMA_HOST=" + address,
		"OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(s.Window),
	}
	if s.KeepAlive > 0 {
		env = append(env, "OLLAMA_KEEP_ALIVE="+s.KeepAlive.String())
	}
	for _, name := range inherited {
		if value := s.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (s *Server) awaitReady(ctx context.Context, c *child) error {
	failed := turn.Notice("Ollama did not start. The reason is in " + s.logFile() + ".")
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, failed)
	defer cancel()
	for c.alive() {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.address+"/api/version", nil)
		if err != nil {
			return err
		}
		if resp, err := s.transport.RoundTrip(req); err == nil {
			return resp.Body.Close()
		}
		if err := backoff.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return failed
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
