package undo

import (
	"github.com/chela-agent/chela/internal/feature"
)

// Feature returns the commands and the methods, and the work that recovers and prunes.
func (k *Keeper) Feature() feature.Feature {
	return feature.Feature{Commands: k.commands(), Methods: k.serve, Start: k.start, Run: k.keepPruning}
}

// start recovers journals before any turn resumes. One that fails must not keep Chela from starting.
func (k *Keeper) start() error {
	if err := k.recoverJournals(); err != nil {
		k.env.Log.Error("cannot recover what a command changed before the last restart", "error", err)
	}
	return nil
}
