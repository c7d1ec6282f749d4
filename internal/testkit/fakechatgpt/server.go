// Package fakechatgpt is the authorization server and the API of Sign in with ChatGPT.
// It refuses what the real ones are documented to refuse, and rotates refresh tokens.
package fakechatgpt

import (
	"net/http"
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const (
	// DefaultModel is the first model that the plan lists.
	DefaultModel = "gpt-5.4"
	// OtherModel is the second.
	OtherModel = "gpt-5.4-mini"
	// Email is that of the user who signs in.
	Email = "owner@example.com"
)

// A Server is an [http.Handler] for both servers. The API is under /v1.
type Server struct {
	// Model answers the requests that the plan admits.
	Model *fakemodel.Server

	mu       sync.Mutex
	behavior Behavior
	stats    Stats
	refusals []string

	clients  map[string]*client
	codes    map[string]*authorization
	sessions []*session
}

// A Behavior is how the user and the service act. The zero value is a Plus user who agrees.
type Behavior struct {
	// User is who signs in, if not the usual one.
	User string
	// Declines has the user refuse in the browser.
	Declines bool
	// WithholdsPlan has the user sign in without allowing the use of the plan. That
	// lasts until consent is asked for again.
	WithholdsPlan bool
	// FreePlan has the exchange of the code fail, with no reason given.
	FreePlan bool
	// AuthOutage has the token and revocation endpoints answer 503.
	AuthOutage bool
	// RejectsTokens has the API answer 401 to every token.
	RejectsTokens bool
	// APIError is the code of an error that every model call gets. With InStream it
	// comes after the stream has begun.
	APIError string
	InStream bool
	// EditIDToken changes an ID token before it is signed.
	EditIDToken func(*IDToken)
	// AfterRotation runs when a refresh token is spent and the answer is not yet sent.
	AfterRotation func()
}

// Stats count what the server has done.
type Stats struct {
	Registrations, Refreshes, Revocations, ModelCalls int
	// Hosts are the distinct host ids that were sent.
	Hosts []string
	// Tokens are all the access and refresh tokens that were issued.
	Tokens []string
}

// New returns a server whose models are model.
func New(model *fakemodel.Server) *Server {
	return &Server{Model: model, clients: map[string]*client{}, codes: map[string]*authorization{}}
}

// Behave sets the behavior from now on.
func (s *Server) Behave(b Behavior) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behavior = b
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Hosts, stats.Tokens = slices.Clone(stats.Hosts), slices.Clone(stats.Tokens)
	return stats
}

// Refusals says what was wrong with each request that no correct client sends.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.refusals, s.Model.Refusals())
}

// VoidAccessTokens has the API reject the access tokens so far, before their time.
func (s *Server) VoidAccessTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		clear(session.accessExpiry)
	}
}

// Disconnect ends every session, as the user can in ChatGPT's settings.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, session := range s.sessions {
		session.revoked = true
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method+" "+r.URL.Path == "POST /v1/responses" {
		s.responses(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.Method + " " + r.URL.Path {
	case "GET /api/accounts/authorize":
		s.authorize(w, r)
	case "POST /api/accounts/oauth/token":
		s.token(w, r)
	case "POST /api/accounts/oauth/revoke":
		s.revoke(w, r)
	case "GET /.well-known/jwks.json":
		publishKeys(w)
	case "GET /v1/models":
		s.models(w, r)
	default:
		s.refuse(w, http.StatusForbidden, "subscription_sharing_route_not_supported", r.Method+" "+r.URL.Path)
	}
}

// refuse answers a request that is the client's fault, and records it.
func (s *Server) refuse(w http.ResponseWriter, status int, code, message string) {
	s.refusals = append(s.refusals, code+": "+message)
	fail(w, status, code, message)
}

type apiError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func fail(w http.ResponseWriter, status int, code, message string) {
	writeJSON(w, status, map[string]apiError{"error": {code, message}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(mustMarshal(body))
}

func mustMarshal(v any) []byte {
	data, err := codec.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
