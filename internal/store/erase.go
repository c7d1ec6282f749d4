package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// ErrBusy refuses to erase a conversation in which a turn is open.
var ErrBusy = errors.New("a turn is open")

// An Erasure is what is deleted on a person's order: conversations of one session, and the
// sessions of the subagents and workflows that they started.
type Erasure struct {
	Session turn.SessionKey
	// Conversations has those of the session first.
	Conversations []Conversation
	// Sessions are those that go whole.
	Sessions []turn.SessionKey
	// Runs are the turns of all the conversations.
	Runs []turn.RunID

	subagents, workflows []string
	// spans has when the chosen conversations were in use, unless the session goes whole.
	spans [][2]time.Time
}

// ConversationErased tells whoever holds something of a conversation in memory to let go of it.
var ConversationErased = Topic[turn.ConversationID]{"conversation erased"}

// ConversationIDs returns the ids of all the conversations that go.
func (e *Erasure) ConversationIDs() (ids []turn.ConversationID) {
	for _, c := range e.Conversations {
		ids = append(ids, c.ID)
	}
	return ids
}

// PlanErasure finds what goes with a session, or with only one of its conversations unless
// that is zero. It fails with [ErrBusy] if any run but own is open in that.
func (tx *Tx) PlanErasure(key turn.SessionKey, only turn.ConversationID, own turn.RunID) (*Erasure, error) {
	e := &Erasure{Session: key}
	workflows, err := tx.WorkflowRuns()
	if err != nil {
		return nil, err
	}
	if err := tx.gather(e, key, only, workflows); err != nil {
		return nil, err
	}
	busy, err := one(tx.Reader, scalar[bool], `
		SELECT EXISTS (SELECT 1 FROM inbox WHERE finished_at IS NULL AND run <> ? AND run IN (SELECT value FROM json_each(?)))`, own, asJSON{e.Runs})
	if busy {
		return nil, ErrBusy
	}
	return e, err
}

func (tx *Tx) gather(e *Erasure, key turn.SessionKey, only turn.ConversationID, workflows []WorkflowRun) error {
	if only == 0 {
		e.Sessions = append(e.Sessions, key)
	}
	runs, err := tx.gatherConversations(e, key, only)
	if err != nil {
		return err
	}
	var below []turn.SessionKey
	subagents, err := tx.subagents(`WHERE home = ?`, key)
	for _, s := range subagents {
		if only != 0 && !runs[s.Root] && !runs[s.ParentRun] {
			continue
		}
		e.subagents, e.Runs = append(e.subagents, s.ID), append(e.Runs, s.Run)
		// One that was sent to an existing session has no session of its own.
		if own := turn.NewSessionKey(cmp.Or(s.Session, key).Agent(), turn.SubagentSession, s.ID); s.Session == own || s.Damaged {
			below = append(below, own)
		}
	}
	for _, w := range workflows {
		started := w.Home == key && w.Session == turn.NewSessionKey(w.Session.Agent(), turn.WorkflowSession, string(w.Run)) && (only == 0 || e.during(w.Started))
		if started {
			below = append(below, w.Session)
		}
		if started || runs[w.Run] {
			e.workflows = append(e.workflows, w.ID)
		}
	}
	for _, session := range below {
		if err == nil && !slices.Contains(e.Sessions, session) {
			err = tx.gather(e, session, 0, workflows)
		}
	}
	return err
}

// gatherConversations adds the chosen conversations of a session, and returns their runs.
func (tx *Tx) gatherConversations(e *Erasure, key turn.SessionKey, only turn.ConversationID) (map[turn.RunID]bool, error) {
	all, err := tx.Conversations(key)
	if err != nil {
		return nil, err
	}
	runs := map[turn.RunID]bool{}
	for i, c := range all {
		if only != 0 && c.ID != only {
			continue
		}
		e.Conversations = append(e.Conversations, c)
		found, err := list(tx.Reader, scalar[turn.RunID], `SELECT DISTINCT run FROM entries WHERE conversation = ? AND run <> ''`, c.ID)
		if err != nil {
			return nil, err
		}
		for _, run := range found {
			runs[run] = true
		}
		if only == 0 {
			continue
		}
		// Its last turn may have gone on after the next conversation began.
		end, err := one(tx.Reader, func(t *time.Time) []any { return []any{asTime{t}} }, `SELECT max(created_at) FROM entries WHERE conversation = ?`, c.ID)
		if err != nil {
			return nil, err
		}
		next := time.UnixMilli(tx.now)
		if i+1 < len(all) {
			next = all[i+1].Created.Add(-time.Millisecond)
		}
		e.spans = [][2]time.Time{{c.Created, end}, {c.Created, next}}
	}
	accepted, err := list(tx.Reader, scalar[turn.RunID], `SELECT run FROM inbox WHERE session = ? AND ? IN (0, conversation)`, key, only)
	for _, run := range accepted {
		runs[run] = true
	}
	e.Runs = slices.AppendSeq(e.Runs, maps.Keys(runs))
	return runs, err
}

func (e *Erasure) during(t time.Time) bool {
	return slices.ContainsFunc(e.spans, func(span [2]time.Time) bool { return !t.Before(span[0]) && !t.After(span[1]) })
}

// Erase removes every copy of the conversations' text from the database's rows, and records
// who ordered it. It returns the UUIDs of the sessions' conversations that went earlier.
func (tx *Tx) Erase(e *Erasure, who string) (earlier []string, err error) {
	if err := errors.Join(tx.eraseRuns(e), tx.eraseJournals(e)); err != nil {
		return nil, err
	}
	erased, earlier, err := tx.eraseAudit(e)
	if err != nil {
		return nil, err
	}
	for _, c := range e.Conversations {
		record := chainRecord{AuditRecord: AuditRecord{Kind: deletedKind, Who: who, Session: c.Session, What: deletedPrefix + c.UUID}, Erases: erased}
		erased = nil
		if err := tx.keepSession(e, c); err != nil {
			return nil, err
		}
		ConversationErased.Announce(tx, c.ID)
		if err := errors.Join(tx.exec(`DELETE FROM background_jobs WHERE conversation = ?`, c.ID), tx.DeleteConversation(c), tx.chain(record, "")); err != nil {
			return nil, err
		}
	}
	return earlier, tx.eraseGroupLists(e)
}

// The record of a deleted conversation has this kind, and its UUID after this prefix.
const deletedKind, deletedPrefix = "session.deleted", "conversation "

// AuditRetired records that a conversation was cleared out, for a reason.
func (tx *Tx) AuditRetired(c Conversation, why string) error {
	return tx.chain(chainRecord{AuditRecord: AuditRecord{Kind: deletedKind, Who: "chela", Session: c.Session, What: deletedPrefix + c.UUID, Why: why}}, "")
}

// keepSession opens a new conversation in place of the only one of a session that stays, which
// would otherwise lose its label and its settings.
func (tx *Tx) keepSession(e *Erasure, c Conversation) error {
	if slices.Contains(e.Sessions, c.Session) {
		return nil
	}
	current, err := tx.CurrentConversation(c.Session)
	if err == nil && current.ID == c.ID {
		err = tx.Reset(c.Session)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err = tx.OpenConversation(c.Session, "")
	return err
}

// eraseJournals removes the rows of the commands that undo still watches, which quote the message
// behind them. Those commands end only after the commit, too late for the database's compaction.
func (tx *Tx) eraseJournals(e *Erasure) error {
	type actor struct {
		Turn UndoTurn `json:"turn"`
	}
	journals, err := UndoJournals[actor](tx.Reader)
	gone := e.ConversationIDs()
	for _, j := range journals {
		if err == nil && slices.Contains(gone, j.Actor.Turn.Conversation) {
			_, err = tx.EndUndoJournal(j.ID)
		}
	}
	return err
}

// eraseRuns empties what the turns have left outside history. What makes a redelivery known stays.
func (tx *Tx) eraseRuns(e *Erasure) error {
	runs, err := tx.withTellingJobs(e.Runs)
	if err != nil {
		return err
	}
	const among = ` IN (SELECT value FROM json_each(?))`
	// The run of what a tool has sent to another chat begins with that of its turn, and what it
	// has sent to the turn's own chat has none.
	const sent = `(substr(run, 1, 24)` + among + ` OR run = '' AND failed_at IS NOT NULL AND EXISTS (
		SELECT 1 FROM inbox i WHERE outbox.created_at BETWEEN i.started_at AND i.finished_at AND i.run` + among + `))`
	ids, notice := asJSON{runs}, asJSON{chat.Reply{Text: "(This reply was deleted with its conversation before it could be sent.)"}}
	return errors.Join(
		tx.exec(`DELETE FROM outbox WHERE failed_at IS NOT NULL AND `+sent, ids, ids),
		tx.exec(`DELETE FROM outbox_chunks WHERE delivery IN (SELECT id FROM outbox WHERE `+sent+`)`, ids, ids),
		// A reply that waits keeps its row, since it may be on its way and is then confirmed by its id.
		tx.exec(`UPDATE outbox SET reply = ?, unsent = '[]', later_chunks = 0, cut = 1, file = NULL WHERE `+sent, notice, ids, ids),
		tx.exec(`UPDATE inbox SET reply = '', delay = '{}' WHERE run`+among, ids),
		// The answer to a command may quote any conversation of its session.
		tx.exec(`
			UPDATE inbox SET reply = '' WHERE session = ? AND reply <> '' AND run NOT IN (
				SELECT e.run FROM conversations c JOIN entries e ON e.conversation = c.id WHERE c.session = ?)`, e.Session, e.Session),
		tx.exec(`UPDATE job_runs SET name = '', summary = '', unsent = '' WHERE run`+among, ids),
		tx.exec(`DELETE FROM subagents WHERE id`+among, asJSON{e.subagents}),
		tx.exec(`DELETE FROM workflow_runs WHERE id`+among, asJSON{e.workflows}),
	)
}

// withTellingJobs adds the runs of the jobs whose text was told in one of the runs.
func (r Reader) withTellingJobs(runs []turn.RunID) ([]turn.RunID, error) {
	fired, err := list(r, scalar[turn.RunID], `SELECT run FROM job_runs WHERE finished_at IS NOT NULL`)
	sorted := slices.Sorted(slices.Values(runs))
	for _, run := range fired {
		if _, told := slices.BinarySearch(sorted, (&turn.Request{Source: "note:" + string(run)}).Run()); told {
			runs = append(slices.Clip(runs), run)
		}
	}
	return runs, err
}

// eraseAudit erases the text of the conversations' records, and returns their numbers. One that
// had been tampered with is not among them, so that a check still finds it.
func (tx *Tx) eraseAudit(e *Erasure) (erased []int64, earlier []string, err error) {
	var writeErr error
	err = tx.eachAuditRow(func(row auditRow, c chainRecord, previous string) bool {
		whole := slices.Contains(e.Sessions, c.Session)
		// A record of v0.1 does not name its conversation.
		chosen := c.Session == e.Session && len(e.spans) > 0 && (row.conversation == e.Conversations[0].ID || row.conversation == 0 && e.during(c.Time))
		switch {
		case !whole && !chosen, c.Erased, c.Digest != "" && row.detail == "":
			return true
		case c.Kind == deletedKind:
			if whole {
				earlier = append(earlier, strings.TrimPrefix(c.What, deletedPrefix))
			}
			return true
		case row.intact(c, previous):
			erased = append(erased, row.seq)
		}
		if c.Digest == "" {
			row.record = erasedForm(c)
		}
		writeErr = tx.exec(`UPDATE audit SET record = ?, detail = '' WHERE seq = ?`, row.record, row.seq)
		return writeErr == nil
	})
	return erased, earlier, errors.Join(err, writeErr)
}

// DeleteFilesNamed removes the files of a name from every space.
func (tx *Tx) DeleteFilesNamed(names []string) error {
	return tx.exec(`DELETE FROM files WHERE name IN (SELECT value FROM json_each(?))`, asJSON{names})
}
