package undo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The limits of a diff. laterTurns is how many are searched for the text that a file had afterwards.
const (
	maxDiffFiles, maxDiffLines = 20, 400
	maxDiffBytes               = 256 << 10
	laterTurns                 = 50
)

// DiffParams are the parameters of [DiffMethod].
type DiffParams struct {
	ID int64 `json:"id"`
}

// A FileDiff has the lines of a unified diff. Note says why there are none, or not all.
type FileDiff struct {
	Name  string   `json:"name"`
	Lines []string `json:"lines"`
	Note  string   `json:"note,omitzero"`
}

// A version is a file's state before a step, whose copy is in that step's batch.
type version struct {
	*step
	batch string
}

func (v version) isOf(other *step) bool {
	return v.place == other.place && (v.Stored == nil) == (other.Stored == nil) && (v.Stored == nil || *v.Stored == *other.Stored)
}

// versionsIn returns the changes of files' contents in some turns, each turn's in their order.
func (k *Keeper) versionsIn(turns []store.UndoTurn) (all []version, err error) {
	for _, t := range turns {
		batches, err := load(k.env.DB.Reader, t.ID)
		if err != nil {
			return nil, err
		}
		for _, b := range batches {
			for _, s := range b.Steps {
				if s.isFile() && !s.Attributes && (s.Before.Kind == regular || s.After.Kind == regular) {
					all = append(all, version{s, b.id})
				}
			}
		}
	}
	return all, nil
}

func (k *Keeper) diff(_ context.Context, caller rpc.Caller, p DiffParams) (diffs []FileDiff, err error) {
	turns, err := k.env.DB.UndoTurns(viewer(new(caller.Authority(""))))
	i := slices.IndexFunc(turns, func(t store.UndoTurn) bool { return t.ID == p.ID })
	if err != nil {
		return nil, err
	} else if i < 0 {
		return nil, turn.Notice(fmt.Sprintf("You have no change %d here. The list of changes has their numbers.", p.ID))
	}
	own, ownErr := k.versionsIn(turns[i : i+1])
	later, laterErr := k.versionsIn(turns[max(0, i-laterTurns):i])
	for len(own) > 0 {
		if len(diffs) == maxDiffFiles {
			diffs = append(diffs, FileDiff{Name: "More files", Note: fmt.Sprintf("Only the first %d are compared.", maxDiffFiles)})
			break
		}
		first, after := own[0], state{}
		own = slices.DeleteFunc(own, func(v version) bool {
			if first.isOf(v.step) {
				after = v.After
			}
			return first.isOf(v.step)
		})
		diffs = append(diffs, k.compare(first, after, later))
	}
	return diffs, errors.Join(ownErr, laterErr)
}

func (k *Keeper) compare(first version, after state, later []version) FileDiff {
	d := FileDiff{Name: strings.ToValidUTF8(string(first.Name), "?")}
	if max(first.Before.Size, after.Size) > maxDiffBytes {
		d.Note = fmt.Sprintf("It is larger than %d KB, and is not compared.", maxDiffBytes>>10)
		return d
	}
	was, wasErr := k.contentBefore(first)
	became, err := k.contentAfter(first, after, later)
	isText := func(data []byte) bool { return utf8.Valid(data) && !bytes.ContainsRune(data, 0) }
	switch {
	case wasErr != nil:
		d.Note = "Its earlier text was not kept."
	case err != nil:
		d.Note = "It has been changed since, so this change cannot be shown by itself."
	case !isText(was) || !isText(became):
		d.Note = "It is not text."
	default:
		// Secrets are masked first, as a part of a private key would not be recognised.
		lines := strings.Split(udiff.Unified("a", "b", k.env.Secrets.Redact(string(was)), k.env.Secrets.Redact(string(became))), "\n")
		d.Lines = slices.DeleteFunc(lines[min(2, len(lines)):], func(line string) bool { return line == "" || line[0] == '\\' })
	}
	if more := len(d.Lines) - maxDiffLines; more > 0 {
		d.Lines, d.Note = d.Lines[:maxDiffLines], fmt.Sprintf("%d more lines are not shown.", more)
	}
	return d
}

func (k *Keeper) contentBefore(v version) ([]byte, error) {
	switch {
	case v.Before.Kind == absent:
		return nil, nil
	case v.Before.Image == "":
		return nil, os.ErrNotExist
	case v.Stored != nil:
		return k.env.DB.UndoBlob(v.batch, v.Before.Image)
	}
	return os.ReadFile(k.copyOf(v.batch, v.Before.Image))
}

// contentAfter finds a file's content in a state: in the copy that a later change kept, or else in the file itself.
func (k *Keeper) contentAfter(of version, after state, later []version) (data []byte, err error) {
	if after.Kind == absent {
		return nil, nil
	}
	if i := slices.IndexFunc(later, func(v version) bool { return v.isOf(of.step) && v.Before.Image != "" && v.Before.same(after) }); i >= 0 {
		return k.contentBefore(later[i])
	}
	var now state
	if of.Stored != nil {
		now, data, err = k.readStored(*of.Stored, string(of.Name))
	} else {
		now, err = lookFor(of.place, after)
	}
	if err != nil || now.Kind != regular || !now.same(after) {
		return nil, errors.Join(err, ErrChangedSince)
	} else if of.Stored != nil {
		return data, nil
	}
	err = of.in(func(dir *os.Root, base string) error {
		file, err := workspace.OpenUnlinked(dir, base)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxDiffBytes))
		return err
	})
	return data, err
}
