package search

import (
	"cmp"
	"context"
	"strings"
)

const (
	perplexityURL = "https://api.perplexity.ai"
	openRouterURL = "https://openrouter.ai/api/v1"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type citation struct {
	URL   string `json:"url"`
	Title string `json:"title"`
}

// perplexity uses the search API, unless a model is named or OpenRouter stands between.
func (c *Client) perplexity(ctx context.Context, a Account, q Query) (Answer, error) {
	if a.Model != "" || a.BaseURL == openRouterURL {
		return c.sonar(ctx, a, q)
	}
	const date = "01/02/2006"
	var reply resultList
	err := c.post(ctx, a, "/search", struct {
		Query      string   `json:"query"`
		MaxResults int      `json:"max_results"`
		Country    string   `json:"country,omitzero"`
		Languages  []string `json:"search_language_filter,omitempty"`
		Recency    string   `json:"search_recency_filter,omitzero"`
		After      string   `json:"search_after_date_filter,omitzero"`
		Before     string   `json:"search_before_date_filter,omitzero"`
	}{q.Text, q.Count, strings.ToUpper(q.Country), strings.Fields(q.Language), q.Period.Last, reformat(q.Period.From, date), reformat(q.Period.To, date)}, &reply)
	return reply.answer(), err
}

func (c *Client) sonar(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	model := cmp.Or(a.Model, "perplexity/sonar-pro")
	if a.BaseURL == perplexityURL {
		model = strings.TrimPrefix(model, "perplexity/")
	}
	var reply struct {
		Citations []string `json:"citations"`
		Choices   []struct {
			Message struct {
				Content     string `json:"content"`
				Annotations []struct {
					Citation citation `json:"url_citation"`
				} `json:"annotations"`
			} `json:"message"`
		} `json:"choices"`
	}
	err = c.post(ctx, a, "/chat/completions", struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
		Recency  string    `json:"search_recency_filter,omitzero"`
	}{model, []message{{"user", q.Text}}, q.Period.Last}, &reply)
	for _, address := range reply.Citations {
		answer.Hits = append(answer.Hits, Hit{URL: address})
	}
	for _, choice := range reply.Choices {
		answer.Summary += choice.Message.Content
		for _, note := range choice.Message.Annotations {
			answer.Hits = append(answer.Hits, Hit{Title: note.Citation.Title, URL: note.Citation.URL})
		}
	}
	return answer, err
}

func (c *Client) grok(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	type serverTool struct {
		Type string `json:"type"`
	}
	var reply struct {
		Output []struct {
			Content []struct {
				Type        string     `json:"type"`
				Text        string     `json:"text"`
				Annotations []citation `json:"annotations"`
			} `json:"content"`
		} `json:"output"`
	}
	err = c.post(ctx, a, "/responses", struct {
		Model string       `json:"model"`
		Input []message    `json:"input"`
		Tools []serverTool `json:"tools"`
	}{cmp.Or(a.Model, "grok-4-1-fast"), []message{{"user", q.Text}}, []serverTool{{"web_search"}}}, &reply)
	for _, item := range reply.Output {
		for _, part := range item.Content {
			if part.Type == "output_text" {
				answer.Summary += part.Text
			}
			for _, note := range part.Annotations { // their titles are only numbers
				answer.Hits = append(answer.Hits, Hit{URL: note.URL})
			}
		}
	}
	return answer, err
}
