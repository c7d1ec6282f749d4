package config

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// Feature returns the methods that read and edit the config, and the audit of its changes.
func (e Editor) Feature(env *feature.Env) feature.Feature {
	return feature.Feature{
		Methods:  e.serve,
		Problems: func() []string { return e.Config.Warnings },
		Start:    func() error { return e.Config.audit(env.DB, e.Authors.current.Load()) },
	}
}

// fixedKeys are read only at the start, so a change to one needs a restart.
var fixedKeys = []string{"gateway.port", "gateway.bind", "gateway.tls", "logging.maxFileBytes", "logging.keepFiles", "bus", "checkpointer"}

// AwaitingRestart lists the keys that are read once, and differ from those of the first config.
func (c *Config) AwaitingRestart(first *Config) []string {
	return slices.DeleteFunc(slices.Clone(fixedKeys), func(key string) bool { return reflect.DeepEqual(first.At(key), c.At(key)) })
}

// Same reports whether two configs have the same files and values.
func (c *Config) Same(other *Config) bool {
	return maps.Equal(c.Files, other.Files) && maps.Equal(c.Digests, other.Digests)
}

const lastConfig = store.State[map[string]string]("config.digests")

// audit records which keys have changed, and by whom if that is known. It names no value.
func (c *Config) audit(db *store.DB, by *author) error {
	by = cmp.Or(by, &author{"host", "in the files or the environment, on the host"})
	before, err := lastConfig.Get(db.Reader)
	now := c.Digests
	if err != nil || maps.Equal(before, now) {
		return err
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	keys = slices.DeleteFunc(keys, func(key string) bool { return before[key] == now[key] })
	slices.Sort(keys)
	return db.Update(func(tx *store.Tx) error {
		return errors.Join(lastConfig.Set(tx, now), tx.Audit(store.AuditRecord{
			Kind: "config.changed", Who: by.who, What: strings.Join(slices.Compact(keys), ", "), Why: by.from,
		}))
	})
}
