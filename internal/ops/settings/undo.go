package settings

import (
	"context"
	"errors"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The kinds of change that undo is told of.
const configKind, skillKind, accessKind = "setting", "skill", "access"

func (d *desk) registerUndo() {
	// Files are no part of a transaction, so they are restored as a server is.
	d.Undo.RegisterRemote(configKind, d.restoreConfig)
	d.Undo.RegisterRemote(skillKind, d.restoreSkill)
	d.Undo.Register(accessKind, restoreAccess)
}

func encoded(v any) codec.Raw {
	data, _ := codec.Marshal(v) // These are plain structs.
	return data
}

func configChange(title string, edits config.Edits) undo.Change {
	return undo.Change{Kind: configKind, ID: title, Title: title, Before: encoded(edits.Reversed()), After: encoded(edits)}
}

func (d *desk) restoreConfig(_ context.Context, by turn.Authority, c undo.Change) (*undo.Change, undo.Apply, error) {
	var edits config.Edits
	if err := codec.Unmarshal(c.Before, &edits); err != nil {
		return nil, nil, err
	}
	if made, err := d.Config().Made(edits); made || err != nil {
		return nil, nil, err
	}
	change := configChange(c.Title, edits)
	return &change, func() (*undo.Change, error) {
		err := d.Config().Enact(edits, nil)
		if err == nil {
			if err = d.Reload(); err != nil {
				err = errors.Join(err, d.Config().Enact(edits.Reversed(), nil), d.Reload())
			}
		}
		if err != nil {
			return nil, turn.Notice(d.env.Secrets.Redact(err.Error()))
		}
		record := store.AuditRecord{Kind: "settings.undone", Who: by.User(), What: c.Title}
		if err := d.env.DB.Update(func(tx *store.Tx) error { return tx.Audit(record) }); err != nil {
			d.env.Log.Error("cannot record who took a setting back", "error", err)
		}
		return &change, nil
	}, nil
}

func skillChange(s skillSwap) undo.Change {
	c := undo.Change{Kind: skillKind, ID: s.Name, Title: "the skill " + s.Name}
	if s.From != "" {
		c.Before = encoded(s)
	}
	if s.To != "" {
		c.After = encoded(s)
	}
	return c
}

func (d *desk) restoreSkill(_ context.Context, _ turn.Authority, c undo.Change) (*undo.Change, undo.Apply, error) {
	var s skillSwap
	if err := codec.Unmarshal(either(c), &s); err != nil {
		return nil, nil, err
	}
	s.From, s.To = s.To, s.From
	if now, err := d.shelf().Installed(s.Name); err != nil || now == s.To {
		return nil, nil, err
	}
	change := skillChange(s)
	return &change, func() (*undo.Change, error) {
		if err := d.shelf().Swap(s.Name, s.From, s.To); err != nil {
			return nil, turn.Notice(err.Error())
		}
		return &change, nil
	}, nil
}

// either returns the side of a change that is there.
func either(c undo.Change) codec.Raw {
	if len(c.After) > 0 {
		return c.After
	}
	return c.Before
}

func accessChange(who pairing, letIn bool) undo.Change {
	c := undo.Change{Kind: accessKind, ID: who.Code, Title: "the access of " + who.Channel + ":" + who.Sender}
	if letIn {
		c.After = encoded(who)
	} else {
		c.Before = encoded(who)
	}
	return c
}

func restoreAccess(tx *store.Tx, by turn.Authority, c undo.Change) (*undo.Change, error) {
	var who pairing
	if err := codec.Unmarshal(either(c), &who); err != nil {
		return nil, err
	}
	now, err := tx.Pairing(who.Channel, who.Account, who.Sender)
	letIn := len(c.After) == 0
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return nil, err
	case now.Role != "" && now.Role != who.Role:
		return nil, undo.ErrChangedSince
	case letIn == (now.Role != ""):
		return nil, nil
	case letIn:
		err = channel.Approve(tx, who.stored(), by.User())
	default:
		err = channel.Revoke(tx, now, by.User())
	}
	return new(accessChange(who, letIn)), errors.Join(err, tx.ReviewAccess(by.User()))
}
