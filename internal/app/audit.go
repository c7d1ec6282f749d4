package app

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
)

const lastConfig = store.State[map[string]string]("config.digests")

// auditConfig records which keys have changed. It names no value.
func (a *App) auditConfig() error {
	before, err := lastConfig.Get(a.db.Reader)
	now := a.Config.Digests
	if err != nil || maps.Equal(before, now) {
		return err
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	keys = slices.DeleteFunc(keys, func(key string) bool { return before[key] == now[key] })
	slices.Sort(keys)
	return a.db.Update(func(tx *store.Tx) error {
		return errors.Join(lastConfig.Set(tx, now), tx.Audit(store.AuditRecord{
			Kind: "config.changed", Who: "host", What: strings.Join(slices.Compact(keys), ", "), Why: "the files or the environment differ from the last start",
		}))
	})
}
