package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Choice says what to take back. Its zero value is the last turn that changed anything.
type Choice struct {
	// ID is a number from the list of changes.
	ID int64 `json:"id,omitzero"`
	// Redo chooses the last undo.
	Redo bool `json:"redo,omitzero"`
}

// A Report says what an undo did, in phrases of plain text.
type Report struct {
	// ID is the number of what was taken back, and Title says what that was.
	ID       int64    `json:"id"`
	Title    string   `json:"title"`
	Restored []string `json:"restored"`
	// Left has what was not taken back, each with the reason.
	Left []string `json:"left"`
	// UndoID is the number under which the undo can itself be taken back, if it changed anything.
	UndoID int64 `json:"undoId,omitzero"`
	// Redone says that what was taken back was an undo, whose changes are thus made again.
	Redone bool `json:"redone,omitzero"`
	// Next is the title of what another undo would take back, if this one restored nothing.
	Next string `json:"next,omitzero"`
}

const errOff = turn.Notice("Undo is switched off. The owner can set undo.enabled to true.")

// TakeBack undoes a turn of someone's. If it is cut short, the same choice goes on from there.
// The model is told in the turn's session, and in that of by if they are in a chat with it.
func (k *Keeper) TakeBack(ctx context.Context, by turn.Authority, choice Choice) (Report, error) {
	if !k.config.Enabled {
		return Report{}, errOff
	}
	k.undoing.Lock()
	defer k.undoing.Unlock()
	if err := k.recoverJournals(); err != nil {
		return Report{}, err
	}
	turns, err := k.env.DB.UndoTurns(viewer(&by))
	if err != nil {
		return Report{}, err
	}
	target, err := k.choose(&by, turns, choice)
	if err != nil {
		return Report{}, err
	}
	r := &restoration{Keeper: k, by: by, target: target, own: undoOf(target, turns)}
	dir, err := r.restore(ctx)
	if err != nil {
		return Report{}, err
	}
	report := Report{ID: target.ID, Title: target.Title, Redone: target.Depth%2 == 1, Left: describeLeft(r.left, dir)}
	if report.Redone {
		report.Restored = describe(r.restored, dir, asRedone)
	} else {
		report.Restored = describe(r.restored, dir, asUndone)
	}
	next := slices.IndexFunc(turns, func(t store.UndoTurn) bool { return standing(t) && t.ID != target.ID })
	if len(report.Restored) == 0 && next >= 0 {
		report.Next = turns[next].Title
	}
	err = k.env.DB.Update(func(tx *store.Tx) error { return r.conclude(tx, &report) })
	return report, err
}

// standing reports whether a turn is no undo, and has not been taken back. What was learned is
// taken back only by its number, since a person who says "undo" means something that they saw happen.
func standing(t store.UndoTurn) bool {
	return !t.Undone && t.Depth == 0 && t.Authority.Job != turn.LearningJob
}

func (k *Keeper) choose(by *turn.Authority, turns []store.UndoTurn, choice Choice) (store.UndoTurn, error) {
	i := slices.IndexFunc(turns, func(t store.UndoTurn) bool {
		switch {
		case choice.ID != 0:
			return t.ID == choice.ID
		case choice.Redo:
			return !t.Undone && t.Depth%2 == 1
		}
		return standing(t)
	})
	var target store.UndoTurn
	if i >= 0 {
		target = turns[i]
	}
	running, err := store.UndoJournals[actor](k.env.DB.Reader)
	if err != nil {
		return target, err
	}
	person, group := viewer(by)
	for _, j := range running {
		of := j.Actor.Turn
		meant := of.Run == target.Run || choice == Choice{} && !j.Created.Before(target.Changed)
		if j.Changing && meant && of.Person == person && (group == "" || of.Group == group) {
			return target, turn.Notice("A command from " + of.Title + " is still changing files. Wait for it, or end it with /stop, and then try again.")
		}
	}
	switch {
	case i >= 0:
		return target, nil
	case choice.ID != 0:
		return target, turn.Notice(fmt.Sprintf("You have no change %d here. The list of changes has their numbers.", choice.ID))
	case choice.Redo:
		return target, turn.Notice("There is no undo to take back.")
	}
	return target, turn.Notice(fmt.Sprintf("There is nothing to undo. Changes are kept for %d days, up to %d MB.", k.config.Days, k.config.MaxMB))
}

// undoOf returns the turn that records an undo: that of an earlier attempt, or a new one.
func undoOf(target store.UndoTurn, turns []store.UndoTurn) store.UndoTurn {
	if i := slices.IndexFunc(turns, func(t store.UndoTurn) bool { return t.Undoes == target.ID && !t.Undone }); i >= 0 {
		return turns[i]
	}
	own := target
	own.ID, own.Run, own.Undoes, own.Depth = 0, turn.RunID("undo:"+newID()), target.ID, target.Depth+1
	own.Title = fmt.Sprintf("the undo of %d", target.ID)
	return own
}

// conclude marks what is now taken back, and what is thus in force again, and tells the model.
func (r *restoration) conclude(tx *store.Tx, report *Report) error {
	for t, undone := r.target, true; ; undone = !undone {
		if err := tx.MarkUndone(t.ID, undone); err != nil {
			return err
		}
		earlier, err := tx.UndoTurn(t.Undoes)
		if errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return err
		}
		t = earlier
	}
	own, err := tx.UndoTurnOf(r.own.Run)
	if errors.Is(err, store.ErrNotFound) {
		return nil // Nothing has changed that the model would have to know.
	} else if err != nil {
		return err
	}
	report.UndoID = own.ID
	err = errors.Join(
		tx.Audit(store.AuditRecord{Kind: "undo", Who: r.by.User(), Session: r.target.Authority.Session, What: fmt.Sprintf("change %d", r.target.ID)}),
		r.tellModel(tx, r.target.Authority, *report),
	)
	if err != nil || r.by.Session == "" || r.by.Session == r.target.Authority.Session {
		return err
	}
	return r.tellModel(tx, r.by, *report)
}

// tellModel adds a note to a session's history. Only the conversation that made the changes
// gets their names, which outside text may have chosen.
func (r *restoration) tellModel(tx *store.Tx, to turn.Authority, report Report) error {
	current, err := tx.CurrentConversation(to.Session)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	text := "I took back changes that were made in another conversation. Files, notes and jobs may differ from what was said of them."
	if current.ID == r.target.Conversation {
		text = report.Text(func(plain string) string { return plain })
	}
	messages := []llm.Message{
		{Role: llm.User, Text: "(The user had changes undone. Do not make them again unless asked to.)", Relayed: true},
		{Role: llm.Assistant, Text: text, Stop: llm.StopEnd},
	}
	return tx.Publish(&turn.Request{Source: "note:undo:" + newID(), Origin: turn.FromEvent, Authority: to, Work: turn.Note{Messages: messages}, Silent: true})
}

// maxNamed is how many things each half of a report names in a chat.
const maxNamed = 20

// Text returns the report for a chat. quote is applied to all that is not Chela's own words.
func (r Report) Text(quote func(string) string) string {
	items := func(phrases []string) (text string) {
		for _, phrase := range abridge(phrases, maxNamed) {
			text += "\n- " + quote(phrase)
		}
		return text
	}
	what := fmt.Sprintf("change %d, %s", r.ID, quote(r.Title))
	parts := []string{"Undid " + what + ":" + items(r.Restored)}
	switch {
	case len(r.Restored) == 0 && len(r.Left) == 0:
		parts[0] = "Nothing is left to restore of " + what + "."
	case len(r.Restored) == 0:
		parts[0] = "Nothing was restored of " + what + "."
	case r.Redone:
		parts[0] = "Took back " + quote(r.Title) + ", so that is done again:" + items(r.Restored)
	}
	if len(r.Left) > 0 {
		parts = append(parts, "Not taken back:"+items(r.Left))
	}
	if r.Next != "" {
		parts = append(parts, "Another undo would go on to an earlier change: "+quote(r.Next)+".")
	}
	return strings.Join(parts, "\n\n")
}
