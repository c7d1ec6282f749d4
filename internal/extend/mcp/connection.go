package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/version"
)

// Identity is how Chela introduces itself to the other side.
func Identity() *sdk.Implementation {
	return &sdk.Implementation{Name: "chela", Version: version.String()}
}

// A connection is a session with a server, or as much of one as was set up.
type connection struct {
	transport string
	session   *sdk.ClientSession
	child     *child
	// cancelRequests ends the requests to a remote server.
	cancelRequests func()
}

// dial connects. The link must be closed, also after an error.
func (s *Server) dial(ctx context.Context, toolsChanged func()) (l *connection, err error) {
	client := sdk.NewClient(Identity(), &sdk.ClientOptions{
		// Chela offers no roots or sampling.
		Capabilities:           &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{}}},
		ElicitationHandler:     s.elicit,
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { toolsChanged() },
	})
	l = &connection{transport: s.settings.Transport}
	if s.settings.URL == "" {
		if l.child, err = startChild(s.settings); err != nil {
			return l, err
		}
		defer context.AfterFunc(ctx, l.child.stop)()
		l.session, err = client.Connect(ctx, &sdk.IOTransport{Reader: l.child.messages(), Writer: l.child.stdin}, nil)
		return l, err
	}
	wire := &credentials{server: s}
	wire.open, l.cancelRequests = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, l.cancelRequests)()
	web := &http.Client{Transport: wire}
	if l.transport != SSE {
		l.transport = Streamable
		l.session, err = client.Connect(ctx, &sdk.StreamableClientTransport{Endpoint: s.settings.URL, HTTPClient: web}, nil)
		if err == nil || s.settings.Transport != "" || errors.Is(err, errLogin) {
			return l, err
		}
	}
	session, legacyErr := client.Connect(ctx, &sdk.SSEClientTransport{Endpoint: s.settings.URL, HTTPClient: web}, nil)
	if legacyErr == nil || err == nil || errors.Is(legacyErr, errLogin) {
		l.transport, l.session, err = SSE, session, legacyErr
	}
	return l, err
}

// close ends the link, and returns its cause with what the child had to say.
func (l *connection) close(cause error) error {
	if l.child != nil {
		l.child.stop()
		cause = l.child.explain(cause)
	}
	if l.cancelRequests != nil {
		if errors.Is(cause, errHung) {
			// A hung server would not answer a request to close either.
			l.cancelRequests()
		}
		defer l.cancelRequests()
		defer time.AfterFunc(grace, l.cancelRequests).Stop()
	}
	if l.session != nil {
		_ = l.session.Close() // The session is dropped even if this fails.
	}
	return cause
}

// credentials adds the configured headers and the login's token to requests for the
// server's own origin, and to none that a redirect sends elsewhere.
type credentials struct {
	server *Server
	// open ends with the link, and takes every request along.
	open context.Context
}

func (c *credentials) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	release := context.AfterFunc(c.open, cancel)
	resp, err := c.send(req.Clone(ctx))
	done := func() { release(); cancel() }
	if err != nil {
		done()
		return nil, err
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = verbatimEvents(resp.Body)
	} else {
		resp.Body = verbatimJSON(http.MaxBytesReader(nil, resp.Body, maxMessage))
	}
	resp.Body = watchedBody{resp.Body, done}
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	done func()
}

func (b watchedBody) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}

func (c *credentials) send(req *http.Request) (*http.Response, error) {
	s := c.server
	next := s.host.HTTP.Transport
	if home, err := url.Parse(s.settings.URL); err != nil || home.Scheme != req.URL.Scheme || !strings.EqualFold(home.Host, req.URL.Host) {
		return next.RoundTrip(req)
	}
	for name, value := range s.settings.Headers {
		req.Header.Set(name, value)
	}
	for refused := ""; ; {
		token, err := s.login.token(req.Context(), refused)
		if err != nil {
			return nil, err
		} else if token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
		resp, err := next.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusUnauthorized {
			return resp, err
		}
		_ = resp.Body.Close()
		if token == "" || refused != "" {
			return nil, errLogin
		}
		refused, req = token, req.Clone(req.Context())
		if req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (s *Server) loginAdvice() string {
	return fmt.Sprintf("it refuses Chela's credentials; run `chela mcp login %s`, or correct its headers", s.settings.Name)
}
