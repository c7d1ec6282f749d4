// Package fakemodel is the model service that all tests share. It is scripted, and
// as strict as the real ones: a request that they would refuse gets a 400.
package fakemodel

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// Key is the API key that tests give the fake.
const Key = "sk-fake-0123456789abcdef"

// A Request is what the fake was asked, in no protocol's terms.
type Request struct {
	llm.Request
	Model  string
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
func (r Request) Tokens() int { return len(r.Body) / 4 }

// A Reply is one scripted answer.
type Reply struct {
	Text  string
	Calls []llm.Call
	// Length ends the reply as if the output limit was reached.
	Length bool
	// Usage replaces the usage that follows from the request's size.
	Usage llm.Usage
	// Delay passes before the first byte.
	Delay time.Duration
	// Cut drops the connection before the last piece of the reply.
	Cut bool

	// Status, if set, answers with Header and Body instead of a reply.
	Status int
	Header http.Header
	Body   string
}

// Say is a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls one tool. args is JSON.
func Call(name, args string) Reply { return Reply{Calls: []llm.Call{{Name: name, Args: args}}} }

// Exec is a reply that runs a shell command.
func Exec(command string) Reply {
	args, _ := codec.Marshal(map[string]string{"command": command})
	return Call("exec", string(args))
}

// Events is a reply of exactly these server-sent events.
func Events(data ...string) Reply {
	return Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

var stamp = regexp.MustCompile(`^\[[^\]]*\] `)

// Unstamped returns a user message without the time that Chela puts before it.
func Unstamped(text string) string { return stamp.ReplaceAllString(text, "") }

// Echo answers a user with "echo: " and their text, and a tool with "result: " and its.
func Echo(r Request) Reply {
	if r.Last().Role == llm.Tool {
		return Say("result: " + r.Last().Text)
	}
	return Say("echo: " + Unstamped(r.Last().Text))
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

// A protocol is one vendor's way to ask and answer.
type protocol interface {
	decode(*Request) error
	refuse(w http.ResponseWriter, reason string)
	overflow(w http.ResponseWriter, tokens, window int)
	// events returns the pieces of a streamed reply, and how many end it.
	events(Request, Reply) (pieces []string, closing int)
}

func protocolFor(r *http.Request) protocol {
	if strings.HasSuffix(r.URL.Path, "/chat/completions") {
		return openAI{}
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := protocolFor(r)
	body, err := io.ReadAll(r.Body)
	if p == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	req := Request{Header: r.Header, Body: body, Time: time.Now()}
	if err := p.decode(&req); err != nil {
		s.locked(func() { s.refusals = append(s.refusals, err.Error()) })
		p.refuse(w, err.Error())
		return
	}
	reply, window := s.next(req)
	if window > 0 {
		p.overflow(w, req.Tokens(), window)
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
	pieces, closing := p.events(req, reply)
	if reply.Cut {
		pieces = pieces[:len(pieces)-closing-1]
		defer panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, piece := range pieces {
		_, _ = io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
	}
}

// next returns the reply to a request, or the window that it exceeds.
func (s *Server) next(req Request) (reply Reply, exceeded int) {
	respond, number := Echo, 0
	s.locked(func() {
		s.requests = append(s.requests, req)
		switch number = len(s.requests); {
		case s.window > 0 && req.Tokens() > s.window:
			exceeded = s.window
		case len(s.script) > 0:
			scripted := s.script[0]
			respond, s.script = func(Request) Reply { return scripted }, s.script[1:]
		case s.respond != nil:
			respond = s.respond
		}
	})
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

// halves cuts text in two, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool { return s == "" })
}

func quote(text string) string {
	data, _ := codec.Marshal(text)
	return string(data)
}
