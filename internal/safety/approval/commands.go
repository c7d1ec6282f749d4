package approval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Commands returns the slash commands that answer approvals.
func Commands() []feature.Command {
	return []feature.Command{
		{Name: "approve", Description: "allow what I asked about; add `always` to keep the answer", OwnerOnly: true, AlsoOthers: true, Run: approve},
		{Name: "deny", Description: "refuse what I asked about", OwnerOnly: true, AlsoOthers: true, Run: deny},
		{Name: "approvals", Description: "list what waits for your approval", OwnerOnly: true, AlsoOthers: true, Run: listPending},
	}
}

// verdicts has OpenClaw's words besides ours.
var verdicts = map[string]store.Verdict{
	"always": store.AllowedAlways, "allow-always": store.AllowedAlways, "allow-once": store.Allowed, "deny": store.Denied,
}

func approve(tx *store.Tx, call feature.Call) (string, error) {
	verdict := store.Allowed
	ids := slices.DeleteFunc(strings.Fields(strings.ToLower(call.Args)), func(word string) bool {
		v, ok := verdicts[word]
		if ok {
			verdict = v
		}
		return ok
	})
	if len(ids) > 1 {
		return "", turn.Notice("Write /approve ID, or /approve ID always.")
	}
	return answer(tx, call, strings.Join(ids, ""), verdict, "")
}

func deny(tx *store.Tx, call feature.Call) (string, error) {
	id, reason, _ := strings.Cut(call.Args, " ")
	return answer(tx, call, id, store.Denied, strings.TrimSpace(reason))
}

func answer(tx *store.Tx, call feature.Call, id string, verdict store.Verdict, reason string) (string, error) {
	_, err := Answer(tx, id, call.Session, verdict, answerer(call), reason)
	return map[store.Verdict]string{store.Allowed: "Allowed.", store.AllowedAlways: "Allowed from now on.", store.Denied: "Denied."}[verdict], err
}

func listPending(tx *store.Tx, call feature.Call) (string, error) {
	if call.Group {
		return "", turn.Notice("Ask me for that in a direct chat.")
	}
	pending, err := answerer(call).pending(tx.Reader)
	if len(pending) == 0 {
		return "Nothing waits for your approval.", err
	}
	var text strings.Builder
	for _, a := range pending {
		fmt.Fprintf(&text, "`%s`, for %s:\n%s\n", a.ID, markdown.Literal(a.User), markdown.Block(Question(a)))
	}
	return text.String(), err
}

func answerer(call feature.Call) Answerer { return Answerer{call.User(), call.Role == turn.Owner} }
