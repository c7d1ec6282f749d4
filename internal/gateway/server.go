// Package gateway serves Chela over HTTP: the method table and the OpenAI-style
// endpoints.
package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/dispatch"
	"github.com/chela-agent/chela/internal/rpc"
)

const maxBodyBytes = 16 << 20

// A Server answers HTTP requests. Everything but /healthz needs a token, also on
// loopback, where a proxy or a web page may be what is calling.
type Server struct {
	Methods    rpc.Table
	Intake     *dispatch.Intake
	Dispatcher *dispatch.Dispatcher
	// Authenticate returns the holder of a token, if it is one.
	Authenticate func(token string) (rpc.Caller, bool)
	// ChatCompletions turns the OpenAI-style endpoints on.
	ChatCompletions bool
	// Routes are further handlers, by pattern, which check a secret of their own.
	Routes map[string]http.Handler
}

type handler func(http.ResponseWriter, *http.Request, rpc.Caller, codec.Raw)

// Handler returns the routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, codec.Raw(`{"ok":true}`))
	})
	for pattern, handler := range s.Routes {
		mux.Handle(pattern, handler)
	}
	mux.Handle("POST /rpc", s.guard(s.Methods.Respond))
	if s.ChatCompletions {
		mux.Handle("POST /v1/chat/completions", s.guard(s.complete))
		mux.Handle("GET /v1/models", s.guard(s.listModels))
	}
	mux.Handle("/", s.guard(func(w http.ResponseWriter, r *http.Request, _ rpc.Caller, _ codec.Raw) {
		writeError(w, http.StatusNotFound, fmt.Sprintf("There is no %s %s. See docs/api.md for the routes.", r.Method, r.URL.Path))
	}))
	return mux
}

func (s *Server) guard(next handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		caller, ok := rpc.Caller{}, false
		if token = strings.TrimSpace(token); strings.EqualFold(scheme, "Bearer") && token != "" {
			caller, ok = s.Authenticate(token)
		}
		if !ok {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, http.StatusUnauthorized, "Send the gateway's token as `Authorization: Bearer <token>`. `chela gateway token` prints it.")
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is larger than %d MiB. Send less.", maxBodyBytes>>20))
		} else if err != nil {
			writeError(w, http.StatusBadRequest, "The body ended early. Send it again.")
		} else {
			next(w, r, caller, body)
		}
	})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	data, err := codec.Marshal(v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // a caller that has left needs no answer
}

// apiError is an error as OpenAI's clients read it.
type apiError struct {
	Error struct {
		Message string `json:"message"`
		Type    string `json:"type"`
	} `json:"error"`
}

func newAPIError(status int, message string) (e apiError) {
	e.Error.Message, e.Error.Type = message, "invalid_request_error"
	if status >= http.StatusInternalServerError {
		e.Error.Type = "api_error"
	}
	return e
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, newAPIError(status, message))
}
