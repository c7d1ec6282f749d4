package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Forget removes all that undo keeps of some conversations, what their subagents changed
// included. Call it before they are deleted. The files on disk go when tx has been committed.
func (k *Keeper) Forget(tx *store.Tx, conversations ...turn.ConversationID) error {
	return k.deleteTurns(tx, func(t store.UndoTurn) bool { return slices.Contains(conversations, t.Conversation) })
}

func (k *Keeper) deleteTurns(tx *store.Tx, unwanted func(store.UndoTurn) bool) error {
	all, err := tx.AllUndoTurns()
	for _, t := range all {
		if err == nil && unwanted(t) {
			err = k.deleteTurn(tx, t.ID)
		}
	}
	return err
}

func (k *Keeper) deleteTurn(tx *store.Tx, id int64) error {
	batches, err := tx.UndoBatches(id)
	for _, b := range batches {
		err = errors.Join(err, k.discard(tx, b.ID))
	}
	return errors.Join(err, tx.DeleteUndoTurn(id))
}

// discard removes a batch's folder after the commit.
func (k *Keeper) discard(tx *store.Tx, id string) error {
	tx.AfterCommit(func() {
		if err := os.RemoveAll(k.dir(id)); err != nil {
			k.env.Log.Warn("cannot remove what undo has kept; it is tried again within hours", "error", err)
		}
	})
	return k.tell(tx, nil, []Event{{Op: Removed, Path: k.dir(id)}})
}

// makeRoom drops the oldest turns of whoever keeps the most, until all fit. It spares one
// turn, and what that takes back.
func (k *Keeper) makeRoom(tx *store.Tx, spared store.UndoTurn) error {
	total, err := tx.UndoBytes()
	if err != nil || total <= k.config.MaxMB<<20 {
		return err
	}
	all, err := tx.AllUndoTurns()
	used := map[string]int64{}
	for _, t := range all {
		used[t.Person] += t.Bytes
	}
	all = slices.DeleteFunc(all, func(t store.UndoTurn) bool { return t.Run == spared.Run || t.ID == spared.Undoes })
	for err == nil && total > k.config.MaxMB<<20 && len(all) > 0 {
		chosen := 0
		for i, t := range all {
			if used[t.Person] >= used[all[chosen].Person] {
				chosen = i
			}
		}
		t := all[chosen]
		err = k.deleteTurn(tx, t.ID)
		total, used[t.Person], all = total-t.Bytes, used[t.Person]-t.Bytes, slices.Delete(all, chosen, chosen+1)
	}
	return err
}

// prunePulse is how often old changes are dropped. A folder that is younger may still be
// waiting for its row.
const prunePulse = time.Hour

func (k *Keeper) keepPruning(ctx context.Context) {
	for {
		if err := errors.Join(k.recoverJournals(), k.prune()); err != nil {
			k.env.Log.Warn("cannot clear out what undo keeps", "error", err)
		}
		if backoff.Sleep(ctx, prunePulse) != nil {
			return
		}
	}
}

// prune drops what is too old, and the folders that no row refers to. It writes only if there is any.
func (k *Keeper) prune() error {
	db, oldest := k.env.DB, time.Now().AddDate(0, 0, -k.config.Days)
	expired := func(t store.UndoTurn) bool { return t.Changed.Before(oldest) }
	turns, turnsErr := db.AllUndoTurns()
	journals, journalsErr := store.UndoJournals[actor](db.Reader)
	total, totalErr := db.UndoBytes()
	orphans, err := k.orphans()
	if err := errors.Join(turnsErr, journalsErr, totalErr, err); err != nil {
		return err
	}
	// No command runs for two days, so the disk with such a journal is gone.
	journals = slices.DeleteFunc(journals, func(j store.UndoJournal[actor]) bool { return time.Since(j.Created) < 48*time.Hour })
	if !slices.ContainsFunc(turns, expired) && len(journals) == 0 && len(orphans) == 0 && total <= k.config.MaxMB<<20 {
		return nil
	}
	return db.Update(func(tx *store.Tx) (err error) {
		for _, j := range journals {
			_, endErr := tx.EndUndoJournal(j.ID)
			err = errors.Join(err, endErr)
		}
		for _, id := range orphans {
			err = errors.Join(err, k.discard(tx, id))
		}
		var newest store.UndoTurn
		if len(turns) > 0 {
			newest = turns[0]
		}
		return errors.Join(err, k.deleteTurns(tx, expired), k.makeRoom(tx, newest))
	})
}

func (k *Keeper) orphans() (ids []string, err error) {
	entries, _ := os.ReadDir(k.dir("")) // It is absent until the first change.
	known, err := k.env.DB.UndoIDs()
	slices.Sort(known)
	for _, entry := range entries {
		var made int64
		if _, err := fmt.Sscanf(entry.Name(), "%d-", &made); err != nil || time.Since(time.Unix(made, 0)) < prunePulse {
			continue
		}
		if _, found := slices.BinarySearch(known, entry.Name()); !found {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}
