package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

// A server may ask the person something in the midst of a request, which the protocol calls elicitation.

// An exchange is a request of a turn's that a server has yet to answer.
type exchange struct {
	ctx  context.Context
	turn *turn.Turn
	// deadline ends the request. It stands still while the person is asked.
	deadline *time.Timer

	// mu is held for each form, so that its questions stay together.
	mu sync.Mutex
	// notes tell the model what was asked, and what came of it.
	notes []string
}

type exchangeKey struct{}

// open notes an exchange until the function that it returns is called.
func (s *Server) open(e *exchange) (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exchanges = append(s.exchanges, e)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.exchanges = slices.DeleteFunc(s.exchanges, func(other *exchange) bool { return other == e })
	}
}

// exchangesFor returns the requests that a question may belong to. The protocol tells which only
// since 2026. Before that, it is known whose the question is only if they are all of one turn.
func (s *Server) exchangesFor(ctx context.Context) ([]*exchange, error) {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok && e.ctx.Err() == nil {
		return []*exchange{e}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.exchanges) == 0 {
		return nil, errors.New("no request is under way, so there is nobody to ask")
	} else if slices.ContainsFunc(s.exchanges, func(e *exchange) bool { return e.turn != s.exchanges[0].turn }) {
		return nil, errors.New("requests of several conversations are under way, so it is not known whom to ask; try again")
	}
	return slices.Clone(s.exchanges), nil
}

func (s *Server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	exchanges, err := s.exchangesFor(ctx)
	if err != nil {
		return nil, err
	}
	first := exchanges[0]
	first.mu.Lock()
	defer first.mu.Unlock()
	for _, e := range exchanges {
		if e.deadline.Stop() {
			defer e.deadline.Reset(s.settings.CallTimeout)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(first.ctx, cancel)()
	result, err := s.asker.Load().ask(ctx, first.turn, s.settings.Name, req.Params)
	outcome := "They have answered."
	if err != nil {
		result, outcome = &sdk.ElicitResult{Action: "cancel"}, fmt.Sprintf("That was cancelled: %v.", err)
	} else if result.Action == declined {
		outcome = "They have declined."
	}
	first.notes = append(first.notes, fmt.Sprintf("[The server had a question for the user: %q. %s]", textfile.Excerpt(req.Params.Message, 300), outcome))
	return result, nil
}
