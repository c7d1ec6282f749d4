package sessions

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errBusy = turn.Notice("A turn is open in that conversation, or in one of its subagents. Send it /stop, or wait, and try again.")

// An Order says what to delete.
type Order struct {
	Session turn.SessionKey
	// Conversation is zero for the whole session.
	Conversation turn.ConversationID
	Who          string
	// Run is the turn that gives the order, if one does. It is not in the way.
	Run turn.RunID
	// KeepFiles spares the files that were sent.
	KeepFiles bool
}

// unfinished has what deletions have yet to remove outside their transaction, so that a kill
// leaves nothing behind for good.
const unfinished store.State[[]remains] = "unfinished deletions"

// Delete removes conversations with every copy of their text, and returns what the person is
// told: what went, and what may still hold it.
func (k *Keeper) Delete(o Order) (string, error) {
	var left remains
	err := k.DB.Update(func(tx *store.Tx) error {
		e, found, err := k.plan(tx, o)
		if err != nil {
			return err
		}
		left = found
		if err := k.Undo.Forget(tx, e.ConversationIDs()...); err != nil {
			return err
		}
		if left.Earlier, err = tx.Erase(e, o.Who); err != nil {
			return err
		}
		all, err := unfinished.GetOrReset(tx.Reader)
		return errors.Join(err, tx.DeleteFilesNamed(left.Outputs), unfinished.Set(tx, append(all, left)))
	})
	if err != nil {
		return "", err
	}
	done, err := k.finish(left)
	if err != nil {
		k.Log.Error("a deletion has left something behind", "session", o.Session, "error", err)
		return "", turn.Notice("It is deleted from the database, but a file that holds some of it could not be removed. The gateway's log names the file; remove it by hand.")
	}
	return k.describe(left, done), nil
}

// plan finds what an order would delete, and changes nothing.
func (k *Keeper) plan(tx *store.Tx, o Order) (e *store.Erasure, left remains, err error) {
	session, err := tx.Session(o.Session)
	if err == nil {
		e, err = tx.PlanErasure(o.Session, o.Conversation, o.Run)
	}
	switch {
	case errors.Is(err, store.ErrBusy):
		return nil, left, errBusy
	case errors.Is(err, store.ErrNotFound), err == nil && len(e.Conversations) == 0:
		return nil, left, turn.Notice("That has been deleted already.")
	case err != nil:
		return nil, left, err
	}
	left, err = k.survey(tx, session, e)
	if o.KeepFiles {
		left.Received, left.Unanswered = nil, nil
	}
	return e, left, err
}

// A receipt is what became of a deletion's remains.
type receipt struct {
	files, learned, copies int
	upgradeCopy            bool
	// compacted says that the database's own files no longer have the text.
	compacted bool
}

// finish removes a deletion's remains, once. The rows are gone, so nothing cancels it.
func (k *Keeper) finish(left remains) (receipt, error) {
	done, err := k.clear(left)
	err = errors.Join(err, k.DB.Update(func(tx *store.Tx) error {
		all, err := unfinished.GetOrReset(tx.Reader)
		owed, owedErr := compactionsOwed.GetOrReset(tx.Reader)
		return errors.Join(err, owedErr, unfinished.Set(tx, slices.DeleteFunc(all, func(r remains) bool { return r.ID == left.ID })), compactionsOwed.Set(tx, owed+1))
	}))
	done.compacted = k.compactIfQuick()
	return done, err
}

func (k *Keeper) describe(left remains, done receipt) string {
	parts := []string{english.Plural(left.Own, "conversation", "")}
	add := func(count int, one, many string) {
		if count > 0 {
			parts = append(parts, english.Plural(count, one, many))
		}
	}
	add(len(left.Conversations)-left.Own, "conversation of a subagent", "conversations of subagents")
	add(done.files, "file that was sent", "files that were sent")
	add(done.learned, "note of what was learned there", "notes of what was learned there")
	add(done.copies, "earlier state of a note", "earlier states of notes")
	if done.upgradeCopy {
		parts = append(parts, "the database's copy from before the last upgrade")
	}
	text := "Deleted " + english.WordSeries(parts, "and") + ". Notes, jobs and other files that were made there stay, as does what the chat service and the model's provider have."
	switch {
	case k.DB.Side() != nil:
		text += " Postgres keeps deleted rows on its disk until it reuses their space, and in its own backups for as long as those are kept."
	case !done.compacted:
		text += " The database's free space is wiped in about ten minutes, while the gateway runs."
	}
	return text + " " + k.describeBackups()
}

func (k *Keeper) describeBackups() string {
	it := "it"
	if k.DB.Side() != nil {
		it = "its files" // The backups have no database there.
	}
	byHand := "A backup that was made by hand holds " + it + " until it is deleted."
	// A folder that cannot be read has no backups that could be restored.
	made, _ := os.ReadDir(filepath.Join(k.Env.Home, backup.Folder))
	switch c := k.Backups; {
	case len(made) == 0 && c.Copy.Dir == "":
		return "No automatic backup holds " + it + ". " + byHand
	case !c.Enabled:
		return "Automatic backups are off, so none is replaced: an earlier backup holds " + it + " until it is deleted."
	default:
		days := int(math.Ceil(float64(c.Keep) * time.Duration(c.Every).Hours() / 24))
		return fmt.Sprintf("Automatic backups hold %s until %s been made, which takes about %s of use. %s",
			it, english.Plural(c.Keep, "newer one has", "newer ones have"), english.Plural(days, "day", ""), byHand)
	}
}
