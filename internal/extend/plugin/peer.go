package plugin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
)

// maxLine is the largest message from the sidecar.
const maxLine = 32 << 20

type frame struct {
	Version string    `json:"jsonrpc"`
	ID      int64     `json:"id,omitzero"`
	Method  string    `json:"method,omitzero"`
	Params  codec.Raw `json:"params,omitzero"`
	Result  codec.Raw `json:"result,omitzero"`
	Error   *failure  `json:"error,omitzero"`
}

// A failure is what a plugin has thrown.
type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

const codeInternal, codePermanent = -32603, -32001

// A peer is one end of JSON-RPC 2.0, a message a line. No method of it waits for a
// sidecar that has stopped reading, beyond its context.
type peer struct {
	ctx    context.Context // which ends with the connection
	end    context.CancelCauseFunc
	outbox chan frame

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan frame
}

type handler func(ctx context.Context, method string, params codec.Raw) (any, error)

func newPeer(ctx context.Context) *peer {
	p := &peer{outbox: make(chan frame, 1024), waiting: map[int64]chan frame{}}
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
		var f frame
		switch err := codec.Unmarshal(lines.Bytes(), &f); {
		case err != nil:
			return
		case f.Method == "":
			p.mu.Lock()
			if answer := p.waiting[f.ID]; answer != nil {
				answer <- f
				delete(p.waiting, f.ID)
			}
			p.mu.Unlock()
		case f.ID == 0:
			_, _ = handle(p.ctx, f.Method, f.Params) // a notification has no answer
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
			f.Version = "2.0"
			line, _ := codec.Marshal(f) // which holds only JSON
			if _, err := io.WriteString(conn, separators.Replace(string(line))+"\n"); err != nil {
				p.end(err)
			}
		}
	}
}

func (p *peer) answer(call frame, handle handler) {
	answer := frame{ID: call.ID}
	result, err := handle(p.ctx, call.Method, call.Params)
	if err == nil {
		answer.Result, err = codec.Marshal(result)
	}
	if err != nil {
		answer.Error = &failure{codeInternal, err.Error()}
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
		case p.outbox <- frame{Method: method, Params: data}:
		default:
		}
	}
}

func (p *peer) call(ctx context.Context, method string, params, result any) error {
	data, err := codec.Marshal(params)
	if err != nil {
		return err
	}
	answers := make(chan frame, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.waiting[id] = answers
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, id)
	}()
	for outbox := p.outbox; ; {
		select {
		case outbox <- frame{ID: id, Method: method, Params: data}:
			outbox = nil
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		case <-ctx.Done():
			p.notify("$/cancel", map[string]int64{"id": id})
			return context.Cause(ctx)
		case answer := <-answers:
			if answer.Error != nil {
				return answer.Error
			} else if result == nil {
				return nil
			}
			return codec.Unmarshal(answer.Result, result)
		}
	}
}
