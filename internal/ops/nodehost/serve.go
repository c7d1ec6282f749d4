package nodehost

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/machine/wire"
)

const (
	maxCalls = 16
	// A gateway sends a tick every 30 seconds.
	maxSilence = 75 * time.Second
)

var (
	errCancelled = errors.New("the gateway has ended the call")
	errCut       = errors.New("the command was ended, since the connection to the gateway broke")
)

// A session is one connection, with the calls that are under way.
type session struct {
	*Host
	ws      *websocket.Conn
	running sync.WaitGroup
	count   atomic.Int32
	// cancels has a [context.CancelCauseFunc] for each call, by its id.
	cancels sync.Map
}

// serve answers requests until the connection ends. That ends the calls too, since nobody could stop them.
func (h *Host) serve(ctx context.Context, ws *websocket.Conn) error {
	s := &session{Host: h, ws: ws}
	defer s.running.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(errCut)
	for {
		waiting, stop := context.WithTimeout(ctx, maxSilence)
		f, err := read(waiting, ws)
		stop()
		if err != nil {
			return err
		}
		switch f.Event {
		case wire.RequestEvent:
			var r wire.Request
			if err := codec.Unmarshal(f.Payload, &r); err != nil {
				return err
			}
			s.start(ctx, r)
		case wire.CancelEvent:
			var c wire.Cancel
			if err := codec.Unmarshal(f.Payload, &c); err != nil {
				return err
			}
			if end, ok := s.cancels.Load(c.ID); ok {
				end.(context.CancelCauseFunc)(errCancelled)
			}
		}
	}
}

func (s *session) start(connected context.Context, r wire.Request) {
	answer := func(result wire.Result) {
		result.ID, result.Node = r.ID, r.Node
		// If this fails, so does the next read.
		_ = write(connected, s.ws, r.ID, wire.ResultMethod, result)
	}
	if s.count.Load() >= maxCalls {
		answer(refusal("UNAVAILABLE", "nothing was done, since 16 calls are under way on this node"))
		return
	}
	ctx, cancel := context.WithCancelCause(connected)
	s.count.Add(1)
	s.cancels.Store(r.ID, cancel)
	s.running.Go(func() {
		result := s.carryOut(ctx, r)
		s.cancels.Delete(r.ID)
		s.count.Add(-1)
		cancel(nil)
		answer(result)
	})
}
