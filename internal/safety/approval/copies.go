package approval

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// askRequester puts the question to the chat in which the owner asked for the call.
func askRequester(tx *store.Tx, a store.Approval, to chat.Address) error {
	return tx.QueueQuestion(a.Run, store.ApprovalCopy{Approval: a.ID, To: to, Reader: a.User}, message(a, ""))
}

// askOwner puts the question to an owner's direct chat, which goes by that owner's id.
func askOwner(tx *store.Tx, a store.Approval, to chat.Address) error {
	return tx.QueueQuestion(a.Run, store.ApprovalCopy{Approval: a.ID, To: to, Reader: to.Channel + ":" + to.Chat, OnBehalf: a.User}, message(a, a.User))
}

// showAnswers brings the copies of answered approvals up to date. who gave the answer, and so
// needs no message about it.
func showAnswers(tx *store.Tx, who string) error {
	copies, err := tx.OutdatedCopies()
	if err != nil {
		return err
	}
	for _, c := range copies {
		a, err := tx.Approval(c.Approval)
		if err != nil {
			return err
		}
		var note string
		if c.Reader != who {
			note = followUp(a)
		}
		if err := tx.AnswerCopy(c, answered(a, c.OnBehalf), note); err != nil {
			return err
		}
	}
	return nil
}

// denyPending is [store.Tx.DenyPending], with the answer shown.
func denyPending(tx *store.Tx, key turn.SessionKey, who, reason string, match func(store.Approval) bool) error {
	var some bool
	err := tx.DenyPending(key, who, reason, func(a store.Approval) bool {
		matches := match(a)
		some = some || matches
		return matches
	})
	if err != nil || !some {
		return err
	}
	return showAnswers(tx, who)
}

// showAfterRestore covers the approvals that a restore has denied, whose turns then end as stopped.
func showAfterRestore(tx *store.Tx, e store.Ending) error {
	if e.Status != turn.Stopped {
		return nil
	}
	return showAnswers(tx, "")
}
