// Package approval asks people about tool calls and carries the answer back.
// A question is a row, so it outlives the process that asked it.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Desk holds the open questions.
type Desk struct {
	DB  *store.DB
	Log *slog.Logger
	// Owners returns the owners' direct chats.
	Owners  func(store.Reader) ([]chat.Address, error)
	Timeout time.Duration
	// Redact masks the secrets in a reason that comes through the API.
	Redact func(string) string
}

// Ask stores a question about a call of t, sends it, and suspends t. The caller
// fills in the call, the tool, the needs and any held result.
func (d *Desk) Ask(tx *store.Tx, t *turn.Turn, a store.Approval) error {
	a.ID, a.Expires = shortcode.New(), time.Now().Add(d.Timeout).Truncate(time.Millisecond)
	a.Run, a.Session, a.Conversation, a.User = t.Claim.Run, t.Session, t.Claim.Conversation, t.User()
	if err := tx.AddApproval(&a); err != nil {
		return err
	}
	if a.Personal() {
		return askRequester(tx, a, t.InOwnChat().Address)
	}
	event := turn.Event{Kind: turn.EventNotice, Text: "This needs the owner's approval. I have asked."}
	if t.Role == turn.Owner {
		event = turn.Event{Kind: turn.EventApproval, Tool: a.Tool, Text: Question(a), Approval: a.ID}
	}
	tx.AfterCommit(func() { t.Emit(event) })

	if t.Role == turn.Owner && t.Address.Chat != "" && !t.Group {
		return askRequester(tx, a, t.Address)
	}
	if t.Delivers() && t.Origin == turn.FromUser {
		if err := tx.QueueDelivery(a.Run, t.Address, chat.Reply{Text: "This needs the owner's approval. I have asked."}); err != nil {
			return err
		}
	}
	owners, err := d.Owners(tx.Reader)
	for _, owner := range owners {
		err = errors.Join(err, askOwner(tx, a, owner))
	}
	return err
}

// An Answerer is someone who looks at questions. An owner answers all but personal ones, and
// anyone else only their own personal ones.
type Answerer struct {
	User  string
	Owner bool
}

func answererOf(caller rpc.Caller) Answerer {
	return Answerer{caller.User(), caller.Role == turn.Owner}
}

func (by Answerer) answers(a store.Approval) bool {
	if a.Personal() {
		return a.User == by.User
	}
	return by.Owner
}

// pending returns the questions that wait for the answerer.
func (by Answerer) pending(db store.Reader) ([]store.Approval, error) {
	pending, err := db.PendingApprovals()
	return slices.DeleteFunc(pending, func(a store.Approval) bool { return !by.answers(a) }), err
}

// errOwnersOnly answers anyone else who tries to answer an owner's question.
const errOwnersOnly = turn.Notice("Only the owner can do that. No question waits for your own answer.")

// Answer gives a verdict. Without an id it answers the only pending approval of session, if
// there is exactly one.
func Answer(tx *store.Tx, id string, session turn.SessionKey, verdict store.Verdict, by Answerer, reason string) (store.Approval, error) {
	a, err := find(tx.Reader, strings.ToUpper(id), session, by)
	switch {
	case err != nil:
		return a, err
	case a.Verdict != store.Pending:
		return a, turn.Notice(fmt.Sprintf("The approval %s has been answered already (%s).", a.ID, a.Verdict))
	case time.Now().After(a.Expires):
		return a, turn.Notice(fmt.Sprintf("The approval %s has expired. Ask for the action again.", a.ID))
	case verdict == store.AllowedAlways && !keepable(a):
		return a, turn.Notice("This cannot be allowed for good, because what it does may differ next time. Allow it once instead.")
	}
	for _, need := range a.Needs {
		switch {
		case verdict == store.AllowedAlways:
			err = errors.Join(err, tx.Keep(a.Session.Agent(), store.Forever, need))
		case verdict == store.Allowed && need.Lasting && need.Grant != "":
			err = errors.Join(err, tx.Keep(a.Session.Agent(), a.Conversation, need))
		case verdict == store.Allowed && need.Once != "":
			err = errors.Join(err, tx.Keep(a.Session.Agent(), a.Conversation, tool.Need{Grant: need.Once, Action: need.Action}))
		}
	}
	if verdict == store.Denied && a.Personal() {
		reason = cmp.Or(reason, "the user said no")
	} else if verdict == store.Denied {
		reason = cmp.Or(reason, "the owner said no")
	}
	err = errors.Join(err, tx.Decide(&a, verdict, by.User, reason), showAnswers(tx, by.User))
	return a, err
}

func find(db store.Reader, id string, session turn.SessionKey, by Answerer) (store.Approval, error) {
	if id == "" {
		return onlyPending(db, session, by)
	}
	a, err := db.Approval(id)
	switch {
	case err == nil && by.answers(a):
		return a, nil
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return store.Approval{}, err
	case !by.Owner:
		return store.Approval{}, errOwnersOnly
	}
	return store.Approval{}, turn.Notice(fmt.Sprintf("There is no approval %q. /approvals lists those that wait.", id))
}

func onlyPending(db store.Reader, session turn.SessionKey, by Answerer) (store.Approval, error) {
	pending, err := by.pending(db)
	if err == nil && len(pending) == 0 && !by.Owner {
		err = errOwnersOnly
	} else if err == nil && len(pending) == 0 {
		err = turn.Notice("Nothing waits for an answer.")
	}
	pending = slices.DeleteFunc(pending, func(a store.Approval) bool { return a.Session != session })
	if len(pending) == 1 {
		return pending[0], err
	}
	return store.Approval{}, cmp.Or[error](err, turn.Notice("Name the approval by its id. /approvals lists those that wait."))
}

// Expire denies approvals as their time runs out, until ctx ends.
func (d *Desk) Expire(ctx context.Context) {
	clock := lanes.New(1, func(struct{}) time.Duration {
		next, err := d.expireDue()
		if err != nil {
			d.Log.Error("cannot expire approvals", "error", err)
			return time.Minute
		}
		return next
	})
	defer d.DB.Subscribe(store.Rescan.On(clock.Wake), store.ApprovalAsked.On(func(string) { clock.Wake(struct{}{}) })).Cancel()
	clock.Wake(struct{}{})
	<-ctx.Done()
	clock.Close(func() {})
}

func (d *Desk) expireDue() (next time.Duration, err error) {
	pending, err := d.DB.PendingApprovals()
	if len(pending) == 0 {
		return lanes.Idle, err
	}
	if wait := time.Until(pending[0].Expires); wait > 0 {
		return min(wait, time.Minute), nil // timers stand still while a laptop sleeps
	}
	return lanes.Now, d.DB.Update(func(tx *store.Tx) error {
		a, err := tx.Approval(pending[0].ID)
		if err != nil || a.Verdict != store.Pending {
			return err
		}
		if a.Damaged {
			return tx.Decide(&a, store.Denied, "chela", store.DamagedApproval)
		}
		reason := "the owner did not answer in time"
		if a.Personal() {
			reason = "the user did not answer in time"
		}
		return errors.Join(tx.Decide(&a, store.Denied, "chela", reason), showAnswers(tx, ""))
	})
}
