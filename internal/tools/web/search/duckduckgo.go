package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

// duckduckgo reads the page for browsers without scripts, since there is no API.
func (c *Client) duckduckgo(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	form := url.Values{"q": {q.Text}, "df": {q.Period.code("", "..")}}
	if q.Country != "" && q.Language != "" {
		form.Set("kl", strings.ToLower(q.Country+"-"+q.Language))
	}
	page, err := c.send(ctx, http.MethodPost, a.BaseURL+"/html/", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(encode(form)))
	if refused, ok := errors.AsType[*statusError](err); ok && refused.status == http.StatusAccepted || bytes.Contains(page, []byte(`id="challenge-form"`)) {
		return answer, errors.New("it wants proof of a human, as it does after many searches")
	}
	if err != nil {
		return answer, err
	}
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return answer, err
	}
	class := func(name string) func(*html.Node) bool {
		return func(n *html.Node) bool { return dom.HasClass(n, name) }
	}
	for _, result := range dom.FindAllNodes(root, class("result")) {
		link := dom.FindFirstNode(result, class("result__a"))
		if link == nil || dom.HasClass(result, "result--ad") {
			continue
		}
		hit := Hit{Title: dom.CollectText(link), URL: dom.GetAttributeOr(link, "href", "")}
		if wrapped, err := url.Parse(hit.URL); err == nil && wrapped.Path == "/l/" {
			hit.URL = cmp.Or(wrapped.Query().Get("uddg"), hit.URL)
		}
		if snippet := dom.FindFirstNode(result, class("result__snippet")); snippet != nil {
			hit.Snippet = dom.CollectText(snippet)
		}
		answer.Hits = append(answer.Hits, hit)
	}
	return answer, nil
}
