package undo_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func put(name, text string) backend.Change { return backend.Change{Name: name, Data: []byte(text)} }

func (h *home) useCheckouts() {
	h.files = backend.Backend{Kind: backend.Store, DB: h.env.DB, Checkouts: &backend.Checkouts{
		DB: h.env.DB, Log: h.env.Log, Home: h.env.Home, Agents: map[string]string{h.dir: "main"},
	}}
	h.start()
}

// contents returns some files of the turn's folder, with "-" for one that is missing.
func (h *home) contents(names ...string) (all []string) {
	folder, err := h.files.OpenAt(backend.Place{Space: h.files.Space(h.turn()), Dir: h.dir})
	require.NoError(h, err)
	defer func() { require.NoError(h, folder.Close()) }()
	for _, name := range names {
		data, err := folder.Read(name)
		if errors.Is(err, os.ErrNotExist) {
			data, err = []byte("-"), nil
		}
		require.NoError(h, err)
		all = append(all, string(data))
	}
	return all
}

func TestAToolsChangesAreTakenBackOnEveryBackend(t *testing.T) {
	for name, use := range map[string]func(*home){
		"disk":      func(*home) {},
		"state":     func(h *home) { h.files = backend.Backend{Kind: backend.State, DB: h.env.DB} },
		"store":     func(h *home) { h.files = backend.Backend{Kind: backend.Store, DB: h.env.DB} },
		"checkouts": (*home).useCheckouts,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			use(h)
			h.start()
			names := []string{"a", "empty", "SOUL.md", "d/e/new", "kept"}
			require.NoError(t, h.apply(put("a", "one"), put("empty", ""), put("SOUL.md", "calm"), put("kept", "1")))
			require.NoError(t, h.apply(put("a", "two"), backend.Change{Name: "empty", Remove: true}, put("SOUL.md", "loud"), put("d/e/new", "x"), put("kept", "2")))
			require.Error(t, h.apply(put("a", "three"), put("d", "a folder")))
			require.NoError(t, h.apply(put("a", "two"), put(".chela/output/1.txt", "scratch")))
			byHand, err := h.files.OpenAt(backend.Place{Space: h.files.Space(h.turn()), Dir: h.dir})
			require.NoError(t, err)
			require.NoError(t, errors.Join(byHand.Apply(put("kept", "3")), byHand.Close()))

			require.Equal(t, []string{"kept: it has been changed since"}, h.undo().Left)
			require.Equal(t, []string{"one", "", "calm", "-", "3"}, h.contents(names...))
			require.NoDirExists(t, h.dir+"/d")
			require.Empty(t, h.takeBack(undo.Choice{Redo: true}).Left)
			require.Equal(t, []string{"two", "-", "loud", "x", "3"}, h.contents(names...))
			h.undo()
			h.undo()
			require.Equal(t, []string{"-", "-", "-", "-", "3"}, h.contents(names...))
		})
	}
}

func TestToolsAndCommandsAreUndoneInTurn(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles + "; ln -s notes alias")
	before := h.tree()
	require.NoError(t, h.apply(put("alias/n.md", "by a tool")))
	h.run(`echo more >> notes/n.md`)
	folder, err := h.files.Open(h.turn())
	require.NoError(t, err)
	require.NoError(t, errors.Join(backend.WriteFrom(t.Context(), folder, "notes/n.md", strings.NewReader("a download")), folder.Close()))
	for range 3 {
		require.Equal(t, []string{"restored notes/n.md"}, h.undo().Restored)
	}
	require.Equal(t, before, h.tree())
}

func TestANoteIsTakenBack(t *testing.T) {
	for _, shared := range []bool{false, true} {
		t.Run(map[bool]string{false: "on disk", true: "shared by nodes"}[shared], func(t *testing.T) {
			h := newHome(t)
			if shared {
				h.useCheckouts()
			}
			for _, dir := range []string{h.dir, filepath.Join(h.env.Home, "memory", "notes", "main", "ann")} {
				require.NoError(t, os.MkdirAll(dir, 0o700))
				note := filepath.Join(dir, "MEMORY.md")
				for _, text := range []string{"- tea\n", "- tea\n- coffee\n"} {
					require.NoError(t, h.Write(h.turn(), dir, "MEMORY.md", func() error {
						if shared {
							return h.files.Checkouts.Commit(backend.Edit{Dir: dir, Change: put("MEMORY.md", text)})
						}
						return os.WriteFile(note, []byte(text), 0o644)
					}))
				}
				require.Equal(t, []string{"restored MEMORY.md"}, h.undo().Restored)
				data, err := os.ReadFile(note)
				require.NoError(t, err)
				require.Equal(t, "- tea\n", string(data))
				require.Equal(t, []string{"removed MEMORY.md"}, h.undo().Restored)
				require.NoFileExists(t, note)
			}
		})
	}
}

func TestTheObserverIsToldOfAToolAndOfARestore(t *testing.T) {
	h := newHome(t)
	require.NoError(t, h.apply(put("a", "one"), put("b", "two"), put("c", "three")))
	require.NoError(t, os.Symlink("c", h.dir+"/link"))
	h.observe()
	folder, err := h.files.Open(h.turn())
	require.NoError(t, err)
	_, err = folder.Read("a")
	require.NoError(t, errors.Join(err, folder.Apply(put("a", "one more"), put("b", "other"))))
	file, err := backend.OpenFile(t.Context(), folder, "link")
	require.NoError(t, err)
	require.NoError(t, errors.Join(file.Close(), folder.Close()))
	require.Equal(t, []string{"read a", "copied copy a", "written a", "copied copy b", "written b", "replaced b", "read c"}, h.events)
	h.events = nil
	h.undo()
	require.Equal(t, []string{"copied copy b", "copied b copy", "copied copy a", "copied a copy"}, h.events)

	h.Observer = func(*store.Tx, *turn.Turn, []undo.Event) error { return errors.New("refused") }
	require.ErrorContains(t, h.apply(put("a", "unrecorded")), "nothing was changed")
	require.Equal(t, "one", h.read("a"))
}

func TestTheOldestTurnsOfWhoeverKeepsMostMakeRoom(t *testing.T) {
	h := newHome(t, func(c *undo.Config) { c.MaxMB = 1 })
	require.NoError(t, h.apply(put("mine", "text")))
	owner := h.owner
	h.owner.Role, h.owner.Sender.ID = turn.Member, "ann"
	for _, letter := range []string{"a", "b", "c", "d", "e"} {
		require.NoError(t, h.apply(put("big", strings.Repeat(letter, 400<<10))))
	}
	require.Equal(t, 2, h.copies())
	turns, err := h.env.DB.UndoTurns(h.owner.User(), "")
	require.NoError(t, err)
	require.Len(t, turns, 2)
	h.undo()
	require.Equal(t, "d", h.read("big")[:1])
	h.owner = owner
	require.Equal(t, []string{"removed mine"}, h.undo().Restored)
}

func TestOldChangesAndStrayCopiesArePruned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := openHome(t)
		for _, text := range []string{"one", "two"} {
			require.NoError(t, h.apply(put("a", text)))
		}
		time.Sleep(13 * 24 * time.Hour)
		require.NoError(t, h.apply(put("a", "three")))
		require.NoError(t, h.Prune())
		require.Equal(t, 2, h.copies())
		time.Sleep(25 * time.Hour)
		require.NoError(t, h.Prune())
		require.Equal(t, 1, h.copies())

		require.NoError(t, h.env.DB.Update(func(tx *store.Tx) error { return tx.DeleteUndoTurn(3) }))
		require.NoError(t, h.Prune())
		require.Zero(t, h.copies())
	})
}

func TestAForgottenConversationLeavesNothing(t *testing.T) {
	h := newHome(t)
	require.NoError(t, h.apply(put("a", "private")))
	require.NoError(t, h.apply(put("a", "other")))
	forgotten := h.turn().Claim.Conversation
	require.NoError(t, h.env.DB.Update(func(tx *store.Tx) error { return tx.Reset(h.owner.Session) }))
	require.NoError(t, h.apply(put("b", "later")))
	require.NoError(t, h.env.DB.Update(func(tx *store.Tx) error { return h.Forget(tx, forgotten) }))
	require.Zero(t, h.copies())
	require.Equal(t, []string{"removed b"}, h.undo().Restored)
	h.nothingToUndo()
}
