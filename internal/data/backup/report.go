package backup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
)

// Status describes the automatic backups.
type Status struct {
	Enabled bool `json:"enabled"`
	// File is the newest backup, which a restore has tried. It is empty if there is none.
	File  string    `json:"file,omitzero"`
	Bytes int64     `json:"bytes,omitzero"`
	Made  time.Time `json:"madeAt,omitzero"`
	// Checked is when File was last found to be up to date.
	Checked time.Time `json:"checkedAt,omitzero"`
	LeftOut Omissions `json:"leftOut,omitzero"`
	// Kept counts the automatic backups in the home folder.
	Kept int `json:"kept"`
	// Due is when a running gateway makes the next one.
	Due time.Time `json:"dueAt,omitzero"`
	// WithoutDatabase says that the database is Postgres, which they do not hold.
	WithoutDatabase bool   `json:"withoutDatabase,omitzero"`
	Error           string `json:"error,omitzero"`
	Copy            string `json:"copy,omitzero"`
	CopyError       string `json:"copyError,omitzero"`
}

// Status reports on the automatic backups.
func (k *Keeper) Status() Status {
	st := k.load()
	// A folder that cannot be listed offers no backup.
	kept, _ := st.series().in(k.dir())
	s := Status{Enabled: k.Config.Enabled, Kept: len(kept), WithoutDatabase: k.Source.Postgres}
	if hasSize(st.Last.File, st.Last.Bytes) {
		s.File, s.Bytes, s.Made, s.Checked, s.LeftOut = st.Last.File, st.Last.Bytes, st.Made, st.Checked, st.Last.LeftOut
	}
	if s.Enabled {
		s.Due, s.Error, s.Copy, s.CopyError = k.due(st), st.Error, st.Copy, st.CopyError
	}
	return s
}

// troubles says what is wrong and how to fix it, by kind. quote marks the words that are not Chela's.
func troubles(st state, quote func(string) string) map[string]string {
	found := map[string]string{}
	if st.Error != "" {
		found["backup"] = fmt.Sprintf("The automatic backup failed: %s. Earlier backups are kept. Run `chela doctor` if the cause is not plain, and `chela config reload` to try again.", quote(st.Error))
	}
	if st.CopyError != "" {
		found["copy"] = fmt.Sprintf("The backup was made, but not its copy: %s. Run `chela config reload` to try again.", quote(st.CopyError))
	}
	if lost := st.Last.Lost; lost.Count > 0 {
		found["lost"] = fmt.Sprintf("The automatic backup lacks %d of your files, such as %s. Make them readable, raise backup.maxFileBytes and backup.maxBytes, or run `chela backup`, which takes files of any size.", lost.Count, quote(lost.Examples[0]))
	}
	return found
}

func troubleTexts(st state) []string {
	return slices.Sorted(maps.Values(troubles(st, func(text string) string { return text })))
}

// tell sends the owners each kind of trouble once, until it has been put right.
func (k *Keeper) tell(st state) {
	for _, text := range troubleTexts(st) {
		k.env.Log.Warn(text)
	}
	name := "backup troubles"
	if k.env.DB.Shared() {
		name += " of " + st.Series
	}
	told, now := store.State[[]string](name), troubles(st, markdown.Literal)
	kinds := slices.Sorted(maps.Keys(now))
	if before, err := told.Get(k.env.DB.Reader); err == nil && slices.Equal(before, kinds) {
		return
	}
	k.env.DB.Later(func(tx *store.Tx) error {
		before, err := told.Get(tx.Reader)
		if err != nil {
			return err
		}
		owners, err := k.Owners(tx.Reader)
		if err != nil || len(owners) == 0 {
			// The status has it meanwhile, and an owner who gets a chat is told then.
			return err
		}
		for _, kind := range kinds {
			if slices.Contains(before, kind) {
				continue
			}
			for _, owner := range owners {
				err = errors.Join(err, tx.QueueNotice(owner, now[kind]))
			}
		}
		return errors.Join(err, told.Set(tx, kinds))
	}, func(err error) {
		if err != nil {
			k.env.Log.Error("cannot tell the owner about the backups", "error", err)
		}
	})
}
