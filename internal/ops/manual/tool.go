// Package manual lets the model look up Chela's own documentation and the keys of its config,
// so that it need not invent either. Nothing is held between searches.
package manual

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	maxQueryBytes = 500
	// A result has up to maxSections sections of sectionBytes each, and maxKeys keys.
	maxSections, sectionBytes, maxKeys = 3, 1300, 8
)

type args struct {
	Query string `json:"query" jsonschema:"a few English keywords, or a config key"`
}

// Feature returns the tool `manual`.
func Feature() feature.Feature {
	t := tool.New("manual", "Search Chela's own manual: features, commands and settings.", func(_ context.Context, _ *turn.Turn, a args) (string, error) {
		return Search(a.Query)
	})
	t.Class, t.ReadOnly, t.OnDemand = tool.Reads, true, true
	t.Synonyms = map[string]string{"topic": "query", "question": "query", "q": "query", "search": "query"}
	t.Example = llm.Example{Request: "How do backups work?", Args: `{"query": "automatic backups"}`}
	return feature.Feature{Tools: []*tool.Tool{t}}
}

// Search returns the sections and the keys that fit a query best.
func Search(query string) (string, error) {
	if len(query) > maxQueryBytes {
		return "", fmt.Errorf("the query is longer than %d bytes; give a few keywords", maxQueryBytes)
	}
	all, err := sections()
	if err != nil {
		return "", err
	}
	q := newQuery(query)
	var parts []string
	for _, s := range q.best(all, maxSections) {
		parts = append(parts, fmt.Sprintf("## %s (docs/%s)\n%s", s.title, s.page, q.excerpt(s.text, sectionBytes)))
	}
	if keys := q.keys(all, maxKeys); len(keys) > 0 {
		parts = append(parts, "## Config keys\n"+strings.Join(keys, "\n"))
	}
	if len(parts) == 0 {
		return "", errors.New("the manual has nothing on that; try other English keywords, and otherwise say that Chela has no such setting")
	}
	return strings.Join(parts, "\n\n"), nil
}
