package mattermost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	requestTimeout = 30 * time.Second
	fileTimeout    = 5 * time.Minute
	maxAnswerBytes = 64 << 20

	tokenFix = "make a token under Integrations, Bot Accounts, and set channels.mattermost.botToken or " + tokenVar
)

// An api makes requests of one server as one bot.
type api struct {
	root, token string
	http        *http.Client
}

func newAPI(base, token string, transport http.RoundTripper) *api {
	client := wire.Client(transport)
	// A redirect would turn a POST into a GET, which would seem to succeed.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &api{root: serverOf(base) + "/api/v4", token: token, http: client}
}

// pageAddress matches what a browser shows in the web app. The server's address may have a path too.
var pageAddress = lazy.Regexp(`^(\w+://.+?)/(admin_console(/.*)?|[^/]+/(channels|messages|pl|threads|integrations)/.+)$`)

// serverOf returns the server's address, given that or the address of its API or of one of its pages.
func serverOf(address string) string {
	return pageAddress().ReplaceAllString(strings.TrimSuffix(strings.TrimRight(address, "/"), "/api/v4"), "$1")
}

// A refusal is the server's answer to a request that has failed.
type refusal struct {
	status  int
	Message string `json:"message"`
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Mattermost answers %d: %.300s", r.status, cmp.Or(r.Message, http.StatusText(r.status)))
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func isPermanent(err error) bool { return errors.As(err, new(*chat.PermanentError)) }

// open makes a request, and returns the body of a good answer.
func (a *api) open(ctx context.Context, method, path, kind string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.root+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	if kind != "" {
		request.Header.Set("Content-Type", kind)
	}
	answer, err := a.http.Do(request)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode < http.StatusMultipleChoices {
		return answer.Body, nil
	}
	failure := &refusal{status: answer.StatusCode}
	_ = decode(answer.Body, failure) // A proxy's answer has only its status.
	return nil, classify(failure, answer.Header)
}

// classify says whether a request can have taken effect.
func classify(r *refusal, header http.Header) error {
	switch {
	case r.status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(header.Get("Retry-After")) // Without it, the usual backoff applies.
		return &chat.RetryError{After: time.Duration(seconds) * time.Second, Err: r}
	case r.status == http.StatusUnauthorized:
		// Replies wait until the owner has replaced the token.
		return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("%w; %s", r, tokenFix)}
	case r.status < http.StatusBadRequest:
		return &chat.RetryError{Err: fmt.Errorf("%w, to %.200q; set baseUrl to the address that the server wants", r, header.Get("Location"))}
	case r.status == http.StatusRequestEntityTooLarge, r.status == http.StatusNotImplemented:
		return &chat.PermanentError{Err: r}
	case r.status >= http.StatusInternalServerError:
		return r
	case r.Message == "":
		// Mattermost itself always says why. A proxy answers 404 while the server behind it restarts.
		return &chat.RetryError{Err: fmt.Errorf("%w; check baseUrl, and any proxy before the server", r)}
	}
	return &chat.PermanentError{Err: r}
}

func decode(body io.ReadCloser, result any) error {
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil || result == nil {
		return err
	}
	if err := codec.Unmarshal(data, result); err != nil {
		return fmt.Errorf("the answer is not Mattermost's; check baseUrl: %w", err)
	}
	return nil
}

// call sends a value and decodes the answer. Either may be nil.
func (a *api) call(ctx context.Context, method, path string, value, result any) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var body []byte
	if value != nil {
		if body, err = codec.Marshal(value); err != nil {
			return &chat.PermanentError{Err: err}
		}
	}
	answer, err := a.open(ctx, method, path, "application/json", body)
	if err != nil {
		return err
	}
	return decode(answer, result)
}

func (a *api) get(ctx context.Context, path string, result any) error {
	return a.call(ctx, http.MethodGet, path, nil, result)
}
