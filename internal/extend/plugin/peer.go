package plugin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
)

// maxLine is the largest message from the sidecar.
const maxLine = 32 << 20

// A thrownError is what a plugin has thrown. It has a type of its own, so that its code
// does not pass for the gateway's when a plugin's method fails.
type thrownError jsonrpc.Error

func (e *thrownError) Error() string { return e.Message }

// A peer is one end of JSON-RPC 2.0, a message a line. No method of it waits for a
// sidecar that has stopped reading, beyond its context.
type peer struct {
	// ctx ends with the connection.
	ctx    context.Context
	end    context.CancelCauseFunc
	outbox chan *jsonrpc.Frame

	mu      sync.Mutex
	lastID  int64
	waiting map[string]chan *jsonrpc.Frame
}

type handler func(ctx context.Context, method string, params codec.Raw) (any, error)

func newPeer(ctx context.Context) *peer {
	p := &peer{outbox: make(chan *jsonrpc.Frame, 1024), waiting: map[string]chan *jsonrpc.Frame{}}
	p.ctx, p.end = context.WithCancelCause(ctx)
	return p
}

// serve returns when the connection has ended. Notifications are handled in order, and
// so must be quick.
func (p *peer) serve(conn net.Conn, lines *bufio.Scanner, handle handler) {
	var running sync.WaitGroup
	defer running.Wait()
	defer p.end(errors.New("the plugins' process has ended"))
	context.AfterFunc(p.ctx, func() { _ = conn.Close() })
	running.Go(func() { p.write(conn) })
	for lines.Scan() {
		f := new(jsonrpc.Frame)
		switch err := codec.Unmarshal(lines.Bytes(), f); {
		case err != nil:
			return
		case f.Method == "":
			p.mu.Lock()
			if answer := p.waiting[string(f.ID)]; answer != nil {
				answer <- f
				delete(p.waiting, string(f.ID))
			}
			p.mu.Unlock()
		case f.ID == nil || f.ID.Kind() == 'n':
			_, _ = handle(p.ctx, f.Method, f.Params) // A notification has no answer.
		default:
			running.Go(func() { p.answer(f, handle) })
		}
	}
}

func (p *peer) write(conn net.Conn) {
	// JSON may hold these as they are, but newer versions of Node end a line at them.
	separators := strings.NewReplacer("\u2028", `\u2028`, "\u2029", `\u2029`)
	for {
		select {
		case <-p.ctx.Done():
			return
		case f := <-p.outbox:
			line, _ := codec.Marshal(f) // A frame holds only JSON.
			if _, err := io.WriteString(conn, separators.Replace(string(line))+"\n"); err != nil {
				p.end(err)
			}
		}
	}
}

func (p *peer) answer(call *jsonrpc.Frame, handle handler) {
	result, err := handle(p.ctx, call.Method, call.Params)
	answer := jsonrpc.Success(call.ID, result)
	if err != nil {
		answer = jsonrpc.Failure(call.ID, &jsonrpc.Error{Code: jsonrpc.InternalError, Message: err.Error()})
	}
	select {
	case p.outbox <- answer:
	case <-p.ctx.Done():
	}
}

// notify drops what the sidecar has no room for.
func (p *peer) notify(method string, params any) {
	if data, err := codec.Marshal(params); err == nil {
		select {
		case p.outbox <- jsonrpc.Notification(method, data):
		default:
		}
	}
}

func (p *peer) call(ctx context.Context, method string, params, result any) error {
	data, err := codec.Marshal(params)
	if err != nil {
		return err
	}
	answers := make(chan *jsonrpc.Frame, 1)
	p.mu.Lock()
	p.lastID++
	id := strconv.FormatInt(p.lastID, 10)
	p.waiting[id] = answers
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, id)
	}()
	for outbox := p.outbox; ; {
		select {
		case outbox <- jsonrpc.Request(codec.Raw(id), method, data):
			outbox = nil
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		case <-ctx.Done():
			p.notify("$/cancel", map[string]codec.Raw{"id": codec.Raw(id)})
			return context.Cause(ctx)
		case answer := <-answers:
			if answer.Error != nil {
				return (*thrownError)(answer.Error)
			} else if result == nil {
				return nil
			}
			return codec.Unmarshal(answer.Result, result)
		}
	}
}
