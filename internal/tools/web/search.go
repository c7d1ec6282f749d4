package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/web/search"
	"github.com/chela-agent/chela/internal/turn"
)

const maxCount = 10

// SearchOptions configure web_search.
type SearchOptions struct {
	Client *search.Client
	// Accounts are asked in order until one has results.
	Accounts  []search.Account
	Count     int
	CacheLife time.Duration
	Log       *slog.Logger
}

type searchArgs struct {
	Query     string `json:"query"`
	Count     int    `json:"count,omitzero"`
	Freshness string `json:"freshness,omitzero" jsonschema:"day, week, month or year"`
}

// allSearchArgs adds those that skills pass, and that are not worth a place in every prompt.
type allSearchArgs struct {
	searchArgs
	Country    string `json:"country"`
	Language   string `json:"search_lang"`
	UILanguage string `json:"ui_lang"`
}

type searcher struct {
	SearchOptions
	results cache
}

// SearchTool returns web_search.
func SearchTool(o SearchOptions) *tool.Tool {
	s := &searcher{SearchOptions: o, results: cache{ttl: o.CacheLife}}
	t := tool.New[searchArgs]("web_search", "Search the web.", nil)
	t.Run, t.ReadOnly, t.Untrusted = tool.Typed(s.run), true, true
	t.Class, t.Source = tool.Reads, func(codec.Raw) string { return "the results of a web search" }
	return t
}

func (s *searcher) run(ctx context.Context, t *turn.Turn, args allSearchArgs) (string, error) {
	period, err := search.ParsePeriod(args.Freshness)
	if err != nil {
		return "", err
	}
	query := search.Query{
		Text: strings.TrimSpace(args.Query), Count: min(cmp.Or(max(args.Count, 0), s.Count), maxCount), Period: period,
		Country: args.Country, Language: args.Language, UILanguage: args.UILanguage,
	}
	if query.Text == "" {
		return "", errors.New("the query is empty; say what to search for")
	}
	key := cacheKey{t.Claim.Conversation, fmt.Sprintf("%#v", query)}
	if text, ok := s.results.get(key); ok {
		return text, nil
	}
	var failures []error
	for _, account := range s.Accounts {
		answer, err := s.Client.Search(ctx, account, query)
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if err != nil {
			s.Log.Warn("a search service failed", "service", account.Service, "error", err)
			failures = append(failures, fmt.Errorf("%s: %w", account.Service, err))
		} else if text := render(answer, query.Count); text != "" {
			s.results.put(key, text)
			return text, nil
		}
	}
	if len(failures) < len(s.Accounts) {
		return "No results. Try other words.", nil
	}
	return "", errors.Join(append(failures, errors.New("no search service worked; the owner can set one up, such as with BRAVE_API_KEY or TAVILY_API_KEY"))...)
}

// render lists the hits. Prose can repeat the query, so only a hit's own address
// stays a link: any other would count as found although the model may have written it.
func render(answer search.Answer, count int) string {
	prose := strings.NewReplacer("://", ": //").Replace
	var parts []string
	if answer.Summary != "" {
		parts = append(parts, prose(answer.Summary))
	}
	seen := map[string]bool{}
	for _, hit := range answer.Hits {
		address, err := netguard.ParseURL(hit.URL)
		if err != nil || seen[address.String()] || len(seen) == count {
			continue
		}
		seen[address.String()] = true
		title := prose(textfile.Excerpt(cmp.Or(hit.Title, address.Host), 200))
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", len(seen), title, address, prose(textfile.Excerpt(hit.Snippet, 500)))))
	}
	return strings.Join(parts, "\n\n")
}
