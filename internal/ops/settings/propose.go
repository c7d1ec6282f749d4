package settings

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/secrets"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// maxTries is how often a secret that its server refuses is asked for.
const maxTries = 3

// propose takes a change from its plan to its outcome. Each stage is a step, so a turn that
// resumes after a question or a kill goes on with the very plan that was shown.
func (d *desk) propose(ctx context.Context, t *turn.Turn, makePlan func() (*plan, error)) (string, error) {
	frame := gate.FrameOf(ctx)
	stored, err := frame.Once("plan", func() (llm.Message, error) {
		p, err := makePlan()
		if err != nil {
			return llm.Message{}, err
		}
		data, err := codec.Marshal(p)
		return llm.Message{Text: string(data)}, err
	}, nil)
	if err != nil {
		return "", err
	}
	var p plan
	if err := codec.Unmarshal([]byte(stored.Text), &p); err != nil {
		return "", err
	}
	approver, err := frame.Ask("approval", p.question())
	if err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		a := &attempt{desk: d, turn: t, plan: &p, approver: approver, number: n, key: fmt.Sprint(frame.Key, " ", n)}
		result, err := frame.Once(gate.StepName(fmt.Sprint("attempt ", n)), func() (llm.Message, error) { return a.run(ctx) }, a.commit)
		switch {
		case err != nil:
			return "", err
		case result.Failed:
			return "", errors.New(result.Text)
		case result.Text != "":
			return "The user has approved, and has been shown this, so do not repeat it:\n" + result.Text, nil
		}
	}
}

// An attempt is one try at making an approved change.
type attempt struct {
	*desk
	turn     *turn.Turn
	plan     *plan
	approver string
	number   int
	// key names its question for a secret.
	key string

	// made is the change for undo, and nil if nothing has changed.
	made []undo.Change
	// told is what the user is told, in plain lines.
	told []string
	// inTx is a change that is made with its record.
	inTx func(*store.Tx) error
}

// A refusedSecret is a failure that another secret may mend.
type refusedSecret struct{ error }

// run returns no text if there is to be another attempt.
func (a *attempt) run(ctx context.Context) (llm.Message, error) {
	var err error
	switch p := a.plan; {
	case p.Person != nil:
		err = a.letIn()
	case len(p.Skills) > 0:
		err = a.installSkills(ctx)
	default:
		err = a.changeConfig(ctx)
	}
	_, refused := errors.AsType[refusedSecret](err)
	switch {
	case errors.Is(err, turn.ErrWaiting), err != nil && errors.Is(context.Cause(ctx), turn.ErrShutdown):
		return llm.Message{}, err
	case err == nil && a.Config().Undo.Enabled:
		a.told = append(a.told, "/undo takes it back.")
	case refused && a.number < maxTries:
		a.told = []string{"That did not work: " + a.quote(err.Error())}
		return llm.Message{}, nil
	case errors.Is(err, secrets.ErrCancelled), errors.Is(err, turn.ErrStopped):
		return llm.Message{Text: "nothing was changed: " + err.Error(), Failed: true}, nil
	case err != nil:
		lead := "Nothing was changed: "
		if len(a.made) > 0 {
			lead = "The change stands, and /undo takes it back, but: "
		}
		a.told = []string{lead + a.quote(err.Error())}
		return llm.Message{Text: a.told[0] + "\nThe user has been told.", Failed: true}, nil
	}
	return llm.Message{Text: strings.Join(a.told, "\n")}, nil
}

// quote makes a text that is not Chela's own fit for a chat.
func (a *attempt) quote(text string) string {
	return markdown.Literal(textfile.Excerpt(a.env.Secrets.Redact(text), 600))
}

// commit records the outcome, and tells it in Chela's own words, whatever the model goes on to say.
func (a *attempt) commit(tx *store.Tx) (err error) {
	t, text := a.turn, strings.Join(a.told, "\n")
	if a.inTx != nil {
		err = a.inTx(tx)
	}
	for _, change := range a.made {
		err = errors.Join(err, a.Undo.Record(tx, &t.Request, t.Claim.Conversation, change))
	}
	if len(a.made) > 0 {
		what := a.env.Secrets.Redact(a.plan.Action + ": " + strings.Join(a.plan.Shown, "; "))
		// The record has no session, so that it outlasts the conversation.
		err = errors.Join(err, tx.Audit(store.AuditRecord{Kind: "settings.changed", Who: a.approver, What: what, Why: "asked for by " + t.User()}))
	}
	switch {
	case text == "":
	case t.Delivers():
		err = errors.Join(err, tx.QueueDelivery(t.Claim.Run, t.Address, chat.Reply{Text: text}))
	default:
		tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: text}) })
	}
	return errors.Join(err, a.Keys.Settle(tx, a.key, len(a.made) > 0))
}
