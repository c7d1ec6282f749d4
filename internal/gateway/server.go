// Package gateway serves Chela over HTTP: the method table and the OpenAI-style
// endpoints.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const maxBodyBytes = 16 << 20

// A Server answers HTTP requests. Everything but /healthz needs a token, also on
// loopback, where a proxy or a web page may be what is calling.
type Server struct {
	Methods    rpc.Table
	Intake     *dispatch.Intake
	Dispatcher *dispatch.Dispatcher
	// Authenticate returns the holder of a token, if it is one.
	Authenticate func(token string) (rpc.Caller, error)
	// LocalToken is the CLI's, which works however many wrong ones have been tried.
	LocalToken string
	Logins     *Logins
	// Origins are the pages, besides the gateway's own, that may open a socket.
	Origins []string
	// ChatCompletions and Responses turn the OpenAI-style endpoints on.
	ChatCompletions, Responses bool
	// Serving is false in a process that only answers the command that started it.
	Serving          bool
	Home, ConfigPath string
	// Agents has the default one first.
	Agents []AgentFacts
	Models Models
	// Tools returns those that a request's turn could call.
	Tools func(*turn.Request) []*tool.Tool
	// Routes are further handlers, by pattern, which check a secret of their own.
	Routes map[string]http.Handler

	build sync.Once
	mux   http.Handler
}

// Models knows which model answers where.
type Models struct {
	// Choice returns what a session's next turn would use.
	Choice func(store.Reader, turn.SessionKey) (store.ModelChoice, error)
	// Pick returns the model that someone means by a name.
	Pick func(name string, role turn.Role) (string, error)
	// Window returns a model's context in tokens, or zero.
	Window func(ctx context.Context, ref string) int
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
	mux.Handle("POST /rpc", s.guard(s.Methods.Respond))
	if s.ChatCompletions {
		mux.Handle("POST /v1/chat/completions", s.guard(s.complete))
	}
	if s.Responses {
		mux.Handle("POST /v1/responses", s.guard(s.respond))
	}
	if s.ChatCompletions || s.Responses {
		mux.Handle("GET /v1/models", s.guard(s.listModels))
	}
	mux.Handle("POST /tools/invoke", s.guard(s.invoke))
	mux.Handle("/", s.guard(func(w http.ResponseWriter, r *http.Request, _ rpc.Caller, _ codec.Raw) {
		writeError(w, http.StatusNotFound, fmt.Sprintf("There is no %s %s. See docs/api.md for the routes.", r.Method, r.URL.Path))
	}))
	return mux
}

func (s *Server) guard(next handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Login(r.RemoteAddr, Bearer(r))
		switch {
		case errors.Is(err, ErrLockedOut):
			w.Header().Set("Retry-After", "300")
			writeError(w, http.StatusTooManyRequests, err.Error())
			return
		case errors.Is(err, ErrUnchecked):
			writeError(w, http.StatusServiceUnavailable, err.Error())
			return
		case err != nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, http.StatusUnauthorized, "Send the gateway's token as `Authorization: Bearer <token>`. `chela gateway token` prints it.")
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is larger than %d MiB. Send less.", maxBodyBytes>>20))
		case errors.Is(err, os.ErrDeadlineExceeded):
			writeError(w, http.StatusRequestTimeout, "The body took too long to arrive. Send it again.")
		case err != nil:
			writeError(w, http.StatusBadRequest, "The body ended early. Send it again.")
		default:
			next(w, r, caller, body)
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

func writeError(w http.ResponseWriter, status int, message string) {
	codec.Respond(w, status, newAPIError(status, message))
}
