package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Verdict is the answer to an approval.
type Verdict string

// The verdicts.
const (
	Pending       Verdict = ""
	Allowed       Verdict = "allowed"
	AllowedAlways Verdict = "always"
	Denied        Verdict = "denied"
)

// An Approval is a question to a person about one tool call.
type Approval struct {
	ID           string              `json:"id"`
	Run          turn.RunID          `json:"run_id"`
	Session      turn.SessionKey     `json:"session_id"`
	Conversation turn.ConversationID `json:"-"`
	Call         CallKey             `json:"-"`
	Tool         string              `json:"tool"`
	// User is whose message led to the call.
	User  string      `json:"user"`
	Needs []tool.Need `json:"needs"`
	// Outside names the outside text that may be behind the call, if any was read.
	Outside string `json:"outside,omitzero"`
	// Held is the result of a call that ran and was blocked midway, or nil.
	Held    *llm.Message `json:"-"`
	Verdict Verdict      `json:"verdict,omitzero"`
	Reason  string       `json:"reason,omitzero"`
	Expires time.Time    `json:"expiresAt"`
	// Damaged says that its record cannot be read. It has then expired, and allows nothing.
	Damaged bool `json:"-"`
}

// Actions says all that the approval would allow, on one line.
func (a *Approval) Actions() string {
	var actions []string
	for _, need := range a.Needs {
		actions = append(actions, need.Action)
	}
	return strings.Join(actions, "; ")
}

// ForOwners returns the question and the reason for its answer, as far as an owner may see them.
func (a *Approval) ForOwners() (question, reason string) {
	if a.Personal() {
		return "a personal question about " + a.Tool, ""
	}
	return a.Actions(), a.Reason
}

// Personal reports whether the question is its user's alone to see and to answer.
func (a *Approval) Personal() bool { return len(a.Needs) > 0 && a.Needs[0].Personal }

// ApprovalAsked announces a new approval.
var ApprovalAsked = Topic[string]{"approval"}

// ApprovalChanged carries an approval as it is asked, and again as it is answered.
var ApprovalChanged = Topic[Approval]{"approval changed"}

const selectApproval = `SELECT id, run, session, conversation, entry, position, tool, user_id, needs, held, verdict, reason, expires_at, outside FROM approvals `

func approvalColumns(a *Approval) []any {
	return []any{
		&a.ID, &a.Run, &a.Session, &a.Conversation, &a.Call.Entry, &a.Call.Position, &a.Tool, &a.User,
		orDamaged{&a.Needs, &a.Damaged}, orDamaged{&a.Held, &a.Damaged}, &a.Verdict, &a.Reason, asTime{&a.Expires}, &a.Outside,
	}
}

// DamagedApproval is the reason for which an approval with a damaged record is denied.
const DamagedApproval = "the record of the question is damaged"

// approvals returns the approvals that the end of a query picks.
func (r Reader) approvals(where string, args ...any) ([]Approval, error) {
	all, err := list(r, approvalColumns, selectApproval+where, args...)
	for i := range all {
		a := &all[i]
		if !a.Damaged {
			continue
		}
		a.Needs, a.Held, a.Expires = []tool.Need{{Action: "(" + DamagedApproval + ")"}}, nil, time.UnixMilli(0).UTC()
		if a.Verdict != Pending {
			a.Verdict, a.Reason = Denied, DamagedApproval
		}
	}
	return all, err
}

func (r Reader) firstApproval(where string, args ...any) (Approval, error) {
	found, err := r.approvals(where, args...)
	if len(found) == 0 {
		return Approval{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

// Approval returns an approval by its id, or [ErrNotFound].
func (r Reader) Approval(id string) (Approval, error) {
	return r.firstApproval(`WHERE id = ?`, id)
}

// ApprovalFor returns the newest approval about a call, or [ErrNotFound].
func (r Reader) ApprovalFor(key CallKey) (Approval, error) {
	return r.firstApproval(`WHERE entry = ? AND position = ? ORDER BY seq DESC LIMIT 1`, key.Entry, key.Position)
}

// Approver returns who allowed an approval of late, as the audit log has it, or "".
func (r Reader) Approver(id string) (string, error) {
	records, err := r.AuditLog("approval."+string(Allowed), 0, 100)
	if i := slices.IndexFunc(records, func(record AuditRecord) bool { return strings.HasPrefix(record.What, id+":") }); i >= 0 {
		return records[i].Who, nil
	}
	return "", err
}

// AllowedNeeds returns all that has been allowed for one call.
func (r Reader) AllowedNeeds(key CallKey) (needs []tool.Need, err error) {
	all, err := r.approvals(`WHERE entry = ? AND position = ?`, key.Entry, key.Position)
	for _, a := range all {
		if a.Verdict == Allowed || a.Verdict == AllowedAlways {
			needs = append(needs, a.Needs...)
		}
	}
	return needs, err
}

// OwnersApprovals is [Reader.PendingApprovals] without the personal ones.
func (r Reader) OwnersApprovals() ([]Approval, error) {
	pending, err := r.PendingApprovals()
	return slices.DeleteFunc(pending, func(a Approval) bool { return a.Personal() }), err
}

// PendingApprovals returns the unanswered approvals, first to expire first.
func (r Reader) PendingApprovals() ([]Approval, error) {
	pending, err := r.approvals(`WHERE verdict = '' ORDER BY seq`)
	slices.SortStableFunc(pending, func(a, b Approval) int { return a.Expires.Compare(b.Expires) })
	return pending, err
}

// AddApproval stores a question and makes its turn wait.
func (tx *Tx) AddApproval(a *Approval) error {
	if err := tx.Suspend(a.Run); err != nil {
		return err
	}
	ApprovalAsked.Announce(tx, a.ID)
	ApprovalChanged.Announce(tx, *a)
	err := tx.exec(`
		INSERT INTO approvals (id, run, session, conversation, entry, position, tool, user_id, needs, held, expires_at, outside)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		a.ID, a.Run, a.Session, a.Conversation, a.Call.Entry, a.Call.Position, a.Tool, a.User, asJSON{a.Needs}, asJSON{a.Held}, a.Expires.UnixMilli(), a.Outside)
	if err != nil {
		return err
	}
	return tx.auditApproval(a, "asked", a.User)
}

func (tx *Tx) auditApproval(a *Approval, event, who string) error {
	question, reason := a.ForOwners()
	return tx.Audit(AuditRecord{Kind: "approval." + event, Who: who, Session: a.Session, What: a.ID + ": " + question, Why: reason})
}

// Decide answers a pending approval. Its turn resumes once it has no other.
func (tx *Tx) Decide(a *Approval, verdict Verdict, who, reason string) error {
	a.Verdict, a.Reason = verdict, reason
	ApprovalChanged.Announce(tx, *a)
	if err := tx.exec(`UPDATE approvals SET verdict = ?, reason = ? WHERE id = ?`, verdict, reason, a.ID); err != nil {
		return err
	}
	if err := tx.auditApproval(a, string(verdict), who); err != nil {
		return err
	}
	others, err := one(tx.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM approvals WHERE verdict = '' AND run = ?)`, a.Run)
	if others || err != nil {
		return err
	}
	return tx.Resume(a.Run, a.Session)
}

// DenyPending ends the session's pending approvals that match.
func (tx *Tx) DenyPending(key turn.SessionKey, who, reason string, match func(Approval) bool) error {
	pending, err := tx.approvals(`WHERE verdict = '' AND session = ?`, key)
	for _, a := range pending {
		if err == nil && match(a) {
			err = tx.Decide(&a, Denied, who, reason)
		}
	}
	return err
}
