// Package gateway serves Chela over HTTP: the method table and the OpenAI-style
// endpoints.
package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/engine"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

const maxBodyBytes = 16 << 20

// A Server answers HTTP requests. Everything but /healthz needs a token, also on
// loopback, where a proxy or a web page may be what is calling.
type Server struct {
	Nodes      *machine.Registry
	Methods    rpc.Table
	Intake     *intake.Intake
	Dispatcher *dispatch.Dispatcher
	// Authenticate returns the holder of a token, if it is one.
	Authenticate func(token string) (rpc.Caller, error)
	// LocalToken is the CLI's, which works however many wrong ones have been tried.
	LocalToken string
	Logins     *Logins
	Config     Config
	// Serving is false in a process that only answers the command that started it.
	Serving          bool
	Home, ConfigPath string
	// Agents has the default one first.
	Agents   []AgentFacts
	Models   *models.Catalog
	Policy   *policy.Tools
	Tools    *gate.Gate
	Engine   *engine.Engine
	Sessions *sessions.Keeper
	// Folders is nil unless files are on disk.
	Folders *backend.Grants
	// Routes are further handlers, by pattern, which check a secret of their own.
	Routes map[string]http.Handler

	build sync.Once
	mux   http.Handler
}

// Feature returns the gateway's own methods, which are the ways into the engine.
func (s *Server) Feature() feature.Feature {
	return feature.Feature{Methods: func(rpc.Table) {
		s.serveAgent()
		s.serveAgents()
		s.serveChat()
		s.serveHealth()
		s.serveSessions()
		s.serveTokens()
		s.serveTools()
		ModelsWarm.Serve(s.Methods, s.warm)
		PolicyExplain.Serve(s.Methods, s.explainPolicy)
	}}
}

func (s *Server) db() *store.DB { return s.Intake.DB }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.build.Do(func() { s.mux = s.routes() })
	s.mux.ServeHTTP(w, r)
}

// Bearer returns the token in a request's header, or "".
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

type handler func(http.ResponseWriter, *http.Request, rpc.Caller, codec.Raw)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		codec.Respond(w, http.StatusOK, codec.Raw(`{"ok":true}`))
	})
	for pattern, handler := range s.Routes {
		mux.Handle(pattern, handler)
	}
	mux.Handle("POST /rpc", s.guard(s.serveRPC))
	endpoints := s.Config.HTTP.Endpoints
	if endpoints.ChatCompletions.Enabled {
		mux.Handle("POST /v1/chat/completions", s.guard(s.complete))
	}
	if endpoints.Responses.Enabled {
		mux.Handle("POST /v1/responses", s.guard(s.respond))
	}
	if endpoints.ChatCompletions.Enabled || endpoints.Responses.Enabled {
		mux.Handle("GET /v1/models", s.guard(s.listModels))
	}
	mux.Handle("POST /tools/invoke", s.guard(s.invoke))
	mux.Handle("/", s.guard(func(w http.ResponseWriter, r *http.Request, _ rpc.Caller, _ codec.Raw) {
		WriteError(w, http.StatusNotFound, fmt.Sprintf("There is no %s %s. See docs/api.md for the routes.", r.Method, r.URL.Path))
	}))
	return mux
}

// Protect returns a handler that passes on a request with a valid token, and answers any other.
func (s *Server) Protect(next func(rpc.Caller) http.Handler) http.Handler {
	return s.guard(func(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		next(caller).ServeHTTP(w, r)
	})
}

// IsAdmin reports whether a request has a token with all of the owner's rights.
func (s *Server) IsAdmin(r *http.Request) bool {
	caller, err := s.Login(r.RemoteAddr, Bearer(r))
	return err == nil && caller.Role == turn.Owner && caller.Need(rpc.Admin) == nil
}

func (s *Server) guard(next handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Login(r.RemoteAddr, Bearer(r))
		switch {
		case errors.Is(err, ErrLockedOut):
			w.Header().Set("Retry-After", "300")
			WriteError(w, http.StatusTooManyRequests, err.Error())
			return
		case errors.Is(err, ErrUnchecked):
			WriteError(w, http.StatusServiceUnavailable, err.Error())
			return
		case err != nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			WriteError(w, http.StatusUnauthorized, "Send a valid token as `Authorization: Bearer <token>`. Ask the owner for one; if you are the owner, `chela gateway token` prints yours.")
			return
		}
		size := int64(maxBodyBytes)
		if r.ContentLength >= 0 {
			size = min(size, r.ContentLength)
		}
		body, release, err := inflight.Requests.ReadAll(r.Context(), http.MaxBytesReader(w, r.Body, maxBodyBytes), size)
		defer release()
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			WriteError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is larger than %d MiB. Send less.", maxBodyBytes>>20))
		case errors.Is(err, os.ErrDeadlineExceeded):
			WriteError(w, http.StatusRequestTimeout, "The body took too long to arrive. Send it again.")
		case err != nil:
			WriteError(w, http.StatusBadRequest, "The body ended early. Send it again.")
		default:
			next(timedWriter{w}, r.WithContext(Holding(r.Context(), release)), caller, body)
		}
	})
}

// apiError is an error as OpenAI's clients read it.
type apiError struct {
	Error struct {
		Message string `json:"message"`
		Type    string `json:"type"`
	} `json:"error,omitzero"`
}

func newAPIError(status int, message string) (e apiError) {
	e.Error.Message, e.Error.Type = message, "invalid_request_error"
	if status >= http.StatusInternalServerError {
		e.Error.Type = "api_error"
	}
	return e
}

// WriteError answers a request with an error as OpenAI's clients read it.
func WriteError(w http.ResponseWriter, status int, message string) {
	codec.Respond(w, status, newAPIError(status, message))
}
