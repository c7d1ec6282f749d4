package gate

import (
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// lastApproval returns the answered question about the call, or none. If it is
// still open, the turn goes back to waiting.
func (p *gatedCall) lastApproval() (a store.Approval, err error) {
	a, err = p.DB.ApprovalFor(p.key)
	if errors.Is(err, store.ErrNotFound) {
		return a, nil
	}
	if err != nil || a.Verdict != store.Pending {
		return a, err
	}
	err = p.DB.Advance(p.turn.Claim, func(tx *store.Tx) error {
		a, err = tx.ApprovalFor(p.key)
		if err != nil || a.Verdict != store.Pending {
			return err
		}
		return tx.Suspend(a.Run)
	})
	if err == nil && a.Verdict == store.Pending {
		err = turn.ErrWaiting
	}
	return a, err
}

// ask returns [turn.ErrWaiting] once the question is stored.
func (p *gatedCall) ask(needs []tool.Need, held *llm.Message) error {
	err := p.DB.Advance(p.turn.Claim, func(tx *store.Tx) error {
		// The held result may be what brought outside text in.
		if err := tx.NoteOutside(p.turn.Claim.Conversation, p.turn.Outside.Sources()...); err != nil {
			return err
		}
		a := store.Approval{Call: p.key, Tool: p.tool.Name, Needs: needs, Held: held}
		if p.turn.Outside.Seen() {
			a.Outside = p.Secrets.Redact(p.turn.Outside.Sources().String())
		}
		return p.Ask(tx, p.turn, a)
	})
	if err == nil {
		return turn.ErrWaiting
	}
	return err
}

// hold keeps the result of a blocked run until the owner has answered.
func (p *gatedCall) hold(result llm.Message, needs []tool.Need) (llm.Message, error) {
	for i := range needs {
		needs[i].Action, needs[i].Address = p.Secrets.Redact(needs[i].Action), p.Secrets.Redact(needs[i].Address)
	}
	if err := p.ask(needs, &result); !errors.Is(err, turn.ErrStopped) {
		return result, err
	}
	return result, nil
}

func released(a store.Approval) llm.Message {
	result := *a.Held
	if a.Verdict == store.Denied {
		result.Text += fmt.Sprintf("\n\n[This run was not allowed to %s, and that stays denied: %s. Do not try it another way.]", a.Actions(), a.Reason)
	} else {
		result.Text += fmt.Sprintf("\n\n[This run was not yet allowed to %s. The owner has now allowed it. Repeat only the part that failed.]", a.Actions())
	}
	return result
}
