package manual

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/config"
)

// A key is one setting, with what it takes.
type key struct{ path, takes string }

// keys describes the settings whose names fit the query best.
func (q *query) keys(manual []section, most int) (lines []string) {
	all := flatten(config.Schema(), "")
	scores := make([]float64, len(all))
	for i, k := range all {
		if scores[i] = q.fit(k.path); scores[i] > 0 {
			// Of two keys with the same words, the one that the manual names more often is the more everyday one.
			scores[i] *= 1 + 0.1*math.Log1p(mentions(manual, strings.TrimSuffix(k.path, ".primary")))
		}
	}
	order := ranked(scores)
	for _, i := range order[:most] {
		if scores[i] > 0.7*scores[order[0]] {
			lines = append(lines, "- "+all[i].path+": "+all[i].takes)
		}
	}
	return lines
}

func mentions(manual []section, path string) (n float64) {
	for _, s := range manual {
		n += float64(strings.Count(s.text, path))
	}
	return n
}

func flatten(s *jsonschema.Schema, path string) (all []key) {
	switch {
	case strings.HasPrefix(path, "channels.") && strings.HasSuffix(path, ".accounts"), path == "mcpServers", path == "agents.entries":
		// These repeat the keys of another place.
		return nil
	case len(s.Properties) > 0:
		for _, name := range s.PropertyOrder {
			all = append(all, flatten(s.Properties[name], strings.TrimPrefix(path+"."+name, "."))...)
		}
		return all
	case s.AdditionalProperties != nil:
		return flatten(s.AdditionalProperties, path+".*")
	case s.Items != nil && len(s.Items.Properties) > 0:
		return flatten(s.Items, path+"[0]")
	}
	return []key{{path, takes(s)}}
}

func takes(s *jsonschema.Schema) string {
	text := cmp.Or(s.Type, "text")
	switch {
	case s.WriteOnly:
		text = "a secret"
	case len(s.Enum) > 0:
		text = "one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Enum), "[]"), " ", ", ")
	case s.Items != nil:
		text = "a list"
	}
	if len(s.Default) > 0 {
		text += ", by default " + string(s.Default)
	}
	return text
}
