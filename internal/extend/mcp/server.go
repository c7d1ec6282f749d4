// Package mcp is the client of the Model Context Protocol. It keeps one connection
// to each server, which all sessions share, and offers what the server has as tools.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	firstPause, longestPause = time.Second, 5 * time.Minute
	// stableAfter is how long a connection must last for earlier failures to be forgotten.
	stableAfter = time.Minute
	// pingTimeout is how long a server that missed a deadline gets to show life.
	pingTimeout = 5 * time.Second
)

// Settings say how to reach a server, and how far to trust it.
type Settings struct {
	Name string
	// Argv starts a server on stdio, in Dir and with Env as its whole environment.
	Argv, Env []string
	Dir       string
	// URL is that of a remote one. Without a Transport, [Streamable] is tried before [SSE].
	URL, Transport string
	Headers        map[string]string

	ConnectTimeout, CallTimeout time.Duration
	// Include and Exclude are patterns of the server's own names for its tools.
	Include, Exclude                []string
	OnDemand, Untrusted, TrustHints bool
	// Approval is "afterUntrusted", "always" or "never".
	Approval string
}

// The transports.
const (
	Stdio      = "stdio"
	Streamable = "streamable-http"
	SSE        = "sse"
)

// A Host is what all servers share.
type Host struct {
	// Dir keeps logins, and the tools that each server last had.
	Dir     string
	HTTP    *http.Client
	Log     *slog.Logger
	Secrets *secret.Redactor
}

// A State is where a connection stands.
type State string

// The states. After Failed and NeedsLogin it is tried again.
const (
	Disabled   State = "disabled"
	Idle       State = "idle"
	Starting   State = "starting"
	Ready      State = "ready"
	Failed     State = "failed"
	NeedsLogin State = "needs-login"
)

// Status describes a server.
type Status struct {
	Name      string `json:"name"`
	Transport string `json:"transport,omitzero"`
	State     State  `json:"state"`
	// Product is the server's own name and version.
	Product string   `json:"product,omitzero"`
	Tools   []string `json:"tools"`
	// Dropped names the tools that cannot be offered, each with the reason.
	Dropped   []string `json:"dropped,omitempty"`
	Restarts  int      `json:"restarts"`
	LastError string   `json:"lastError,omitzero"`
}

var (
	errRestart = errors.New("a restart was asked for")
	errHung    = errors.New("it stopped answering")
)

// A Server is one configured server. Nothing runs until it is started or called.
type Server struct {
	settings Settings
	host     Host
	login    loginFile
	// asker is that of the config in force, which the server may outlast.
	asker atomic.Pointer[questions]

	lifetime context.Context
	end      context.CancelFunc
	start    sync.Once
	running  sync.WaitGroup
	recall   sync.Once

	mu        sync.Mutex
	status    Status
	catalog   catalog
	session   *sdk.ClientSession
	exchanges []*exchange
	// drop ends the present connection, or the pause after it.
	drop context.CancelCauseFunc
	// changed is closed and replaced with each change.
	changed chan struct{}
}

// New returns a server that is not yet started.
func New(host Host, settings Settings) *Server {
	s := &Server{settings: settings, host: host, changed: make(chan struct{}), drop: func(error) {}}
	s.login.host, s.login.name, s.login.url = host, settings.Name, settings.URL
	s.status = Status{Name: settings.Name, Transport: settings.Transport, State: Idle}
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s
}

// Start connects in the background, and again whenever the connection is lost.
func (s *Server) Start() {
	s.start.Do(func() {
		s.update(func() { s.status.State = Starting })
		s.running.Go(s.supervise)
	})
}

// Restart connects anew at once.
func (s *Server) Restart() {
	s.update(func() {
		s.drop(errRestart)
		s.status.State, s.session = Starting, nil
	})
	s.Start()
}

// Close ends the connection, and the server's processes.
func (s *Server) Close() error {
	s.start.Do(func() {})
	s.end()
	s.running.Wait()
	return nil
}

// Status describes the server as it is now.
func (s *Server) Status() Status {
	s.recall.Do(s.recallTools)
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.Tools, status.Dropped = s.catalog.names, s.catalog.dropped
	return status
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// begin returns the context of the next attempt or pause.
func (s *Server) begin(change func()) (context.Context, context.CancelCauseFunc) {
	ctx, drop := context.WithCancelCause(s.lifetime)
	s.update(func() {
		s.drop, s.session = drop, nil
		change()
	})
	return ctx, drop
}

func (s *Server) supervise() {
	s.recall.Do(s.recallTools)
	for attempt, failures := 0, 0; s.lifetime.Err() == nil; attempt++ {
		ctx, drop := s.begin(func() { s.status.State, s.status.Restarts = Starting, attempt })
		lasted, err := s.runConnection(ctx, drop)
		failures++
		if s.lifetime.Err() != nil || errors.Is(context.Cause(ctx), errRestart) || errors.Is(err, sdk.ErrSessionMissing) && lasted > firstPause {
			failures = 0
			continue
		}
		if lasted >= stableAfter {
			failures = 1
		}
		state, text := Failed, textfile.Excerpt(s.host.Secrets.Redact(err.Error()), 1000)
		if errors.Is(err, errLogin) {
			state, text = NeedsLogin, s.loginAdvice()
		}
		pause := backoff.Delay(failures, firstPause, longestPause)
		s.host.Log.Warn("an MCP server is down", "server", s.settings.Name, "error", text, "retry", pause)
		ctx, drop = s.begin(func() { s.status.State, s.status.LastError = state, text })
		_ = backoff.Sleep(ctx, pause) // A restart cuts the pause short.
		drop(nil)
	}
}

// runConnection makes one connection and keeps its tools current. It returns how long the
// server was ready, and why it no longer is.
func (s *Server) runConnection(ctx context.Context, drop context.CancelCauseFunc) (lasted time.Duration, err error) {
	defer drop(nil)
	limit := time.AfterFunc(s.settings.ConnectTimeout, func() {
		drop(fmt.Errorf("it did not answer within %s; check the server, or raise its connectionTimeoutMs", s.settings.ConnectTimeout))
	})
	defer limit.Stop()
	stale := make(chan struct{}, 1)
	connection, err := s.dial(ctx, func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	})
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = connection.close(err)
	}()
	if err == nil {
		err = s.listTools(ctx, connection.session)
	}
	limit.Stop()
	if err != nil {
		return 0, err
	}
	s.update(func() {
		if ctx.Err() != nil {
			return
		}
		s.session, s.status.State, s.status.Transport = connection.session, Ready, connection.transport
		if info := connection.session.InitializeResult().ServerInfo; info != nil {
			s.status.Product = textfile.Excerpt(info.Name+" "+info.Version, 100)
		}
	})
	ended := make(chan error, 1)
	go func() { ended <- connection.session.Wait() }()
	for began := time.Now(); ; {
		select {
		case <-stale:
			if err := s.listTools(ctx, connection.session); err != nil && ctx.Err() == nil {
				s.host.Log.Warn("cannot list an MCP server's changed tools", "server", s.settings.Name, "error", err)
			}
		case err := <-ended:
			return time.Since(began), errors.Join(errors.New("the connection ended"), err)
		case <-ctx.Done():
			return time.Since(began), context.Cause(ctx)
		}
	}
}

// Await starts the server, and waits until it is ready or has failed.
func (s *Server) Await(ctx context.Context) error {
	_, err := s.await(ctx, nil)
	return err
}

// await returns a session other than the one that is known to be lost.
func (s *Server) await(ctx context.Context, lost *sdk.ClientSession) (*sdk.ClientSession, error) {
	for s.Start(); ; {
		s.mu.Lock()
		session, status, changed := s.session, s.status, s.changed
		s.mu.Unlock()
		switch {
		case s.lifetime.Err() != nil:
			return nil, fmt.Errorf("the MCP server %s has been removed or set up anew", status.Name)
		case session != nil && session != lost:
			return session, nil
		case status.State == Failed || status.State == NeedsLogin:
			return nil, fmt.Errorf("the MCP server %s is down: %s", status.Name, status.LastError)
		}
		select {
		case <-changed:
		case <-s.lifetime.Done():
		case <-ctx.Done():
			return nil, fmt.Errorf("the MCP server %s is still starting: %w", status.Name, context.Cause(ctx))
		}
	}
}

// request runs one request within the server's time limit. It is repeated only if the
// server says that it has forgotten the session, and so has not run it. note is for the model,
// if the server has asked the person anything meanwhile.
func request[Result any](ctx context.Context, s *Server, t *turn.Turn, send func(context.Context, *sdk.ClientSession) (Result, error)) (result Result, note string, err error) {
	late := fmt.Errorf("no answer came within %s, and the request may still take effect; the owner can raise requestTimeoutMs", s.settings.CallTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	e := &exchange{ctx: ctx, turn: t, deadline: time.AfterFunc(s.settings.CallTimeout, func() { cancel(late) })}
	defer s.open(e)()
	defer func() {
		cancel(nil)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.deadline.Stop()
		if note = strings.Join(e.notes, "\n"); err != nil && note != "" {
			err = fmt.Errorf("%w\n%s", err, note)
		}
	}()
	var session *sdk.ClientSession
	for range 2 {
		if session, err = s.await(ctx, session); err != nil {
			return result, "", err
		}
		result, err = send(context.WithValue(ctx, exchangeKey{}, e), session)
		if !errors.Is(err, sdk.ErrSessionMissing) {
			break
		}
		s.abandon(session, errRestart)
	}
	switch {
	case err == nil:
		return result, "", nil
	case errors.Is(err, errLogin):
		s.abandon(session, errLogin)
		err = errors.New(s.loginAdvice())
	case errors.Is(context.Cause(ctx), late):
		go s.restartIfHung(session)
		err = late
	}
	return result, "", fmt.Errorf("the MCP server %s: %w", s.settings.Name, err)
}

// restartIfHung restarts a server that hangs, and spares one that is only slow.
func (s *Server) restartIfHung(session *sdk.ClientSession) {
	ctx, cancel := context.WithTimeout(s.lifetime, pingTimeout)
	defer cancel()
	if session.Ping(ctx, nil) != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.abandon(session, errHung)
	}
}

func (s *Server) abandon(session *sdk.ClientSession, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == session {
		s.drop(cause)
	}
}
