package gate

import (
	"fmt"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

// Ask is the step of a question that a tool can word only once it has begun. No grant meets
// it, and no answer is kept. It returns who allowed it. Any error must be returned, and one
// for a denial is fit for the model.
func (f *Frame) Ask(name StepName, action string) (approver string, err error) {
	answer, err := f.step(name, func(key store.CallKey) (llm.Message, error) {
		p := &gatedCall{Gate: f.gate, turn: f.turn, key: key, tool: f.tool}
		approval, err := p.lastApproval()
		switch {
		case err != nil:
			return llm.Message{}, err
		case approval.ID == "":
			return llm.Message{}, p.ask([]tool.Need{p.asAsked(tool.Need{Action: action})}, nil)
		case approval.Verdict == store.Denied:
			return llm.Message{Text: approval.Reason, Failed: true}, nil
		}
		who, err := p.DB.Approver(approval.ID)
		return llm.Message{Text: who}, err
	}, nil)
	if err == nil && answer.Failed {
		return "", fmt.Errorf("nothing was changed, since it was denied: %s. Do not try it another way", answer.Text)
	}
	return answer.Text, err
}
