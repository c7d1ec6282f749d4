package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
)

// parse returns a call's arguments as the schema wants them, or a [refusal].
func parse(r *tool.Prepared, call llm.Call) (codec.Raw, error) {
	if call.Cut {
		return nil, notRun("your output ran out before the arguments were complete. Do it in smaller calls.")
	}
	var members map[string]codec.Raw
	if err := codec.Unmarshal([]byte(cmp.Or(strings.TrimSpace(call.Args), "{}")), &members); err != nil {
		return nil, invalid(r, "the arguments are not a JSON object: "+textfile.Excerpt(call.Args, 200))
	}
	for synonym, name := range r.Synonyms {
		if value, ok := members[synonym]; ok && members[name] == nil {
			members[name] = value
			delete(members, synonym)
		}
	}
	for name, value := range members {
		if value.Kind() == 'n' { // Models leave out an optional argument with null.
			delete(members, name)
		} else if property := r.Schema.Properties[name]; property != nil {
			members[name] = unquoted(value, property)
		} else if r.Closed {
			known := cmp.Or(strings.Join(r.Schema.PropertyOrder, ", "), "none")
			return nil, invalid(r, fmt.Sprintf("%s has no parameter %q. It takes: %s.", r.Name, textfile.Excerpt(name, 80), known))
		}
	}
	args, err := codec.Marshal(members)
	if err == nil {
		err = r.Validate(args)
	}
	if err != nil {
		return nil, invalid(r, "invalid arguments: "+textfile.Excerpt(err.Error(), 500))
	}
	return args, nil
}

// invalid refuses a call for its arguments, and shows a right one.
func invalid(r *tool.Prepared, why string) refusal {
	refused := notRun(why)
	if r.OnDemand {
		refused.text += "\n\n" + r.Manual()
	} else {
		refused.text += "\n" + r.RightCall()
	}
	return refused
}

// unquoted undoes the quotes that small models put around numbers and the like, and
// Gemini around an object that declares no properties.
func unquoted(value codec.Raw, want *jsonschema.Schema) codec.Raw {
	if want == nil || want.Type == "" && want.Types == nil || want.Type == "string" || slices.Contains(want.Types, "string") {
		return value
	}
	if text := ""; codec.Unmarshal(value, &text) == nil && codec.Raw(text).IsValid() {
		value = codec.Raw(text)
	}
	var members map[string]codec.Raw
	var items []codec.Raw
	switch {
	case value.Kind() == '{' && len(want.Properties) > 0 && codec.Unmarshal(value, &members) == nil:
		for name, member := range members {
			members[name] = unquoted(member, want.Properties[name])
		}
		value, _ = codec.Marshal(members) // It was just read.
	case value.Kind() == '[' && codec.Unmarshal(value, &items) == nil:
		for i, item := range items {
			items[i] = unquoted(item, want.Items)
		}
		value, _ = codec.Marshal(items)
	}
	return value
}
