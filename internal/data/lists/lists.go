// Package lists keeps lists and notes that belong to a person, a group or the household.
//
// A note is a list whose entries are paragraphs, so each part of it has its author and its
// origin. An order is worked out from what is stored and written in the same transaction, and
// touches only the entries that it names. That is why two people can write at once.
package lists

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// The limits. Lengths are in characters.
const (
	maxLists      = 200
	maxEntries    = 500
	maxNameLength = 60
	maxItemLength = 500
	maxNoteLength = 20_000
)

// Options are what lists need of other parts.
type Options struct {
	Undo *undo.Keeper
	// InHousehold reports whether a sender is let in by name.
	InHousehold func(store.Reader, turn.Authority) (bool, error)
	// MayUse reports whether policy gives a request a tool.
	MayUse func(req *turn.Request, tool string) bool
}

type keeper struct {
	Options
	env *feature.Env
}

const hint = "For shopping and to-do lists, and notes to share, look up the tool `list`."

// Feature returns the tool `list` and the command /list.
func Feature(env *feature.Env, o Options) feature.Feature {
	k := &keeper{o, env}
	o.Undo.Register(undoKind, k.restore)
	return feature.Feature{
		Methods:  k.serve,
		Tools:    []*tool.Tool{k.tool()},
		Commands: []feature.Command{{Name: toolName, Description: "show your lists and notes, or change one", Run: k.command}},
		Prompt: func(t *turn.Turn) string {
			if !t.MayUse(toolName) || t.Guest {
				return ""
			}
			return hint
		},
	}
}

// A viewer is someone in one place, which together decide the lists that they see.
type viewer struct {
	user string
	// group is empty in a direct chat.
	group            store.Holder
	household, owner bool
}

func (k *keeper) viewerOf(db store.Reader, by *turn.Authority) (v viewer, err error) {
	v = viewer{user: by.User(), owner: by.Role == turn.Owner}
	switch {
	case by.Session.IsGroup():
		v.group = store.SessionHolder(by.Session)
	case by.Guest, by.Group && !by.HasChat():
		return v, turn.Notice("Lists are not shown in another person's session, since both of you read it.")
	case by.Group:
		v.group = store.ChatHolder(by.Address)
	case by.Author() != by.User():
		return v, turn.Notice("A job that runs in another person's chat has no lists, since it could share theirs.")
	}
	v.household, err = k.InHousehold(db, *by)
	return v, err
}

// home returns the holder of what the viewer makes, unless they share it.
func (v viewer) home() store.Holder {
	if v.group != "" {
		return v.group
	}
	return store.UserHolder(v.user)
}

func (v viewer) sees(l store.List) bool {
	switch {
	case l.Holder != store.Household:
		return l.Holder == v.home()
	case v.group != "":
		return slices.Contains(l.SharedWith, v.group)
	}
	return v.household
}

// visible returns the lists that the viewer sees, their own or their group's first.
func (v viewer) visible(db store.Reader) ([]store.List, error) {
	own, ownErr := db.Lists(v.home())
	shared, err := db.Lists(store.Household)
	return slices.DeleteFunc(append(own, shared...), func(l store.List) bool { return !v.sees(l) }), errors.Join(ownErr, err)
}

func (v viewer) isPrivate(l store.List) bool { return l.Holder == store.UserHolder(v.user) }

// refuse returns an error that a model and a person can both be shown.
func refuse(format string, args ...any) error { return turn.Notice(fmt.Sprintf(format, args...)) }
