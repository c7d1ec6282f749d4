package approval

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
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
		{Name: "approvals", Description: "list what waits for your approval, and what is allowed for good", OwnerOnly: true, AlsoOthers: true, Run: listPending},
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
	if id, revoking := strings.CutPrefix(strings.ToLower(call.Args), "revoke"); revoking {
		return revokeByChat(tx, call, strings.TrimSpace(id))
	}
	pending, err := answerer(call).pending(tx.Reader)
	var text strings.Builder
	if len(pending) == 0 {
		text.WriteString("Nothing waits for your approval.\n")
	}
	for _, a := range pending {
		fmt.Fprintf(&text, "`%s`, for %s:\n%s\n", a.ID, markdown.Literal(a.User), markdown.Block(Question(a)))
	}
	if err != nil || call.Role != turn.Owner {
		return strings.TrimSpace(text.String()), err
	}
	grants, err := tx.Grants()
	if len(grants) > 0 {
		text.WriteString("\nAllowed for good, until you send `/approvals revoke NUMBER`:\n\n")
	}
	for _, grant := range grants {
		fmt.Fprintf(&text, "- `%d` %s\n", grant.ID, markdown.Literal(keptAction(grant)))
	}
	return strings.TrimSpace(text.String()), err
}

// keptAction words a grant on one line. Its question spoke of the answer for once.
func keptAction(grant store.Grant) string {
	action := strings.Replace(grant.Action, " for the rest of this conversation", "", 1)
	return textfile.Excerpt(spelledOut(strings.Join(strings.Fields(action), " ")), 200)
}

func revokeByChat(tx *store.Tx, call feature.Call, number string) (string, error) {
	id, notNumber := strconv.ParseInt(number, 10, 64)
	switch {
	case call.Role != turn.Owner:
		return "", turn.Notice("Only the owner can do that.")
	case notNumber != nil:
		return "", turn.Notice("Write /approvals revoke NUMBER. /approvals shows the numbers.")
	}
	grant, err := revoke(tx, id, call.User(), "/approvals")
	return "That is no longer allowed for good: " + markdown.Literal(keptAction(grant)), err
}

// revoke forgets a kept answer. listing is the command that shows those there are.
func revoke(tx *store.Tx, id int64, who, listing string) (store.Grant, error) {
	grant, err := tx.RevokeGrant(id)
	if errors.Is(err, store.ErrNotFound) {
		return grant, turn.Notice(fmt.Sprintf("There is no grant %d. See `%s`.", id, listing))
	}
	return grant, errors.Join(err, tx.Audit(store.AuditRecord{Kind: "grant.revoked", Who: who, What: grant.Action}))
}

func answerer(call feature.Call) Answerer { return Answerer{call.User(), call.Role == turn.Owner} }
