// Package wire is the HTTP that all model protocols share: time limits, event
// streams and the classification of failures.
package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// maxReplyBytes ends a stream from a server that never stops.
const maxReplyBytes = 256 << 20

// An Endpoint is one model at one address.
type Endpoint struct {
	Model   llm.Info
	BaseURL string
	Key     string
	// Header is added to every request, over the protocol's own.
	Header   http.Header
	HTTP     *http.Client
	Timeouts Timeouts
}

// Timeouts limit a call. They are separate because a local model may think for
// minutes before its first byte, while a stream that stalls later is dead.
type Timeouts struct {
	FirstByte, Idle, Total time.Duration
}

// Fail returns an error of the endpoint's model.
func (e *Endpoint) Fail(kind llm.Kind, detail string) *llm.Error {
	return &llm.Error{Kind: kind, Model: e.Model.Author, Detail: detail}
}

// Post sends body as JSON and passes a successful response to read. Every error
// is an [*llm.Error], or the cause of ctx's end.
func (e *Endpoint) Post(ctx context.Context, path string, header http.Header, body any, read func(*http.Response) error) error {
	data, err := codec.Marshal(body)
	if err != nil {
		return e.Fail(llm.BadRequest, err.Error())
	}
	ctx, cancelTotal := context.WithTimeoutCause(ctx, e.Timeouts.Total, e.Fail(llm.Timeout, "the reply took longer than the total limit"))
	defer cancelTotal()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.Timeouts.FirstByte, func() { cancel(e.Fail(llm.Timeout, "the server went silent")) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.BaseURL+path, bytes.NewReader(data))
	if err != nil {
		return e.Fail(llm.BadRequest, err.Error())
	}
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, header)
	maps.Copy(req.Header, e.Header)

	err = e.exchange(req, watchdog, read)
	switch {
	case err == nil || llm.KindOf(err) != "":
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return e.Fail(llm.Unavailable, err.Error())
	}
}

func (e *Endpoint) exchange(req *http.Request, watchdog *time.Timer, read func(*http.Response) error) error {
	resp, err := e.HTTP.Do(req)
	if err != nil {
		return err
	}
	body := resp.Body
	defer body.Close()
	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(body, 64<<10)) // the status alone will do
		return e.Classify(resp.StatusCode, resp.Header, text)
	}
	resp.Body = io.NopCloser(&watched{io.LimitReader(body, maxReplyBytes), watchdog, e.Timeouts.Idle})
	if err := read(resp); err != nil {
		return err
	}
	// Reading to the end lets the connection be used again, if the end is near.
	watchdog.Reset(100 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, body, 4096)
	return nil
}

// watched feeds a watchdog with every byte, comments included.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	idle     time.Duration
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > 0 {
		w.watchdog.Reset(w.idle)
	}
	return n, err
}

// ErrEndOfStream is what an event handler returns for the protocol's last event.
var ErrEndOfStream = errors.New("end of stream")

// Events passes the data of each server-sent event to handle.
func Events(resp *http.Response, handle func(data []byte) error) error {
	events := ssestream.NewDecoder(resp)
	for events.Next() {
		if err := handle(bytes.TrimSpace(events.Event().Data)); errors.Is(err, ErrEndOfStream) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return events.Err()
}
