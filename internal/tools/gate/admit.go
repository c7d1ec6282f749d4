package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A refusal keeps a call from running. Its text is the call's result; its cause, if
// that says more, is for the audit log alone.
type refusal struct{ text, cause string }

func (r refusal) Error() string { return r.text }

func (r refusal) why() string { return cmp.Or(r.cause, r.text) }

func notRun(why string) refusal { return refusal{"Not run: " + why, why} }

// admit decides whether the call runs, and commits that it does.
func (p *gatedCall) admit(ctx context.Context, approval store.Approval) error {
	if started, err := p.DB.CallStarted(p.key); err != nil {
		return err
	} else if started {
		return refusal{llm.InterruptedResult, "it had started before a restart, and is not repeated"}
	}
	if cause := context.Cause(ctx); errors.Is(cause, turn.ErrShutdown) {
		return cause
	} else if cause != nil {
		return notRun(cause.Error())
	}
	if err := p.identify(ctx); err != nil {
		return err
	}
	needs, err := p.meetNeeds(ctx, approval)
	if err != nil {
		return err
	}
	p.admittedOn = needs
	why := fmt.Sprintf("the role %s may use it", p.turn.Role)
	if approval.ID != "" {
		why = "approved as " + approval.ID
	}
	return p.DB.Advance(p.turn.Claim, func(tx *store.Tx) error {
		err := errors.Join(p.audit(tx, "tool.call", why), p.noteVisits(tx, needs))
		if err == nil && !p.tool.Repeatable() {
			err = tx.StartCall(p.key)
		}
		return err
	})
}

// identify finds the tool and its arguments, if policy lets the turn have them.
func (p *gatedCall) identify(ctx context.Context) error {
	p.tool = p.find(p.turn, p.call.Name)
	if p.tool != nil {
		if removal := p.filter(p.turn, p.tool.Name); removal != nil {
			return p.unavailable(removal)
		}
	} else if IsRelay(p.call.Name) {
		return relayMisused(p.call)
	} else if err := p.expandShortcut(); err != nil {
		return err
	}
	if err := p.parseArgs(); err != nil {
		return err
	}
	return p.review(ctx)
}

const maskRefusal = "the text contains " + secret.Mask + ", which stands for a value that you cannot see and no tool can fill in; " +
	"use edit on the text around it, or ask the user to put the key there themselves"

// parseArgs gives the tool the keys for which the stored call has handles.
func (p *gatedCall) parseArgs() (err error) {
	call := p.call
	if !p.tool.Stores && !p.tool.Resumable {
		if !p.tool.ReadOnly && !p.tool.ChecksMask && strings.Contains(call.Args, secret.Mask) {
			return notRun(maskRefusal)
		}
		call.Args, err = p.Secrets.Reveal(p.turn.User(), call.Args)
		if err != nil {
			return notRun(err.Error())
		}
	}
	p.args, p.omitted, err = parse(p.tool, call)
	return err
}

// minInsideBytes keeps a name as short as "ls" from being found inside any other.
const minInsideBytes = 3

// unavailable refuses a tool that does not exist in the same words as one that policy has
// removed, and points to one that the turn has.
func (p *gatedCall) unavailable(cause error) refusal {
	var names []string
	for _, spec := range p.Specs(p.turn) {
		names = append(append(names, spec.Name), spec.Reaches...)
	}
	// A name with another inside it, such as "set_reminder", is nearer to that than spelling tells.
	var inside string
	for _, name := range names {
		if len(name) > max(len(inside), minInsideBytes) && strings.Contains(tool.Canonical(p.call.Name), name) {
			inside = name
		}
	}
	asked := cmp.Or(inside, p.call.Name)
	text := fmt.Sprintf("The tool %q is not available here; %s", p.call.Name, suggest.Choice(asked, names))
	if meant := p.described(p.turn, suggest.Nearest(asked, names)); meant != nil {
		text += "\n" + meant.RightCall()
	}
	return refusal{text, cause.Error()}
}

// review comes before approval and audit, so that those see the call as it runs.
func (p *gatedCall) review(ctx context.Context) error {
	for _, review := range p.Reviews {
		verdict, err := review(ctx, p.turn, tool.ReviewedCall{Tool: p.tool.Name, Args: p.args, Key: p.key})
		if errors.Is(context.Cause(ctx), turn.ErrShutdown) {
			return turn.ErrShutdown
		} else if err != nil {
			return notRun(err.Error())
		}
		if verdict.Approval != "" {
			p.demands = append(p.demands, tool.Need{Action: verdict.Approval})
		}
		if verdict.Args != nil {
			p.call.Args = string(verdict.Args)
			if err := p.parseArgs(); err != nil {
				return err
			}
		}
	}
	return nil
}
