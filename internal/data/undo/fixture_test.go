package undo_test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/turn"
)

func init() { reexec.Dispatch(sandbox.Roles()...) }

var box = sandbox.New(sandbox.Options{Path: "/usr/bin:/bin"})

// A home is a keeper with a workspace and a granted folder.
type home struct {
	testing.TB
	*undo.Keeper
	env          *feature.Env
	files        backend.Backend
	dir, granted string
	owner        turn.Authority
	turns        int
	// meddle, if set, takes a command's journal before it runs, and returns what ends that.
	meddle func(*sandbox.Command, *undo.Journal) (end func() error)
	// events has what the observer was told, with names from the workspace.
	events []string
}

func newHome(t *testing.T, change ...func(*undo.Config)) *home {
	t.Parallel()
	return openHome(t, change...)
}

func openHome(t testing.TB, change ...func(*undo.Config)) *home {
	h := &home{TB: t, granted: paths.Resolve(t.TempDir()), owner: turn.HostAuthority(turn.NewSessionKey("main", turn.MainSession))}
	h.env = &feature.Env{Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Zone: time.UTC, Cache: feature.NewCache(nil)}
	h.env.Home = paths.Resolve(t.TempDir())
	db, err := store.Open(filepath.Join(h.env.Home, store.FileName))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	h.env.DB = db
	h.dir = filepath.Join(h.env.Home, "workspace")
	h.env.Agents = []feature.Agent{{ID: "main", Workspace: h.dir}}
	require.NoError(t, os.MkdirAll(h.dir, 0o700))
	require.NoError(t, os.MkdirAll(h.env.Home+"/sandbox", 0o700))
	h.start(change...)
	return h
}

func (h *home) start(change ...func(*undo.Config)) {
	var c undo.Config
	c.SetDefaults()
	for _, f := range change {
		f(&c)
	}
	h.files.Recorder = nil
	h.Keeper = undo.New(h.env, c, h.files)
	h.files.Recorder = h.Keeper
}

// observe has events noted from now on. Undo's own copies go by the name "copy".
func (h *home) observe() {
	name := func(path string) string {
		if strings.HasPrefix(path, filepath.Join(h.env.Home, undo.Folder)) {
			return "copy"
		}
		return strings.NewReplacer(h.dir+"/", "", h.granted, "GRANTED", h.env.Home, "HOME").Replace(path)
	}
	h.Observer = func(_ *store.Tx, _ *turn.Turn, events []undo.Event) error {
		for _, e := range events {
			if e.Op != undo.Removed || name(e.Path) != "copy" {
				h.events = append(h.events, strings.TrimSpace(fmt.Sprint(e.Op, " ", name(e.Path), " ", name(e.From))))
			}
		}
		return nil
	}
}

func (h *home) turn() *turn.Turn {
	h.turns++
	t := &turn.Turn{Request: *turn.NewRequest(h.owner, turn.FromUser, fmt.Sprint("test:", h.turns), "go"), Dir: h.dir}
	require.NoError(h, h.env.DB.Update(func(tx *store.Tx) (err error) {
		t.Claim.Conversation, err = tx.OpenConversation(t.Session, t.User())
		return err
	}))
	return t
}

// command returns a script as a command of a turn's, with its journal.
func (h *home) command(t *turn.Turn, script string) (sandbox.Command, *undo.Journal) {
	level, why := box.Detect()
	if !level.Observed() {
		need.Missing(h.TB, "this host cannot see what commands change: %v", why)
	}
	c := sandbox.Command{Args: box.Shell(script), Workspace: h.dir, Home: h.env.Home + "/sandbox", Write: []string{h.granted}, Env: map[string]string{"GRANTED": h.granted}}
	journal, err := h.Watch(t, &c, level, script)
	require.NoError(h, err)
	return c, journal
}

// run runs scripts as the commands of one new turn.
func (h *home) run(scripts ...string) {
	h.Helper()
	t := h.turn()
	for _, script := range scripts {
		var out strings.Builder
		c, journal := h.command(t, "set -e; "+script)
		c.Stdout, c.Stderr = &out, &out
		end := func() error { return journal.Close(false) }
		if h.meddle != nil {
			end = h.meddle(&c, journal)
		}
		err := box.Run(h.Context(), c)
		require.NoError(h, err, "%s\n%s", script, &out)
		require.NoError(h, end())
	}
}

// pauseAndKill has commands seem to pause before some of their changes, and half of them end by a kill.
func (h *home) pauseAndKill(sometimes func() bool) {
	h.meddle = func(c *sandbox.Command, journal *undo.Journal) func() error {
		observe := c.Observe
		c.Observe = func(e sandbox.FileEvent) {
			// A program sets the attributes of a file that it may still hold open.
			if e.Op != sandbox.OpFailed && e.Op != sandbox.OpAttributes && e.Op != sandbox.OpQuiet && sometimes() {
				observe(sandbox.FileEvent{Op: sandbox.OpQuiet})
			}
			observe(e)
		}
		return func() error {
			if sometimes() {
				return journal.Close(false)
			}
			journal.Abandon()
			return h.Feature(nil).Start()
		}
	}
}

// byHand runs a script that undo knows nothing of.
func (h *home) byHand(script string) {
	h.Helper()
	var out strings.Builder
	c := sandbox.Command{Args: box.Shell("set -e; " + script), Workspace: h.dir, Env: map[string]string{"GRANTED": h.granted}, Unconfined: true, Stdout: &out, Stderr: &out}
	err := box.Run(h.Context(), c)
	require.NoError(h, err, "%s\n%s", script, &out)
}

// apply makes changes as a file tool does, in a new turn.
func (h *home) apply(changes ...backend.Change) error {
	folder, err := h.files.Open(h.turn())
	require.NoError(h, err)
	defer func() { require.NoError(h, folder.Close()) }()
	return folder.Apply(changes...)
}

func (h *home) takeBack(choice undo.Choice) undo.Report {
	h.Helper()
	report, err := h.TakeBack(context.Background(), h.owner, choice)
	require.NoError(h, err)
	return report
}

func (h *home) undo() undo.Report { return h.takeBack(undo.Choice{}) }

func (h *home) nothingToUndo() {
	h.Helper()
	_, err := h.TakeBack(context.Background(), h.owner, undo.Choice{})
	require.ErrorContains(h, err, "nothing to undo")
}

func (h *home) read(name string) string {
	h.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	require.NoError(h, err)
	return string(data)
}

// tree describes all that the workspace and the granted folder hold.
func (h *home) tree() map[string]string {
	all := map[string]string{}
	for _, top := range []string{h.dir, h.granted} {
		require.NoError(h, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
			require.NoError(h, err)
			all[path] = info.Mode().String()
			if info.Mode().IsRegular() {
				data, err := os.ReadFile(path)
				all[path] += fmt.Sprintf(" %q %d", data, info.ModTime().UnixNano())
				return err
			}
			target, _ := os.Readlink(path)
			all[path] += target
			return nil
		}))
	}
	return all
}

// copies counts the files that undo keeps on disk.
func (h *home) copies() int {
	found, err := filepath.Glob(filepath.Join(h.env.Home, undo.Folder, "*", "*"))
	require.NoError(h, err)
	return len(found)
}
