// Package history turns stored entries into messages that any provider accepts.
package history

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	noReply   = "(no reply)"
	noContent = "(empty)"
)

// Repair returns messages in a form that no provider refuses, whatever was stored:
// it begins with a user message, no message is empty, each call has valid
// arguments, a unique id and exactly one result, and results are followed by the
// assistant. What it does to a message depends only on those before it and on its
// own results, so the prefix of a growing conversation stays the same.
func Repair(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages))
	usedIDs := map[string]bool{}
	for i, m := range messages {
		blank := strings.TrimSpace(m.Text) == ""
		switch m.Role {
		case llm.User:
			if len(out) > 0 && out[len(out)-1].Role == llm.Tool {
				out = append(out, llm.Message{Role: llm.Assistant, Text: noReply})
			}
			if blank {
				m.Text = noContent
			}
			out = append(out, m)
		case llm.Assistant:
			if len(out) == 0 {
				out = append(out, llm.Message{Role: llm.User, Text: noContent})
			}
			if blank && len(m.Calls) == 0 {
				m.Text = noReply
			}
			out = appendPaired(out, m, resultsAfter(messages, i), usedIDs)
		}
	}
	return out
}

func resultsAfter(messages []llm.Message, i int) []llm.Message {
	end := i + 1
	for end < len(messages) && messages[end].Role == llm.Tool {
		end++
	}
	return slices.Clone(messages[i+1 : end])
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

func appendPaired(out []llm.Message, m llm.Message, results []llm.Message, usedIDs map[string]bool) []llm.Message {
	m.Calls = slices.Clone(m.Calls)
	out = append(out, m)
	for i := range m.Calls {
		call := &m.Calls[i]
		result := call.Result(llm.InterruptedResult, true)
		if at := slices.IndexFunc(results, func(r llm.Message) bool { return r.CallID == call.ID }); at >= 0 {
			result = results[at]
			results = slices.Delete(results, at, at+1)
		}
		if !codec.IsObject(call.Args) {
			call.Args = "{}"
		}
		call.Name = unsafeInName.ReplaceAllString(call.Name, "_")
		if call.Name == "" || len(call.Name) > 64 {
			call.Name = "unknown"
		}
		for n := len(usedIDs); call.ID == "" || usedIDs[call.ID] || len(call.ID) > 40 || unsafeInName.MatchString(call.ID); n++ {
			call.ID = fmt.Sprintf("call_%d", n)
		}
		usedIDs[call.ID] = true
		result.CallID, result.ToolName = call.ID, call.Name
		if strings.TrimSpace(result.Text) == "" {
			result.Text = noContent
		}
		out = append(out, result)
	}
	return out
}
