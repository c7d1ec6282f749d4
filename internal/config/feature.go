package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// Feature returns the methods that read and edit the config, and the audit of its changes.
// apply puts the files in force, and returns the keys that wait for a restart.
func (c *Config) Feature(env *feature.Env, apply func() ([]string, error)) feature.Feature {
	return feature.Feature{
		Methods:  editor{Config: c, Redact: env.Secrets.Redact, Apply: apply}.serve,
		Problems: func() []string { return c.Warnings },
		Start:    func() error { return c.audit(env.DB) },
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

// audit records which keys have changed. It names no value.
func (c *Config) audit(db *store.DB) error {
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
			Kind: "config.changed", Who: "host", What: strings.Join(slices.Compact(keys), ", "), Why: "the files or the environment differ from the last start",
		}))
	})
}
