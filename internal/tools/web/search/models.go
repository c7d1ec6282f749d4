package search

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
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

// perplexityPeriod is a period in the words of Perplexity's filters.
type perplexityPeriod struct {
	Recency string `json:"search_recency_filter,omitzero"`
	After   string `json:"search_after_date_filter,omitzero"`
	Before  string `json:"search_before_date_filter,omitzero"`
}

func perplexityPeriodOf(p Period) perplexityPeriod {
	const date = "01/02/2006"
	return perplexityPeriod{p.Last, reformat(p.From, date), reformat(p.To, date)}
}

func (a Account) hasOpenRouterKey() bool { return strings.HasPrefix(a.Key, "sk-or-") }

// perplexity uses the search API, unless a model is named or OpenRouter stands between.
func (c *Client) perplexity(ctx context.Context, a Account, q Query) (Answer, error) {
	switch {
	case a.BaseURL == openRouterURL || a.hasOpenRouterKey():
		return c.sonarOnOpenRouter(ctx, a, q)
	case a.Model != "":
		return c.perplexityAgent(ctx, a, q)
	}
	var reply resultList
	err := c.post(ctx, a, "/search", struct {
		Query      string   `json:"query"`
		MaxResults int      `json:"max_results"`
		Country    string   `json:"country,omitzero"`
		Languages  []string `json:"search_language_filter,omitempty"`
		perplexityPeriod
	}{q.Text, q.Count, strings.ToUpper(q.Country), strings.Fields(q.Language), perplexityPeriodOf(q.Period)}, &reply)
	return reply.answer(), err
}

// sonarPresets are what replaced the Sonar models that Perplexity's Agent API lacks.
var sonarPresets = map[string]string{"sonar-pro": "fast", "sonar-reasoning": "low", "sonar-reasoning-pro": "low", "sonar-deep-research": "medium"}

// agentChoice reads a configured name as either a model, which has its maker before a
// slash, or a preset.
func agentChoice(name string) (model, preset string) {
	bare := strings.TrimPrefix(name, "perplexity/")
	switch {
	case bare == "sonar":
		return "perplexity/sonar", ""
	case sonarPresets[bare] != "":
		return "", sonarPresets[bare]
	case strings.Contains(name, "/"):
		return name, ""
	}
	return "", name
}

func (c *Client) perplexityAgent(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	type serverTool struct {
		Type    string           `json:"type"`
		Filters perplexityPeriod `json:"filters,omitzero"`
	}
	var reply struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		Output []struct {
			Type    string     `json:"type"`
			Results []citation `json:"results"`
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"output"`
	}
	model, preset := agentChoice(a.Model)
	err = c.post(ctx, a, "/v1/agent", struct {
		Model  string       `json:"model,omitzero"`
		Preset string       `json:"preset,omitzero"`
		Input  string       `json:"input"`
		Tools  []serverTool `json:"tools"`
	}{model, preset, q.Text, []serverTool{{"web_search", perplexityPeriodOf(q.Period)}}}, &reply)
	// A run that fails is still answered with a 200.
	if reply.Error.Message != "" {
		return Answer{}, fmt.Errorf("it failed: %s", textfile.Excerpt(reply.Error.Message, 200))
	}
	for _, item := range reply.Output {
		switch item.Type {
		case "message":
			for _, part := range item.Content {
				answer.Summary += part.Text
			}
		case "search_results":
			for _, source := range item.Results {
				answer.Hits = append(answer.Hits, Hit{Title: source.Title, URL: source.URL})
			}
		}
	}
	return answer, err
}

func (c *Client) sonarOnOpenRouter(ctx context.Context, a Account, q Query) (answer Answer, err error) {
	model := cmp.Or(a.Model, "perplexity/sonar-pro")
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
	}{cmp.Or(a.Model, "grok-4.3"), []message{{"user", q.Text}}, []serverTool{{"web_search"}}}, &reply)
	for _, item := range reply.Output {
		for _, part := range item.Content {
			if part.Type == "output_text" {
				answer.Summary += part.Text
			}
			for _, note := range part.Annotations {
				// The titles of these citations are only numbers.
				answer.Hits = append(answer.Hits, Hit{URL: note.URL})
			}
		}
	}
	return answer, err
}
