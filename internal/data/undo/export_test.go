package undo

import "time"

// Abandon leaves a journal as a kill of its process does.
func (j *Journal) Abandon() { j.release() }

// Prune does what is done every hour.
func (k *Keeper) Prune() error { return k.prune() }

// SetLastWrites changes how long a killed command is taken to have gone on writing.
func (k *Keeper) SetLastWrites(d time.Duration) { k.lastWrites = d }
