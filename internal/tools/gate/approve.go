package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// meetNeeds returns the call's needs once all are met. They are worked out anew after an
// approval, so an answer covers only what the owner was shown.
func (p *gatedCall) meetNeeds(ctx context.Context, approval store.Approval) (needs []tool.Need, err error) {
	if approval.Verdict == store.Denied {
		return nil, notRun(fmt.Sprintf("denied: %s. Do not try it another way.", approval.Reason))
	}
	if p.tool.Needs != nil {
		if needs, err = p.tool.Needs(ctx, p.turn, p.args); err != nil {
			return nil, notRun(err.Error())
		}
	}
	needs = append(needs, p.demands...)
	var unmet []tool.Need
	for _, need := range needs {
		need.Action = p.Secrets.Redact(need.Action)
		if met, err := p.met(need); err != nil {
			return nil, err
		} else if !met {
			unmet = append(unmet, need)
		}
	}
	if !slices.ContainsFunc(unmet, func(need tool.Need) bool { return !slices.Contains(approval.Needs, need) }) {
		return needs, nil
	}
	if err := p.ask(unmet, nil); !errors.Is(err, turn.ErrStopped) {
		return nil, err
	}
	return nil, notRun(turn.ErrStopped.Error())
}

func (p *gatedCall) met(need tool.Need) (bool, error) {
	if need.AfterUntrusted && !p.turn.Outside.Seen() {
		return true, nil
	}
	if need.Grant == "" {
		return false, nil
	}
	agent, conversation := p.turn.Agent(), p.turn.Claim.Conversation
	if granted, err := p.DB.Granted(agent, conversation, need.Grant); granted || err != nil || need.Address == "" && !need.Familiar {
		return granted, err
	}
	if visited, err := p.DB.Granted(agent, conversation, visit(need).Grant); visited || err != nil || need.Address == "" {
		return visited, err
	}
	return p.mentioned(p.turn, need.Address, p.all(p.turn))
}

// Found reports whether a person, a page or a search gave a conversation an address. The
// tools of MCP servers and plugins do not count, since they may echo what the model wrote.
func (g *Gate) Found(t *turn.Turn, address string) (bool, error) {
	return g.mentioned(t, address, g.fixed.Tools())
}

func (g *Gate) mentioned(t *turn.Turn, address string, tools []*tool.Prepared) (bool, error) {
	var sources []string
	for _, r := range tools {
		if r.Untrusted {
			sources = append(sources, r.Name)
		}
	}
	return g.DB.Mentioned(t.Claim.Conversation, address, sources)
}

// visit is the note that a conversation has been to a host. Unlike the owner's
// grant, it opens the host to no command.
func visit(need tool.Need) tool.Need { return tool.Need{Grant: "visited:" + need.Grant} }

func (p *gatedCall) noteVisits(tx *store.Tx, needs []tool.Need) (err error) {
	for _, need := range needs {
		if need.Address != "" || need.Familiar {
			err = errors.Join(err, tx.Keep(p.turn.Agent(), p.turn.Claim.Conversation, visit(need)))
		}
	}
	return err
}

// ask returns [turn.ErrWaiting] once the question is stored.
func (p *gatedCall) ask(needs []tool.Need, held *llm.Message) error {
	err := p.DB.Advance(p.turn.Claim, func(tx *store.Tx) error {
		// The held result may be what brought outside text in.
		if err := tx.NoteOutside(p.turn.Claim.Conversation, p.turn.Outside.Sources()...); err != nil {
			return err
		}
		return p.Ask(tx, p.turn, store.Approval{Call: p.key, Tool: p.tool.Name, Needs: needs, Held: held})
	})
	if err == nil {
		return turn.ErrWaiting
	}
	return err
}

// hold keeps the result of a blocked run until the owner has answered.
func (p *gatedCall) hold(result llm.Message, needs []tool.Need) (llm.Message, error) {
	for i := range needs {
		needs[i].Action = p.Secrets.Redact(needs[i].Action)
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
