package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// ErrFenced is returned to a turn that no longer holds its claim.
var ErrFenced = errors.New("the turn has ended or was taken over")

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
	if req.Origin == turn.FromUser && req.Work == nil && !req.OwnTurn {
		// Whoever could have answered, or asked for the call, has moved on.
		err := tx.denyPending(req.Session, req.User(), "a new message came instead of an answer", func(a Approval) bool {
			return req.Role == turn.Owner || a.User == req.User()
		})
		if err != nil {
			return err
		}
	}
	WorkReady.announce(tx, req.Session)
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

// Work is a claimed request.
type Work struct {
	Request turn.Request
	Claim   turn.Claim
	Status  turn.Status
	// Stalls counts the claims that ended without the journal having moved.
	Stalls int
	// Stop says that the user has asked for the turn to end.
	Stop bool
	// Untrusted says that the conversation has read text from outside.
	Untrusted bool
	// Claimed is set by [Tx.Claim], except among nodes, which have yet to fetch their files.
	Claimed time.Time
	// holder is the living node that has claimed it, if any has.
	holder string
}

func workColumns(w *Work) []any {
	return []any{asJSON{&w.Request}, &w.Claim.Run, &w.Claim.Conversation, &w.Claim.Fence, &w.Status, &w.Stalls, &w.Stop, &w.Untrusted, &w.holder}
}

const selectOpenWork = `SELECT request, run, conversation, fence, status, stalls, stop, c.untrusted,
		coalesce((SELECT id FROM nodes WHERE id = inbox.node), '')
	FROM inbox JOIN conversations c ON c.id = conversation
	WHERE inbox.session = ? AND finished_at IS NULL AND leader = '' ORDER BY inbox.id`

// OpenWork returns all of the session's open requests, oldest first.
func (r Reader) OpenWork(key turn.SessionKey) ([]Work, error) {
	return list(r, workColumns, selectOpenWork, key)
}

// NextWork is [Reader.OpenWork] for no more requests than one turn may take.
func (r Reader) NextWork(key turn.SessionKey) ([]Work, error) {
	return list(r, workColumns, selectOpenWork+` LIMIT 128`, key)
}

// NoteStalls records w.Stalls.
func (tx *Tx) NoteStalls(w *Work) error {
	return tx.exec(`UPDATE inbox SET stalls = ? WHERE run = ?`, w.Stalls, w.Claim.Run)
}

// Claim marks w as running and fences off every earlier claim on it.
func (tx *Tx) Claim(w *Work) error {
	w.Status = turn.Running
	w.Claim.Fence++
	if tx.w.self() == "" {
		w.Claimed = time.Now()
	}
	return tx.exec(`UPDATE inbox SET status = ?, fence = ?, stalls = ?, node = ?, started_at = coalesce(started_at, ?) WHERE run = ?`,
		w.Status, w.Claim.Fence, w.Stalls, tx.w.self(), tx.now, w.Claim.Run)
}

// HeldElsewhere reports whether another node is running w.
func (db *DB) HeldElsewhere(w *Work) bool { return w.holder != "" && w.holder != db.self() }

// LetGo leaves an unfinished turn to whichever node gets to it.
func (tx *Tx) LetGo(w *Work) error {
	if tx.w.self() == "" {
		return nil
	}
	WorkReady.announce(tx, w.Request.Session)
	return tx.exec(`UPDATE inbox SET node = '' WHERE run = ?`, w.Claim.Run)
}

// StoppingRuns lists the open runs that have been asked to end.
func (r Reader) StoppingRuns() ([]turn.RunID, error) {
	return list(r, scalar[turn.RunID], `SELECT run FROM inbox WHERE finished_at IS NULL AND stop = 1`)
}

// EndedRuns returns the results of those runs that have one.
func (r Reader) EndedRuns(runs []turn.RunID) ([]turn.Result, error) {
	return list(r, resultColumns, `
		SELECT run, session, status, reply, usage FROM inbox WHERE finished_at IS NOT NULL AND run IN (SELECT value FROM json_each(?))`, asJSON{runs})
}

func resultColumns(r *turn.Result) []any {
	return []any{&r.Run, &r.Session, &r.Status, &r.Text, asJSON{&r.Usage}}
}

// Advance is [DB.Update] for a running turn. It fails with [ErrFenced] unless the
// claim still holds, and notes that the journal has moved. It waits out a full disk or a
// locked file, since what the turn has to store would else be paid for or done again.
func (db *DB) Advance(claim turn.Claim, f func(*Tx) error) error {
	return db.retry(db.Update, under(claim, f))
}

// AdvanceUnsynced is to [DB.Advance] what [DB.UpdateUnsynced] is to [DB.Update].
func (db *DB) AdvanceUnsynced(claim turn.Claim, f func(*Tx) error) error {
	return db.retry(db.UpdateUnsynced, under(claim, f))
}

func under(claim turn.Claim, f func(*Tx) error) func(*Tx) error {
	return func(tx *Tx) error {
		held, err := tx.change(`UPDATE inbox SET stalls = 0 WHERE run = ? AND fence = ? AND node = ? AND finished_at IS NULL`, claim.Run, claim.Fence, tx.w.self())
		if err != nil {
			return err
		}
		if held == 0 {
			return ErrFenced
		}
		return f(tx)
	}
}

// Suspend makes a running turn wait for [Tx.Resume]. It fails with
// [turn.ErrStopped] for one that has been told to stop.
func (tx *Tx) Suspend(run turn.RunID) error {
	suspended, err := tx.change(`UPDATE inbox SET status = ? WHERE run = ? AND stop = 0`, turn.Waiting, run)
	if err == nil && suspended == 0 {
		return turn.ErrStopped
	}
	return err
}

// Resume lets a waiting turn run again.
func (tx *Tx) Resume(run turn.RunID, key turn.SessionKey) error {
	WorkReady.announce(tx, key)
	return tx.exec(`UPDATE inbox SET status = ? WHERE run = ? AND status = ?`, turn.Running, run, turn.Waiting)
}

// Finish ends a run and queues its reply. The request itself is dropped: history
// has what the model saw of it.
func (tx *Tx) Finish(req *turn.Request, status turn.Status, out turn.Outcome) error {
	run := req.Run()
	var preview chat.MessageID
	conversation, err := one(tx.Reader, func(id *turn.ConversationID) []any { return []any{id, &preview} }, `
		UPDATE inbox SET status = ?, reply = ?, usage = ?, request = '', finished_at = ? WHERE run = ? RETURNING conversation, preview`,
		status, out.Text, asJSON{out.Usage}, tx.now, run)
	if err != nil {
		return err
	}
	if _, err := tx.Append(conversation, run, out.History...); err != nil {
		return err
	}
	result := turn.Result{Run: run, Session: req.Session, Status: status, Text: out.Text, Usage: out.Usage}
	RunEnding.announce(tx, Ending{req, conversation, result, nil})
	RunEnded.announce(tx, result)
	if err := tx.finishFollowers(turn.Result{Run: run, Session: req.Session, Status: status, Text: out.Text}); err != nil {
		return err
	}
	end := Ending{req, conversation, result, out.Files}
	if err := tx.reply(end, preview); err != nil {
		return err
	}
	return Finishing.run(tx, end)
}

func (tx *Tx) reply(e Ending, preview chat.MessageID) error {
	switch text := turn.Spoken(e.Text); {
	case e.Request.Delivers():
		return tx.QueueReply(e.Run, e.Request.Address, chat.Reply{Text: text, Replaces: preview}, e.Files)
	case text == "":
	case e.Request.ReplyTo != nil:
		if e.Status == turn.Failed {
			text = cmp.Or(e.Request.Job, "Work in the background") + " failed. " + text
		}
		untrusted, err := tx.Untrusted(e.Conversation)
		return errors.Join(err, tx.Tell(Telling{e.Run, *e.Request.ReplyTo, strings.TrimSpace("Work in the background has ended. " + e.Request.Job), text, untrusted || e.Request.Foreign, e.Files}))
	}
	return nil
}

// Stop drops the session's queued requests and asks its current turn to end. It
// returns how many runs that affects.
func (tx *Tx) Stop(key turn.SessionKey, who string) (int, error) {
	stopped, err := tx.StopRuns(key, who, "")
	return len(stopped), err
}

// StopRuns is [Tx.Stop] for one run, or for all if only is empty. It returns them.
func (tx *Tx) StopRuns(key turn.SessionKey, who string, only turn.RunID) ([]Work, error) {
	if err := tx.denyPending(key, who, "the turn was stopped", func(a Approval) bool { return only == "" || a.Run == only }); err != nil {
		return nil, err
	}
	open, err := tx.OpenWork(key)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(w Work) bool { return turn.Is[turn.Note](&w.Request) || only != "" && w.Claim.Run != only })
	for _, w := range slices.Backward(open) {
		if err := tx.stop(&w); err != nil {
			return nil, err
		}
	}
	return open, nil
}

// StopRun is [Tx.Stop] for one of a session's runs, and reports whether that was open.
func (tx *Tx) StopRun(key turn.SessionKey, run turn.RunID, who string) (bool, error) {
	if err := tx.denyPending(key, who, "the turn was stopped", func(a Approval) bool { return a.Run == run }); err != nil {
		return false, err
	}
	open, err := tx.OpenWork(key)
	if i := slices.IndexFunc(open, func(w Work) bool { return w.Claim.Run == run }); i >= 0 {
		return true, tx.stop(&open[i])
	}
	return false, err
}

func (tx *Tx) stop(w *Work) error {
	if w.Status == turn.Queued {
		return tx.Finish(&w.Request, turn.Stopped, turn.Outcome{})
	}
	// The turn ends itself, so that each of its tool calls gets a result.
	StopAsked.announce(tx, w.Claim.Run)
	WorkReady.announce(tx, w.Request.Session)
	return tx.exec(`UPDATE inbox SET stop = 1, status = ? WHERE run = ?`, turn.Running, w.Claim.Run)
}

// StopBackground asks whatever a session has left running between turns to end.
func (tx *Tx) StopBackground(key turn.SessionKey) error {
	SessionStopped.announce(tx, key)
	return Stopping.run(tx, key)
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
