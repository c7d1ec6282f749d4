package backup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// An Order is a restore that a running gateway has been asked for. It is carried out between
// that gateway's end and the next one's start.
type Order struct {
	Source Source
	File   string
	Caller rpc.Caller
	// Port is where the caller waits for the gateway to come back.
	Port int
}

// An Outcome says how an [Order] went.
type Outcome struct {
	Restored
	At time.Time `json:"at"`
	// Present names the backup of what there was before.
	Present string `json:"present,omitzero"`
	// Error says why the backup is not in force.
	Error string `json:"error,omitzero"`
}

// Carry backs the present up, and restores the order's file. The caller has locked the home folder.
func (o Order) Carry(ctx context.Context) Outcome {
	out, home := Outcome{At: time.Now()}, o.Source.Home
	var held []store.HeldToken
	err := withDatabase(home, func(tx *store.Tx) (err error) {
		held, err = tx.HeldTokens()
		return err
	})
	present := asidePrefix + nameStamp()
	if err == nil {
		_, err = Create(ctx, o.Source, filepath.Join(home, Folder, present))
	}
	if err != nil {
		out.Error = "nothing was changed, because the present could not be backed up: " + err.Error()
		return out
	}
	out.Present = present
	out.Restored, err = Restore(ctx, o.File, home, true, nil)
	if err == nil {
		err = withDatabase(home, func(tx *store.Tx) error {
			record := store.AuditRecord{Kind: "backup.restored", Who: o.Caller.User(), What: filepath.Base(o.File), Why: "what came after it is in " + present}
			return errors.Join(tx.KeepTokens(held, o.Caller.Token), tx.Audit(record))
		})
	}
	if err != nil {
		return o.Revert(ctx, out, err)
	}
	return out
}

// Revert brings the present back after a restore that has failed, or from which no gateway starts.
func (o Order) Revert(ctx context.Context, out Outcome, cause error) Outcome {
	reverted := Outcome{At: out.At, Present: out.Present, Error: cause.Error()}
	if out.Aside == "" {
		return reverted
	}
	if _, err := Restore(context.WithoutCancel(ctx), filepath.Join(o.Source.Home, Folder, out.Present), o.Source.Home, true, nil); err != nil {
		reverted.Error = fmt.Sprintf("%v; your files are in %s, and could not be put back: %v", cause, out.Aside, err)
	}
	return reverted
}

func withDatabase(home string, change func(*store.Tx) error) error {
	db, err := store.Open(filepath.Join(home, store.FileName))
	if err != nil {
		return err
	}
	return errors.Join(db.Update(change), db.Close())
}
