package guided

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// rewriteHistory writes a conversation in the form that the model must keep to, so that each of its
// earlier replies is one more example. Results become messages of the user's, because a chat
// template may have no place for them.
func rewriteHistory(messages []llm.Message, answer string) (told []llm.Message) {
	for _, m := range messages {
		switch {
		case m.Role == llm.Tool:
			m = llm.Message{Role: llm.User, Text: resultText(m, answer), Images: m.Images}
		case len(m.Calls) > 0:
			var lines []string
			for _, call := range m.Calls {
				lines = append(lines, callText(call.Name, call.Args))
			}
			m = llm.Message{Role: llm.Assistant, Text: strings.Join(lines, "\n")}
		case m.Role == llm.Assistant:
			m = llm.Message{Role: llm.Assistant, Text: answerText(answer, m.Text)}
		}
		// Some templates refuse two messages of one role in a row.
		if last := len(told) - 1; last >= 0 && told[last].Role == m.Role && len(m.Images) == 0 {
			told[last].Text += "\n\n" + m.Text
		} else {
			told = append(told, m)
		}
	}
	return told
}

func resultText(m llm.Message, answer string) string {
	if m.Failed {
		return fmt.Sprintf("[%s failed]\n%s\n[Correct the call, or tell the user with %s that it failed.]", m.ToolName, m.Text, answer)
	}
	return fmt.Sprintf("[Result of %s, which the user has not seen]\n%s\n[If nothing is left to do, reply to the user with %s.]", m.ToolName, m.Text, answer)
}

func callText(name, args string) string {
	return fmt.Sprintf(`{"name": %q, "arguments": %s}`, name, args)
}

func answerText(answer, text string) string {
	quoted, _ := codec.Marshal(text) // A string always encodes.
	return callText(answer, `{"text": `+string(quoted)+`}`)
}
