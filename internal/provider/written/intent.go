package written

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
)

// callHint matches what any written call has in it, also when it is escaped as JSON or HTML.
var callHint = lazy.Regexp(`(?i)tool_call|function[=_]|(arguments|parameters)(\\*["']|&)|[\w>]\(?\{\\*["']|\w\(\{`)

// Tagged reports whether markup opens with the tag that most chat templates teach.
func Tagged(markup string) bool { return strings.HasPrefix(markup, "<tool_call>") }

// Meant reports whether the calls in a reply are plainly what the model wants done, and are
// neither an example nor a quotation. before is the reply's text up to the markup, and after
// is what follows the calls.
func Meant(req *llm.Request, before, markup, after string) bool {
	opensReply := strings.TrimSpace(before) == ""
	opensLine := strings.HasSuffix(before, "\n")
	if after != "" || !opensReply && (!opensLine || !Tagged(markup)) {
		return false
	}
	// A call in something that the model was given, such as a web page, it may only be repeating.
	return !slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role != llm.Assistant && callHint().MatchString(m.Text) })
}
