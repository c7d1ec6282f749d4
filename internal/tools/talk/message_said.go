package talk

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// searchedEntries is how much of a conversation is looked through for the model's messages.
	searchedEntries = 300
	listedMessages  = 8
	// idMark comes before a message's id in the result of the call that has sent or changed it.
	idMark = " Its messageId is "
)

// A said is a message of the model's that its chat has, with its latest text.
type said struct{ name, text string }

func (s said) String() string { return fmt.Sprintf("%s %q", s.name, textfile.Excerpt(s.text, 80)) }

// saidIn returns those of some messages whose text a turn's conversation has, in the same order.
func (o Options) saidIn(t *turn.Turn, names []string) (all []said, err error) {
	entries, err := o.DB.LastEntries(t.Claim.Conversation, math.MaxInt64, searchedEntries)
	if err == nil {
		entries, err = o.DB.WithoutForgotten(entries)
	}
	texts, calls := map[string]string{}, map[string]string{}
	for _, e := range entries {
		m := e.Message
		for _, call := range m.Calls {
			calls[call.ID] = textOfCall(call)
		}
		if _, rest, sent := strings.Cut(m.Text, idMark); sent && m.Role == llm.Tool {
			name, _, _ := strings.Cut(rest, ".")
			texts[name] = calls[m.CallID]
		} else if m.Role == llm.Assistant && len(m.Calls) == 0 {
			texts[string(e.Run)] = m.Text
		}
	}
	for _, name := range slices.Compact(slices.Clone(names)) {
		if texts[name] != "" {
			all = append(all, said{name, texts[name]})
		}
	}
	return all, err
}

// textOfCall returns the text that a call of `message` sends, also one made through the tool for those on demand.
func textOfCall(call llm.Call) string {
	var args struct {
		Message string    `json:"message"`
		Inner   codec.Raw `json:"arguments"`
	}
	if codec.Unmarshal([]byte(call.Args), &args) == nil && args.Message == "" && args.Inner.Kind() == '{' {
		_ = codec.Unmarshal(args.Inner, &args) // A message whose text is not known can still be named by its id.
	}
	return args.Message
}

// pick returns the one message that has some words. It guesses nothing: otherwise its error lists those to choose from.
func pick(all []said, words string) (string, error) {
	found := slices.DeleteFunc(slices.Clone(all), func(s said) bool {
		return words == "" || !strings.Contains(strings.ToLower(s.text), strings.ToLower(words))
	})
	if len(found) == 1 {
		return found[0].name, nil
	} else if len(found) > 1 {
		all = found
	}
	if len(all) == 0 {
		return "", errUnknownMessage
	}
	var lines []string
	for _, s := range all[:min(len(all), listedMessages)] {
		lines = append(lines, s.String())
	}
	return "", fmt.Errorf("say which message you mean, by one of these as messageId (newest first):\n%s", strings.Join(lines, "\n"))
}
