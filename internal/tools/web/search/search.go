// Package search speaks to web search services.
package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// A Query is a search. A service ignores the filters that it does not have.
type Query struct {
	Text                          string
	Count                         int
	Period                        Period
	Country, Language, UILanguage string
}

// An Answer is what a service found. Only those in which a model searches give a summary.
type Answer struct {
	Summary string
	Hits    []Hit
}

// A Hit is one page, in plain text.
type Hit struct{ Title, URL, Snippet string }

// An Account is a service as the owner has set it up. An empty address or model means
// the service's usual one.
type Account struct{ Service, BaseURL, Key, Model string }

type service struct {
	baseURL string
	// setting names what the owner must give, if anything.
	setting string
	search  func(*Client, context.Context, Account, Query) (Answer, error)
}

var services = map[string]service{
	"brave":      {"https://api.search.brave.com", "BRAVE_API_KEY or tools.web.search.apiKey", (*Client).brave},
	"tavily":     {"https://api.tavily.com", "TAVILY_API_KEY or tools.web.search.tavily.apiKey", (*Client).tavily},
	"perplexity": {perplexityURL, "PERPLEXITY_API_KEY or tools.web.search.perplexity.apiKey", (*Client).perplexity},
	"grok":       {"https://api.x.ai/v1", "XAI_API_KEY or tools.web.search.grok.apiKey", (*Client).grok},
	"searxng":    {"", "SEARXNG_BASE_URL or tools.web.search.searxng.baseUrl", (*Client).searxng},
	"duckduckgo": {"https://html.duckduckgo.com", "", (*Client).duckduckgo},
}

// Lacks names the setting without which the account cannot be used, or returns "".
func (a Account) Lacks() string {
	if s := services[a.Service]; a.Key == "" && (s.baseURL != "" || a.BaseURL == "") {
		return s.setting
	}
	return ""
}

// A Client asks services.
type Client struct{ http *http.Client }

// NewClient returns a client that follows no redirect, which would take a key along.
func NewClient(transport http.RoundTripper, timeout time.Duration) *Client {
	return &Client{&http.Client{Transport: transport, Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// Search asks one service.
func (c *Client) Search(ctx context.Context, a Account, q Query) (Answer, error) {
	s := services[a.Service]
	if a.Service == "perplexity" && a.hasOpenRouterKey() {
		s.baseURL = openRouterURL
	}
	a.BaseURL = strings.TrimRight(cmp.Or(a.BaseURL, s.baseURL), "/")
	answer, err := s.search(c, ctx, a, q)
	if refused, ok := errors.AsType[*statusError](err); ok && a.Key != "" && (refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden) {
		err = fmt.Errorf("%w; check %s", err, s.setting)
	}
	return answer, err
}

const maxReplyBytes = 4 << 20

type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string { return fmt.Sprintf("it answered %d: %s", e.status, e.body) }

func (c *Client) send(ctx context.Context, method, address string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Chela)")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The address is left out, since it holds the query.
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode != http.StatusOK {
		return nil, &statusError{response.StatusCode, textfile.Excerpt(string(reply), 200)}
	}
	return reply, err
}

func (c *Client) get(ctx context.Context, address string, params url.Values, header http.Header, reply any) error {
	header.Set("Accept", "application/json")
	data, err := c.send(ctx, http.MethodGet, address+"?"+encode(params), header, nil)
	if err != nil {
		return err
	}
	return codec.Unmarshal(data, reply)
}

func (c *Client) post(ctx context.Context, a Account, path string, request, reply any) error {
	data, err := codec.Marshal(request)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + a.Key}}
	if data, err = c.send(ctx, http.MethodPost, a.BaseURL+path, header, data); err != nil {
		return err
	}
	return codec.Unmarshal(data, reply)
}

// encode leaves out empty parameters, which services refuse.
func encode(params url.Values) string {
	for name := range params {
		if params.Get(name) == "" {
			params.Del(name)
		}
	}
	return params.Encode()
}
