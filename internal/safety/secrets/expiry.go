package secrets

import (
	"errors"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/store"
)

// start takes up the prompts of an earlier process.
func (ps *prompts) start() error {
	all, err := stored.GetOrReset(ps.db.Reader)
	if len(all) > 0 {
		ps.some.Store(true)
		ps.watch(all)
	}
	return err
}

// watch sets the timer for the prompt that ends first. There is none while there is no prompt.
func (ps *prompts) watch(all []prompt) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.timer != nil {
		ps.timer.Stop()
	}
	if len(all) > 0 && !ps.closed {
		first := slices.MinFunc(all, func(a, b prompt) int { return a.Until.Compare(b.Until) })
		ps.timer = time.AfterFunc(time.Until(first.Until), ps.expire)
	}
}

func (ps *prompts) expire() {
	err := ps.db.Update(func(tx *store.Tx) error {
		return ps.change(tx, func(all []prompt) (live []prompt, err error) {
			for _, p := range all {
				if over := !time.Now().Before(p.Until); over && p.State != waiting && p.State != trying {
					continue
				} else if over {
					ps.answers.Delete(p.Key)
					err = errors.Join(err, p.end(tx, lapsed))
				}
				live = append(live, p)
			}
			return live, err
		})
	})
	if err != nil {
		ps.log.Error("cannot end the wait for a secret", "error", err)
		ps.watch([]prompt{{Until: time.Now().Add(time.Minute)}})
		return
	}
	// This is a write of its own, so that no new prompt can come between the look and the flag.
	_ = ps.db.Update(func(tx *store.Tx) error { // If it fails, messages go on looking.
		all, err := stored.GetOrReset(tx.Reader)
		ps.some.Store(len(all) > 0 || err != nil)
		return err
	})
}

func (ps *prompts) close() error {
	ps.mu.Lock()
	ps.closed = true
	ps.mu.Unlock()
	ps.watch(nil)
	ps.answers.Clear()
	return nil
}
