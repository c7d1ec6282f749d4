package origin

import (
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// cutShort is the source of what a command wrote just before a kill, which has taken with it
// the knowledge of what that command had read.
const cutShort = "a command that was cut short"

// Observe implements [undo.Observer].
func (k *Keeper) Observe(tx *store.Tx, t *turn.Turn, events []undo.Event) error {
	known := k.folders()
	source := cutShort
	if t != nil {
		var read []file
		for _, e := range events {
			if e.Op == undo.Read {
				read = append(read, known.at(e.Path))
			}
		}
		if len(read) > 0 {
			found, err := sources(tx.Reader, read...)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(found, func(source string) bool { return source != "" }); i >= 0 {
				t.Outside.Add(describe(read[i], found[i]))
			}
		}
		source = k.env.Secrets.Redact(latest(t.Outside.Sources()))
	}
	clean := cleanFolders{}
	for _, e := range events {
		if e.Op == undo.Read {
			continue
		}
		f, from := known.at(e.Path), file{}
		if e.From != "" {
			from = known.at(e.From)
		}
		idle, err := changesNothing(tx.Reader, clean, e.Op, f, from, source)
		if err == nil && !idle {
			err = follow(tx, e.Op, f, from, source)
			if e.Op != undo.Removed && (source != "" || e.From != "") {
				clear(clean)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// changesNothing reports whether a change is known to leave all origins as they are.
func changesNothing(db store.Reader, clean cleanFolders, op undo.Op, f, from file, source string) (bool, error) {
	switch {
	case op == undo.Copied:
		if idle, err := clean.has(db, from); !idle {
			return false, err
		}
	case op == undo.Removed, op == undo.Replaced && source == "":
	default:
		return false, nil
	}
	return clean.has(db, f)
}

// follow takes in one change by someone who has read source, which may be "".
func follow(tx *store.Tx, op undo.Op, f, from file, source string) error {
	switch {
	case op == undo.Removed:
		return tx.DeleteOrigins(f.key())
	case op == undo.Moved:
		return move(tx, from, f)
	case op == undo.Replaced, op == undo.Written && source != "":
		return set(tx, f, source)
	case op == undo.Linked && source != "":
		// What is written under either name shows under both.
		return errors.Join(set(tx, f, source), set(tx, from, source))
	case op == undo.Linked, op == undo.Copied:
		copied, err := sourceOf(tx.Reader, from)
		return errors.Join(err, set(tx, f, copied))
	}
	return nil
}

// set gives one file a source, or none.
func set(tx *store.Tx, f file, source string) error {
	if f.instructs() {
		return nil
	}
	if source == "" {
		if err := tx.DeleteOrigins(f.key()); err != nil {
			return err
		}
		// Only a folder's origin needs a row to say that it does not hold.
		if inherited, err := sourceOf(tx.Reader, f); inherited == "" || err != nil {
			return err
		}
	}
	return tx.PutOrigin(store.Origin{Name: f.key(), Source: source})
}

// move takes along the origins of a file, or of a folder and all in it. It vouches for
// nothing, since that would also cover what arrives in a folder later.
func move(tx *store.Tx, from, to file) error {
	source, err := sourceOf(tx.Reader, from)
	if err != nil {
		return err
	}
	err = errors.Join(tx.DeleteOrigins(to.key()), tx.MoveOrigins(from.key(), to.key()), tx.DeleteOrigins(from.key()))
	if source != "" {
		err = errors.Join(err, set(tx, to, source))
	}
	for _, folder := range arrivals {
		if rest, above := strings.CutPrefix(folder.Name, from.name+"/"); above && from.working {
			err = errors.Join(err, set(tx, to.child(rest), folder.Source))
		}
	}
	return err
}
