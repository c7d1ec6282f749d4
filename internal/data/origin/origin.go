// Package origin keeps which files may have outside text in them, so that reading one brings
// that along, also in another conversation.
//
// An origin is kept in the database, under the file's name, and never in its text. A file gets
// one when a turn that has read outside text writes to it, and keeps it through moves and an
// undo. It loses it when a turn without outside text replaces it, or a person vouches for it.
package origin

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Keeper keeps origins.
type Keeper struct {
	env   *feature.Env
	files backend.Backend
}

// New returns a keeper.
func New(env *feature.Env, files backend.Backend) *Keeper { return &Keeper{env, files} }

// Feature returns /vouch, and what honours the marks in older notes.
func (k *Keeper) Feature() feature.Feature {
	return feature.Feature{Commands: []feature.Command{k.vouchCommand()}, AroundCall: honourMark}
}

// Mark ends a line that version 0.1 saved after outside text.
const Mark = "<!-- untrusted -->"

// Marked names such a line as a source.
const Marked = "a line that is marked as untrusted"

func honourMark(ctx context.Context, t *turn.Turn, _ string, _ codec.Raw, run func(context.Context) (string, error)) (string, error) {
	text, err := run(ctx)
	if strings.Contains(text, Mark) {
		t.Outside.Add(Marked)
	}
	return text, err
}

// arrivals are the folders whose files come from outside, whoever put them there.
var arrivals = []store.Origin{{Name: "media/inbound", Source: "an attachment"}, {Name: "downloads", Source: "a download"}}

// sources returns the outside text that may be in each file, or "".
func sources(db store.Reader, files ...file) ([]string, error) {
	var names []string
	for _, f := range files {
		names = slices.AppendSeq(names, f.upward)
	}
	slices.Sort(names)
	rows, err := db.Origins(slices.Compact(names))
	known := make(map[string]string, len(rows))
	for _, row := range rows {
		known[row.Name] = row.Source
	}
	found := make([]string, len(files))
	for i, f := range files {
		found[i] = f.source(known)
	}
	return found, err
}

// source returns the nearest origin at or above a file.
func (f file) source(known map[string]string) string {
	if f.instructs() {
		return ""
	}
	for name := range f.upward {
		if source, has := known[name]; has {
			return source
		}
	}
	for _, folder := range arrivals {
		if f.working && (f.name == folder.Name || strings.HasPrefix(f.name, folder.Name+"/")) {
			return folder.Source
		}
	}
	return ""
}

func sourceOf(db store.Reader, f file) (string, error) {
	found, err := sources(db, f)
	return found[0], err
}

// Of returns the outside text that may be in a file of a folder, in words that complete
// "I have read …", or "" if there is none.
func (k *Keeper) Of(dir, name string) (string, error) {
	if k == nil {
		return "", nil
	}
	f := k.folders().in(dir, name)
	source, err := sourceOf(k.env.DB.Reader, f)
	if source == "" {
		return "", err
	}
	return describe(f, source), err
}

// Forget drops the origins of files that have been removed from a folder outside a turn.
func (k *Keeper) Forget(dir string, names []string) error {
	known := k.folders()
	return k.env.DB.Update(func(tx *store.Tx) (err error) {
		for _, name := range names {
			err = errors.Join(err, tx.DeleteOrigins(known.in(dir, name).key()))
		}
		return err
	})
}

// via stands between a file and the outside text that may be in it.
const via = ", which may have text from "

func describe(f file, source string) string {
	name := textfile.Excerpt(path.Base(f.shown), 40)
	if slices.ContainsFunc(arrivals, func(o store.Origin) bool { return o.Source == source }) {
		return source + " (" + name + ")"
	}
	return "the file " + name + " (see /vouch)" + via + source
}

// latest returns the source that a file gets from what a turn has read: the outside text
// itself, and not the files through which it has come.
func latest(read turn.Sources) string {
	if len(read) == 0 {
		return ""
	}
	through, source, _ := strings.Cut(read[len(read)-1], via)
	return cmp.Or(source, through)
}
