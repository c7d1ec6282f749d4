package fakemodel

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
)

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// checkConversation applies the rules that at least one real service enforces.
func checkConversation(r *Request) error {
	for _, spec := range r.Tools {
		if !identifier.MatchString(spec.Name) || !codec.IsObject(string(spec.Schema)) {
			return fmt.Errorf("tool %q: bad name or schema", spec.Name)
		}
	}
	if len(r.Messages) == 0 || r.Messages[0].Role != llm.User || r.Last().Role == llm.Assistant {
		return errors.New("messages must begin with the user and must not end with the assistant")
	}
	open, seen := map[string]bool{}, map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case m.Role == llm.Tool && !open[m.CallID]:
			return fmt.Errorf("message %d answers no open call: %q", i, m.CallID)
		case m.Role != llm.Tool && len(open) > 0:
			return fmt.Errorf("message %d follows calls that have no result", i)
		case m.Role == llm.User && i > 0 && r.Messages[i-1].Role == llm.Tool:
			return fmt.Errorf("message %d: unexpected role user after role tool", i)
		}
		delete(open, m.CallID)
		for _, call := range m.Calls {
			if seen[call.ID] || !identifier.MatchString(call.ID) || !identifier.MatchString(call.Name) || !codec.IsObject(call.Args) {
				return fmt.Errorf("message %d has a malformed or repeated call: %+v", i, call)
			}
			open[call.ID], seen[call.ID] = true, true
		}
	}
	if len(open) > 0 {
		return errors.New("the last calls have no result")
	}
	return nil
}
