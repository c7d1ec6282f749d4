package search

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// resultList is the reply of Tavily, SearXNG and Perplexity, who differ in one name.
type resultList struct {
	Results []struct {
		Title   string `json:"title"`
		URL     string `json:"url"`
		Content string `json:"content"`
		Snippet string `json:"snippet"`
	} `json:"results"`
}

func (l *resultList) answer() (answer Answer) {
	for _, r := range l.Results {
		answer.Hits = append(answer.Hits, Hit{r.Title, r.URL, r.Content + r.Snippet})
	}
	return answer
}

func (c *Client) brave(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	var reply struct {
		Web struct {
			Results []struct {
				Title       string `json:"title"`
				URL         string `json:"url"`
				Description string `json:"description"`
			} `json:"results"`
		} `json:"web"`
	}
	err = c.get(ctx, a.BaseURL+"/res/v1/web/search", url.Values{
		"q": {q.Text}, "count": {strconv.Itoa(q.Count)}, "freshness": {q.Period.code("p", "to")}, "text_decorations": {"false"},
		"country": {strings.ToUpper(q.Country)}, "search_lang": {q.Language}, "ui_lang": {q.UILanguage},
	}, http.Header{"X-Subscription-Token": {a.Key}}, &reply)
	for _, r := range reply.Web.Results {
		answer.Hits = append(answer.Hits, Hit{html.UnescapeString(r.Title), r.URL, html.UnescapeString(r.Description)})
	}
	return answer, err
}

func (c *Client) tavily(ctx context.Context, a Account, q Query) (Answer, error) {
	var reply resultList
	err := c.post(ctx, a, "/search", struct {
		Query      string `json:"query"`
		MaxResults int    `json:"max_results"`
		TimeRange  string `json:"time_range,omitzero"`
		StartDate  string `json:"start_date,omitzero"`
		EndDate    string `json:"end_date,omitzero"`
	}{q.Text, q.Count, q.Period.Last, q.Period.From, q.Period.To}, &reply)
	return reply.answer(), err
}

func (c *Client) searxng(ctx context.Context, a Account, q Query) (Answer, error) {
	var reply resultList
	err := c.get(ctx, a.BaseURL+"/search", url.Values{"q": {q.Text}, "format": {"json"}, "time_range": {q.Period.Last}, "language": {q.Language}}, http.Header{}, &reply)
	if refused, ok := errors.AsType[*statusError](err); ok && refused.status == http.StatusForbidden {
		err = fmt.Errorf("%w; add json to search.formats in its settings.yml", err)
	}
	return reply.answer(), err
}
