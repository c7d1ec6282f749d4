package written

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

var (
	// between matches what may stand between two calls: tags, fences and punctuation.
	between = lazy.Regexp("(?i)^(\\s|\\[TOOL_CALLS]|[][,;)]|```(json)?|</?[\\w|]+>|/?>)*")
	// naming matches the ways in which a tool is named outside the JSON of its arguments.
	naming = lazy.Regexp(`(?i)^(?:<\w+\s+name=["']([\w.-]+)["']\s*(?:>|arguments=)|<function=([\w.-]+)>|<([\w.-]+)>?|([\w.-]+)(?:\(|\[ARGS])?)\s*$`)
	// lastTag matches the last tag of a text.
	lastTag = lazy.Regexp(`<[\w.-]+>\s*$`)
)

// Calls returns the calls in markup, which starts where a [Filter] found one, and any words
// that follow them. It returns no call if any is malformed.
func Calls(markup string) (calls []llm.Call, after string) {
	for {
		lead, _, more := strings.Cut(markup, "{")
		name, ok := nameIn(lead)
		if !more || !ok {
			return calls, markup[len(between().FindString(markup)):]
		}
		markup = markup[len(lead):]
		value, err := jsontext.NewDecoder(strings.NewReader(markup)).ReadValue()
		if err != nil {
			return nil, ""
		}
		call, ok := callOf(name, value)
		if !ok {
			return nil, ""
		}
		if !slices.ContainsFunc(calls, func(other llm.Call) bool { return other.Name == call.Name && other.Args == call.Args }) {
			calls = append(calls, call)
		}
		markup = markup[len(value):]
	}
}

// wrappers are the tags that stand around a call without naming its tool.
var wrappers = []string{"tool_call", "tool_calls", "tool_use", "tool", "tools", "function_call", "function_calls"}

// nameIn returns the tool that the text before a JSON object names, if any. It reports false
// for prose.
func nameIn(lead string) (name string, ok bool) {
	rest := lead[len(between().FindString(lead)):]
	if rest == "" {
		rest = lastTag().FindString(lead)
	}
	if rest == "" {
		return "", true
	}
	parts := naming().FindStringSubmatch(rest)
	if parts == nil {
		return "", false
	}
	name = cmp.Or(parts[1:]...)
	if slices.Contains(wrappers, strings.ToLower(name)) {
		name = ""
	}
	return name, true
}

// callOf reads an object that is either a whole call, or the arguments of the named tool.
func callOf(name string, object codec.Raw) (llm.Call, bool) {
	var whole struct {
		Name       string    `json:"name"`
		Arguments  codec.Raw `json:"arguments"`
		Parameters codec.Raw `json:"parameters"`
		Function   codec.Raw `json:"function"`
	}
	wellFormed := codec.Unmarshal(object, &whole) == nil
	args := cmp.Or(string(whole.Arguments), string(whole.Parameters))
	switch {
	case name == "" && whole.Function.Kind() == '{':
		return callOf("", whole.Function)
	case wellFormed && (name == "" || args != ""):
		name, args = cmp.Or(whole.Name, name), cmp.Or(args, "{}")
	default:
		args = string(object)
	}
	_ = codec.Unmarshal([]byte(args), &args) // Some models put the object in a string.
	return llm.Call{ID: wire.NewCallID(), Name: name, Args: args}, name != ""
}
