// Package fakemodel is the model service that all tests share. It is scripted, and
// as strict as the real ones: a request that they would refuse gets a 400.
package fakemodel

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/llm"
)

// imageTokens is what any image counts for.
const imageTokens = 1000

// Key is the API key that tests give the fake.
const Key = "sk-fake-0123456789abcdef"

// A Request is what the fake was asked, in no protocol's terms.
type Request struct {
	llm.Request
	// API is the protocol's name in config, and URL the path and query.
	API, URL    string
	Model       string
	Temperature *float64
	// Window is Ollama's num_ctx.
	Window int
	Header http.Header
	Body   []byte
	Time   time.Time
}

// Last returns the newest message.
func (r Request) Last() llm.Message { return r.Messages[len(r.Messages)-1] }

// ToolNames lists the tools on offer.
func (r Request) ToolNames() (names []string) {
	for _, spec := range r.Tools {
		names = append(names, spec.Name)
	}
	return names
}

// Tokens is the size of the request, as the fake counts and reports it.
func (r Request) Tokens() int {
	tokens := len(r.Body) / 4
	for _, m := range r.Messages {
		for _, image := range m.Images {
			tokens += imageTokens - len(image.Data)/3
		}
	}
	return tokens
}

// A Server is an [http.Handler]. Its zero value answers with [Echo].
type Server struct {
	mu       sync.Mutex
	script   []Reply
	respond  func(Request) Reply
	window   int
	requests []Request
	refusals []string
}

// Script queues replies for the next requests.
func (s *Server) Script(replies ...Reply) {
	s.locked(func() { s.script = append(s.script, replies...) })
}

// Respond sets what answers once the script has run out.
func (s *Server) Respond(f func(Request) Reply) { s.locked(func() { s.respond = f }) }

// SetWindow makes requests of more tokens fail as too large.
func (s *Server) SetWindow(tokens int) { s.locked(func() { s.window = tokens }) }

// Forget drops the requests so far.
func (s *Server) Forget() { s.locked(func() { s.requests = nil }) }

// Requests returns the well-formed requests so far.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// LastRequest returns the newest well-formed request.
func (s *Server) LastRequest() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// Refusals says what was wrong with each malformed request so far.
func (s *Server) Refusals() (refusals []string) {
	s.locked(func() { refusals = slices.Clone(s.refusals) })
	return refusals
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.describe(w, r) {
		return
	}
	api, p := protocolFor(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	if p == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	req := Request{API: api, URL: r.URL.RequestURI(), Header: r.Header, Body: body, Time: time.Now()}
	if err = p.decode(&req); err == nil {
		err = checkConversation(&req)
	}
	if err != nil {
		s.locked(func() { s.refusals = append(s.refusals, err.Error()) })
		http.Error(w, p.refusal(err.Error()), http.StatusBadRequest)
		return
	}
	reply, window := s.next(req)
	if window > 0 {
		http.Error(w, p.overflow(req.Tokens(), window), http.StatusBadRequest)
		return
	}
	if backoff.Sleep(r.Context(), reply.Delay) != nil {
		return
	}
	if reply.Status != 0 {
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
		return
	}
	out := p.stream(req, reply)
	if reply.Cut {
		out.pieces = out.pieces[:len(out.pieces)-out.closing-1]
		defer panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", cmp.Or(out.contentType, "text/event-stream"))
	for _, piece := range out.pieces {
		_, _ = io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
		if reply.Pause > 0 && backoff.Sleep(r.Context(), reply.Pause) != nil {
			return
		}
	}
}

// describe answers the ways in which local servers tell their window.
func (s *Server) describe(w http.ResponseWriter, r *http.Request) bool {
	var window int
	s.locked(func() { window = cmp.Or(s.window, 131_072) })
	switch r.URL.Path {
	case "/api/show":
		fmt.Fprintf(w, `{"capabilities":["completion","tools","vision","thinking"],"model_info":{"general.architecture":"llama","llama.context_length":%d}}`, window)
	case "/props":
		fmt.Fprintf(w, `{"default_generation_settings":{"n_ctx":%d},"modalities":{"vision":true}}`, window)
	default:
		return false
	}
	return true
}

// next returns the reply to a request, or the window that it exceeds.
func (s *Server) next(req Request) (reply Reply, exceeded int) {
	respond, number := Echo, 0
	s.locked(func() {
		s.requests = append(s.requests, req)
		number = len(s.requests)
		switch {
		case s.window > 0 && req.Tokens() > s.window:
			exceeded = s.window
		case len(s.script) > 0:
			scripted := s.script[0]
			respond, s.script = func(Request) Reply { return scripted }, s.script[1:]
		case s.respond != nil:
			respond = s.respond
		}
	})
	if req.Window > 0 && req.Tokens() > req.Window {
		exceeded = req.Window
	}
	reply = respond(req)
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		if reply.Calls[i].ID == "" {
			reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", number, i)
		}
	}
	if reply.Usage == (llm.Usage{}) {
		reply.Usage = llm.Usage{Input: req.Tokens(), Output: 1 + len(reply.Text)/4}
	}
	return reply, exceeded
}
