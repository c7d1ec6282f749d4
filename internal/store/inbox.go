package store

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// Seen reports whether a run was accepted before.
func (r Reader) Seen(run turn.RunID) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM inbox WHERE run = ?)`, run)
}

// Enqueue puts a request in the inbox, bound to the conversation that its session
// was in when it was published. The caller has checked that it was not [Reader.Seen].
func (tx *Tx) Enqueue(req *turn.Request) error {
	conversation, err := tx.conversationAt(req.Session, req.User(), req.Published)
	if err != nil {
		return err
	}
	if err := Enqueuing.run(tx, req); err != nil {
		return err
	}
	WorkReady.Announce(tx, req.Session)
	return tx.exec(`INSERT INTO inbox (run, session, conversation, request, status, created_at) VALUES (?, ?, ?, ?, ?, ?)`,
		req.Run(), req.Session, conversation, asJSON{req}, turn.Queued, tx.now)
}

// Answer records a request that needs no turn, such as a command, with its reply.
// The caller has checked that it was not [Reader.Seen].
func (tx *Tx) Answer(req *turn.Request, status turn.Status, reply string) error {
	err := tx.exec(`INSERT INTO inbox (run, session, status, created_at) VALUES (?, ?, ?, ?)`, req.Run(), req.Session, status, tx.now)
	if err != nil {
		return err
	}
	return tx.Finish(req, status, turn.Outcome{Text: reply})
}

// EndedRuns returns the results of those runs that have one.
func (r Reader) EndedRuns(runs []turn.RunID) ([]turn.Result, error) {
	return list(r, resultColumns, `
		SELECT run, session, status, reply, usage FROM inbox WHERE finished_at IS NOT NULL AND run IN (SELECT value FROM json_each(?))`, asJSON{runs})
}

func resultColumns(r *turn.Result) []any {
	return []any{&r.Run, &r.Session, &r.Status, &r.Text, asJSON{&r.Usage}}
}

// Finish ends a run and queues its reply. The request itself is dropped: history
// has what the model saw of it. Of a person's that has failed, what history lacks stays,
// so that it can be run again.
func (tx *Tx) Finish(req *turn.Request, status turn.Status, out turn.Outcome) error {
	run := req.Run()
	var preview chat.MessageID
	var kept any = ""
	if status == turn.Failed && req.Origin == turn.FromUser && req.Work == nil && len(out.History) > 0 {
		rest := *req
		rest.Content = turn.Content{Foreign: req.Foreign, From: req.From, Voiced: req.Voiced, Instructions: req.Instructions}
		kept = asJSON{&rest}
	}
	conversation, err := one(tx.Reader, func(id *turn.ConversationID) []any { return []any{id, &preview} }, `
		UPDATE inbox SET status = ?, reply = ?, usage = ?, request = ?, finished_at = ? WHERE run = ? RETURNING conversation, preview`,
		status, out.Text, asJSON{out.Usage}, kept, tx.now, run)
	if err != nil {
		return err
	}
	if _, err := tx.Append(conversation, run, out.History...); err != nil {
		return err
	}
	result := turn.Result{Run: run, Session: req.Session, Status: status, Text: out.Text, Usage: out.Usage}
	RunEnding.Announce(tx, Ending{req, conversation, result, nil})
	RunEnded.Announce(tx, result)
	if err := tx.finishFollowers(turn.Result{Run: run, Session: req.Session, Status: status, Text: out.Text}); err != nil {
		return err
	}
	if req.Delivers() {
		reply := chat.Reply{Text: turn.Spoken(out.Text), Replaces: preview, Answers: req.Handle}
		if _, reply.Quotes = turn.CutQuoteTag(out.Text); conversation != 0 && req.Work == nil && status == turn.Done && reply.Text != "" {
			reply.Name = string(run)
		}
		if err := tx.QueueReply(run, req.Address, reply, out.Files); err != nil {
			return err
		}
	}
	return Finishing.run(tx, Ending{req, conversation, result, out.Files})
}

// Result returns where a run stands.
func (r Reader) Result(run turn.RunID) (turn.Result, error) {
	return one(r, resultColumns, `SELECT run, session, status, reply, usage FROM inbox WHERE run = ?`, run)
}

// RunTimes returns when a run was accepted and when it ended, which may be zero.
func (r Reader) RunTimes(run turn.RunID) (acceptedMs, endedMs int64, err error) {
	times, err := one(r, func(t *[2]int64) []any { return []any{&t[0], &t[1]} }, `SELECT created_at, coalesce(finished_at, 0) FROM inbox WHERE run = ?`, run)
	return times[0], times[1], err
}

// BusySessions lists the sessions with open requests, longest waiting first.
func (r Reader) BusySessions() ([]turn.SessionKey, error) {
	return list(r, scalar[turn.SessionKey], `SELECT session FROM inbox WHERE finished_at IS NULL GROUP BY session ORDER BY min(id)`)
}

// CountOpen returns the number of accepted requests that have no result yet.
func (r Reader) CountOpen() (int, error) {
	return one(r, scalar[int], `SELECT count(*) FROM inbox WHERE finished_at IS NULL`)
}
