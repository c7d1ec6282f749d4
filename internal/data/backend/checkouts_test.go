package backend

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/property"
	"github.com/chela-agent/chela/internal/testkit/services"
)

func newDB(t *testing.T) *store.DB {
	open, dsn := store.Open, services.SuiteDSN(t)
	if dsn != "" {
		open = store.OpenPostgres
	}
	db, err := open(cmp.Or(dsn, filepath.Join(t.TempDir(), "db")))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// A node has a home folder of its own.
type node struct {
	*Checkouts
	t   require.TestingT
	dir string
}

func newNode(t *testing.T, db *store.DB) *node {
	home := t.TempDir()
	dir := filepath.Join(home, "workspace")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return &node{&Checkouts{DB: db, Log: slog.New(slog.DiscardHandler), Home: home, Agents: map[string]string{dir: "main"}}, t, dir}
}

func (n *node) edit(name, text string) {
	require.NoError(n.t, os.MkdirAll(filepath.Dir(filepath.Join(n.dir, name)), 0o700))
	require.NoError(n.t, os.WriteFile(filepath.Join(n.dir, name), []byte(text), 0o600))
}

func (n *node) remove(name string) { require.NoError(n.t, os.RemoveAll(filepath.Join(n.dir, name))) }

// synced returns the workspace's files after a sync.
func (n *node) synced() map[string]string {
	require.NoError(n.t, n.Sync(n.dir))
	return filesIn(n.dir)
}

func filesIn(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil && name != ledgerName {
			files[name] = string(data)
		}
		return nil
	})
	return files
}

func (n *node) aside() []string { return slices.Sorted(maps.Values(filesIn(n.conflicts()))) }

func (n *node) folder() Folder {
	folder, err := Backend{Kind: Store, DB: n.DB, Checkouts: n.Checkouts}.OpenAt(Place{Space: store.Space{Agent: "main"}, Dir: n.dir})
	require.NoError(n.t, err)
	return folder
}

func (n *node) apply(changes ...Change) error {
	folder := n.folder()
	defer func() { _ = folder.Close() }()
	return folder.Apply(changes...)
}

type files = map[string]string

func TestEditsByHandReachOtherNodes(t *testing.T) {
	db := newDB(t)
	a, b := newNode(t, db), newNode(t, db)
	for _, name := range []string{"SOUL.md", "skills/x/SKILL.md", "skills/x/.git/HEAD", "scratch.txt"} {
		a.edit(name, "one")
	}
	a.synced()
	require.Equal(t, files{"SOUL.md": "one", "skills/x/SKILL.md": "one"}, b.synced())

	// The new text has the same size, and perhaps the same time.
	b.edit("SOUL.md", "two")
	b.remove("skills/x")
	b.edit("skills/x", "a file now")
	a.remove("skills/x/.git")
	b.synced()
	require.Equal(t, files{"SOUL.md": "two", "skills/x": "a file now", "scratch.txt": "one"}, a.synced())
	require.Empty(t, slices.Concat(a.Problems(), b.Problems()))
}

func TestAClashKeepsBothSides(t *testing.T) {
	db := newDB(t)
	a, b := newNode(t, db), newNode(t, db)
	require.NoError(t, a.apply(Change{Name: "SOUL.md"}, Change{Name: "USER.md"}, Change{Name: "MEMORY.md"}))
	b.synced()
	b.edit("SOUL.md", "by hand")
	b.edit("USER.md", "edited, and deleted there")
	b.remove("MEMORY.md")
	require.NoError(t, a.apply(Change{Name: "SOUL.md", Data: []byte("by tool")}, Change{Name: "USER.md", Remove: true}, Change{Name: "MEMORY.md", Data: []byte("new")}))
	require.Equal(t, files{"SOUL.md": "by tool", "MEMORY.md": "new"}, b.synced())
	require.Equal(t, []string{"by hand", "edited, and deleted there"}, b.aside())
	require.Contains(t, b.Problems()[0], b.conflicts())
}

func TestALostFolderOrDatabaseDeletesNothing(t *testing.T) {
	a := newNode(t, newDB(t))
	a.edit("SOUL.md", "kept")
	want := a.synced()
	a.remove(".")
	require.Equal(t, want, a.synced())
	a.edit(ledgerName, "{damaged")
	require.Equal(t, want, a.synced())

	a.DB = newDB(t)
	require.Equal(t, want, a.synced())
	require.Equal(t, want, newNode(t, a.DB).synced())

	k := a.open(a.dir)
	backup, err := k.head.Get(a.DB.Reader)
	require.NoError(t, err)
	require.NoError(t, a.apply(Change{Name: "SOUL.md", Data: []byte("later")}, Change{Name: "USER.md", Data: []byte("new")}))
	require.NoError(t, a.DB.Update(func(tx *store.Tx) error {
		return cmp.Or(tx.DeleteFile(k.space, "USER.md"), tx.PutFile(k.space, "SOUL.md", []byte("kept")), k.head.Set(tx, backup))
	}))
	require.Equal(t, files{"SOUL.md": "kept", "USER.md": "new"}, a.synced())
	require.Equal(t, []string{"later"}, a.aside())
}

func TestStarterFilesNeverWin(t *testing.T) {
	db := newDB(t)
	early, old, late := newNode(t, db), newNode(t, db), newNode(t, db)
	require.NoError(t, cmp.Or(workspace.Seed(early.dir, true), workspace.Seed(late.dir, true)))
	early.synced()
	old.edit("SOUL.md", "mine")
	old.synced()
	old.remove("BOOTSTRAP.md")
	want := old.synced()
	require.Equal(t, "mine", want["SOUL.md"])
	require.NotContains(t, want, "BOOTSTRAP.md")
	for _, n := range []*node{late, early, old} {
		require.Equal(t, want, n.synced())
		require.Empty(t, n.Problems())
	}
}

func TestWhatCannotBeSharedIsReportedAndLeftAlone(t *testing.T) {
	db := newDB(t)
	a, b, outside := newNode(t, db), newNode(t, db), t.TempDir()
	require.NoError(t, a.apply(Change{Name: "skills/x/SKILL.md", Data: []byte("one")}, Change{Name: "USER.md", Data: []byte("one")}))
	b.synced()
	b.remove("skills/x")
	require.NoError(t, os.Symlink(outside, filepath.Join(b.dir, "skills/x")))
	require.NoError(t, os.Truncate(filepath.Join(b.dir, "USER.md"), maxFileBytes+1))
	require.NoError(t, b.Sync(b.dir))
	require.Regexp(t, `USER.md is not shared.*16 MiB.*\n.*skills/x is not shared.*a link`, strings.Join(b.Problems(), "\n"))
	require.ErrorContains(t, b.apply(Change{Name: "skills/x/new"}), "a link")
	require.ErrorContains(t, b.apply(Change{Name: "skills/.git/new"}), "do not share")

	require.NoError(t, a.apply(Change{Name: "skills/x/SKILL.md", Data: []byte("two")}))
	require.NoError(t, b.Sync(b.dir))
	require.Empty(t, filesIn(outside))
	require.Equal(t, files{"skills/x/SKILL.md": "two", "USER.md": "one"}, a.synced())
	b.remove("skills/x")
	b.edit("USER.md", "small")
	require.Equal(t, files{"skills/x/SKILL.md": "two", "USER.md": "small"}, b.synced())
	require.Empty(t, b.Problems())
}

func TestARefusalLeavesTheDatabaseAndTheCheckoutAsTheyWere(t *testing.T) {
	a := newNode(t, newDB(t))
	require.NoError(t, a.apply(Change{Name: "SOUL.md", Data: []byte("old")}))
	require.ErrorContains(t, a.apply(Change{Name: "SOUL.md"}, Change{Name: "big", Data: make([]byte, maxFileBytes+1)}), "larger than")
	require.Equal(t, files{"SOUL.md": "old"}, a.synced())
}

func TestNodesThatChangeOneFileLoseNoChange(t *testing.T) {
	db := newDB(t)
	nodes := []*node{newNode(t, db), newNode(t, db), newNode(t, db)}
	for _, name := range []string{"MEMORY.md", "plain.txt"} {
		var all sync.WaitGroup
		var want []string
		for i := range 12 {
			want = append(want, fmt.Sprint(i))
			all.Go(func() {
				assert.NoError(t, Afresh(func() error {
					folder := nodes[i%3].folder()
					defer func() { _ = folder.Close() }()
					data, err := folder.Read(name)
					if err != nil && !errors.Is(err, fs.ErrNotExist) {
						return err
					}
					return folder.Apply(Change{Name: name, Data: fmt.Appendln(data, i)})
				}))
			})
		}
		all.Wait()
		folder := nodes[0].folder()
		data, err := folder.Read(name)
		require.NoError(t, cmp.Or(err, folder.Close()))
		require.ElementsMatch(t, want, strings.Fields(string(data)))
	}
}

// A text may only go where somebody who had it on their disk replaced or removed it.
func TestNodesAgreeInTheEndAndLoseNoText(t *testing.T) {
	db, agents := newDB(t), 0
	property.Check(t, func(rt *rapid.T) {
		nodes, alive := []*node{newNode(t, db), newNode(t, db)}, map[string]bool{}
		agents++
		for _, n := range nodes {
			n.t, n.Agents[n.dir] = rt, fmt.Sprint("agent", agents)
		}
		for step := range rapid.IntRange(1, 8).Draw(rt, "steps") {
			n, name, text := rapid.SampledFrom(nodes).Draw(rt, "node"), rapid.SampledFrom([]string{"SOUL.md", "memory/a.md"}).Draw(rt, "name"), fmt.Sprint("text", step)
			verb := rapid.SampledFrom([]string{"edit", "remove", "sync", "tool"}).Draw(rt, "verb")
			if verb == "sync" || verb == "tool" {
				n.synced()
			}
			if verb != "sync" {
				delete(alive, filesIn(n.dir)[name])
			}
			switch verb {
			case "edit":
				n.edit(name, text)
				alive[text] = true
			case "tool":
				require.NoError(rt, n.apply(Change{Name: name, Data: []byte(text)}))
				alive[text] = true
			case "remove":
				n.remove(name)
			}
		}
		nodes[0].synced()
		final := nodes[1].synced()
		require.Equal(rt, final, nodes[0].synced())
		require.Subset(rt, slices.Concat(slices.Collect(maps.Values(final)), nodes[0].aside(), nodes[1].aside()), slices.Collect(maps.Keys(alive)))
	})
}
