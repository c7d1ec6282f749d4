package signal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// maxSilence is four of the pauses after which the daemon shows that it is there.
	maxSilence = time.Minute
	// maxAnswerBytes holds the largest file that Signal takes, which is 150 MB, in Base64.
	maxAnswerBytes = 210 << 20

	daemonFix = "httpUrl must be the address of `signal-cli daemon --http`, with the host and port that it was given"
)

// A remote is signal-cli's HTTP daemon.
type remote struct {
	base, number string
	http         *http.Client
	log          *slog.Logger
}

func newRemote(address, number string, transport http.RoundTripper, log *slog.Logger) *remote {
	return &remote{base: strings.TrimRight(address, "/") + "/api/v1/", number: number, http: wire.Client(transport), log: log}
}

func (r *remote) request(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	answer, err := r.http.Do(request)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode == http.StatusOK {
		return answer.Body, nil
	}
	_ = answer.Body.Close()
	err = fmt.Errorf("the daemon answers %s; %s, and it must have the account %s", answer.Status, daemonFix, r.number)
	if answer.StatusCode < http.StatusInternalServerError {
		return nil, &chat.RetryError{Err: err}
	}
	return nil, err
}

func (r *remote) call(ctx context.Context, method string, p params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout())
	defer cancel()
	p.Account = r.number
	call, err := encodeCall(1, method, p)
	if err != nil {
		return &chat.PermanentError{Err: err}
	}
	body, err := r.request(ctx, http.MethodPost, "rpc", call)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil {
		return err
	}
	var answer jsonrpc.Frame
	if err := codec.Unmarshal(data, &answer); err != nil {
		return fmt.Errorf("the daemon's answer is no JSON-RPC; %s", daemonFix)
	}
	return decodeAnswer(&answer, result)
}

func (r *remote) check(ctx context.Context) error {
	// This shows that the daemon has the account, and asks Signal nothing.
	if err := r.call(ctx, "listGroups", params{}, nil); !lacksMethod(err) {
		return err
	}
	return nil
}

func (r *remote) open(ctx context.Context, id string) (io.ReadCloser, error) {
	var file struct {
		Data []byte `json:"data"`
	}
	err := r.call(ctx, "getAttachment", params{ID: id}, &file)
	return io.NopCloser(bytes.NewReader(file.Data)), err
}

// listen keeps the stream open while a message cannot be stored, since the daemon sends nothing twice.
func (r *remote) listen(ctx context.Context, prepare func(context.Context), take func(context.Context, *event) error) error {
	prepare(ctx)
	stream, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	silence := time.AfterFunc(maxSilence, func() { hangUp(errors.New("the daemon has fallen silent")) })
	defer silence.Stop()
	body, err := r.request(stream, http.MethodGet, "events?account="+url.QueryEscape(r.number), nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		silence.Stop()
		// The daemon writes each event's data on one line.
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			var e event
			if err := codec.Unmarshal(data, &e); err != nil {
				r.log.Error("an event of signal-cli cannot be read, and is lost", "error", err)
			} else if err := channel.Insist(ctx, r.log, func(ctx context.Context) error { return take(ctx, &e) }); err != nil {
				return err
			}
		}
		silence.Reset(maxSilence)
	}
	return cmp.Or(context.Cause(stream), lines.Err(), errors.New("the daemon has closed the stream of events"))
}
