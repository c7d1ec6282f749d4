package dispatch

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const maxReasonBytes = 500

// explainFailure returns the reply to a request that failed. The owner also reads what
// each model's service said, which may name the account or the network. That is kept out
// of the history, which gets only [turn.Explain].
func explainFailure(req *turn.Request, cause error) string {
	text := turn.Explain(cause)
	if !onlyOwnerReads(req) {
		return text
	}
	for _, failure := range llm.Causes(cause) {
		reason := textfile.Excerpt(strings.Map(visible, failure.Detail), maxReasonBytes)
		if reason == "" || strings.Contains(text, reason) {
			continue
		}
		source := failure.Model.Ref()
		if failure.Status != 0 {
			source += fmt.Sprintf(", HTTP %d", failure.Status)
		}
		// The source comes last, so that no word of the service's can end the reply and silence it.
		text += fmt.Sprintf("\n\nReason: %s (%s)", markdown.Literal(reason), source)
	}
	return text
}

// onlyOwnerReads reports whether the reply goes straight to the owner. That of
// background work may be passed on to any chat, or to a model.
func onlyOwnerReads(req *turn.Request) bool {
	return req.Role == turn.Owner && req.Origin == turn.FromUser && !req.Silent &&
		!req.Group && !req.Session.IsGroup() && !inAnotherCallersSession(req)
}

// inAnotherCallersSession reports whether req is in a session that the holder of
// another API token can watch.
func inAnotherCallersSession(req *turn.Request) bool {
	callers := turn.NewSessionKey(req.Agent(), turn.APIChannel)
	under := func(key turn.SessionKey) bool { return strings.HasPrefix(string(req.Session), string(key)+":") }
	return under(callers) && !under(callers.Below(req.Sender.ID))
}

// visible replaces the characters that a terminal or a page would act on.
func visible(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return ' '
}
