package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// meetNeeds returns the call's needs once all are met. They are worked out anew after an
// approval, so an answer covers only what was shown.
func (p *gatedCall) meetNeeds(ctx context.Context, approval store.Approval) ([]tool.Need, error) {
	if approval.Verdict == store.Denied {
		return nil, notRun(fmt.Sprintf("denied: %s. Do not try it another way.", approval.Reason))
	}
	needs, err := p.needs(ctx)
	if err != nil {
		return nil, notRun(err.Error())
	}
	unmet, err := p.unmet(needs, approval)
	if err != nil || len(unmet) == 0 {
		return needs, err
	}
	// The sender is asked first, and an owner then sees only what is an owner's to allow.
	if slices.ContainsFunc(unmet, func(need tool.Need) bool { return need.Personal }) {
		unmet = slices.DeleteFunc(unmet, func(need tool.Need) bool { return !need.Personal })
	}
	err = p.ask(unmet, nil)
	if errors.Is(err, turn.ErrStopped) {
		err = notRun(turn.ErrStopped.Error())
	}
	return nil, err
}

// needs returns what the call needs: what its tool says, or else what its class does.
func (p *gatedCall) needs(ctx context.Context) (needs []tool.Need, err error) {
	if p.tool.Needs != nil {
		needs, err = p.tool.Needs(ctx, p.turn, p.args)
	} else if need, asks := p.tool.Class.Need(fmt.Sprintf("use the tool %s with %s", p.tool.Name, p.args), tool.Grant(p.tool.Name)); asks {
		needs = append(needs, need)
	}
	return append(needs, p.demands...), err
}

const nobodyToAsk = "after outside text this change needs the user's own yes, and they have no chat in which to be asked. " +
	"Tell them to ask for it again after /new. Do not try it another way."

// unmet returns the needs that neither a rule, nor a grant, nor an answer about this call meets.
func (p *gatedCall) unmet(needs []tool.Need, approval store.Approval) (unmet []tool.Need, err error) {
	var allowed []tool.Need
	if approval.ID != "" {
		if allowed, err = p.DB.AllowedNeeds(p.key); err != nil {
			return nil, err
		}
	}
	for _, need := range needs {
		asked := p.asAsked(need)
		met, err := p.met(need, asked.Grant)
		if err != nil {
			return nil, err
		}
		if met || slices.Contains(allowed, asked) {
			continue
		}
		if need.Private && !asked.Personal && p.turn.Role != turn.Owner && !p.turn.InGroup() {
			return nil, notRun(nobodyToAsk)
		}
		unmet = append(unmet, asked)
	}
	return unmet, nil
}

// asAsked returns a need as it is put to a person. One that arises only from outside text asks
// whether the sender really wants what they are entitled to. In their direct chat that is
// nobody else's business, and so their answer must not widen what they may do.
func (p *gatedCall) asAsked(need tool.Need) tool.Need {
	t := p.turn
	need.Action, need.Address = p.Secrets.Redact(need.Action), p.Secrets.Redact(need.Address)
	need.Personal = need.AfterUntrusted && t.AnswersForItself() || need.Own && t.HasOwnChat() && !t.InGroup()
	need.Private, need.Own = false, false // These are not stored, and an answer is matched with what is.
	if need.Personal && need.Lasting {
		need.Grant = "own:" + need.Grant
	} else if need.Personal {
		need.Grant = ""
	}
	return need
}

func (p *gatedCall) met(need tool.Need, ownGrant string) (bool, error) {
	if need.AfterUntrusted && !p.turn.Outside.Seen() {
		return true, nil
	}
	for _, grant := range slices.Compact([]string{need.Grant, ownGrant, need.Within}) {
		if granted, err := p.granted(grant); granted || err != nil {
			return granted, err
		}
	}
	if need.Address == "" {
		return false, nil
	}
	return p.carriesNothing(need)
}

func (p *gatedCall) granted(grant string) (bool, error) {
	if grant == "" {
		return false, nil
	}
	return p.DB.Granted(p.turn.Agent(), p.turn.Claim.Conversation, grant)
}
