package webhook

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A Mapping turns the payloads that come to one path into orders.
type Mapping struct {
	// Path and Source, where set, must equal the hook's name and the payload's `source`.
	Path, Source string
	Wake         bool
	// Verify is nil unless the sender signs what it sends.
	Verify Verifier
	// Order's Message and SessionKey are templates.
	Order
}

func (m *Mapping) serves(name string) bool { return m.Path == "" || strings.Trim(m.Path, "/") == name }

func (m *Mapping) matches(name string, payload codec.Raw) bool {
	return m.serves(name) && (m.Source == "" || m.Source == lookup(payload, "source"))
}

func (m *Mapping) order(name string, r *http.Request, payload codec.Raw) Order {
	value := func(expr string) string {
		switch scope, rest, _ := strings.Cut(expr, "."); scope {
		case "path":
			return name
		case "query":
			return r.URL.Query().Get(rest)
		case "headers":
			return r.Header.Get(rest)
		case "payload":
			return lookup(payload, rest)
		}
		return lookup(payload, expr)
	}
	o := m.Order
	o.Name, o.Message, o.SessionKey = cmp.Or(o.Name, name), fill(o.Message, value), fill(o.SessionKey, value)
	return o
}

// fill replaces each {{expression}} once: a value is never read as a template.
func fill(template string, value func(string) string) string {
	var out strings.Builder
	for {
		before, rest, opens := strings.Cut(template, "{{")
		expr, after, closes := strings.Cut(rest, "}}")
		if !opens || !closes {
			return out.String() + template
		}
		out.WriteString(before + value(strings.TrimSpace(expr)))
		template = after
	}
}

// lookup returns what stands at a path such as "commits[0].message", or "".
func lookup(value codec.Raw, path string) string {
	for _, key := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		var items []codec.Raw
		var members map[string]codec.Raw
		if i, err := strconv.Atoi(key); err == nil && codec.Unmarshal(value, &items) == nil && i >= 0 && i < len(items) {
			value = items[i]
		} else if codec.Unmarshal(value, &members) == nil {
			value = members[key]
		} else {
			return ""
		}
	}
	var text string
	if codec.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
