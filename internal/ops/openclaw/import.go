// Package openclaw moves an OpenClaw state folder into a Chela home.
//
// It only reads the source. Each thing that it carries over is noted in the database,
// so a second run adds what is new and brings back nothing that was since removed.
package openclaw

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/store"
)

// Options configure an import.
type Options struct {
	// Source is OpenClaw's folder, and Home is Chela's. The caller holds Home's lock,
	// unless it is a dry run.
	Source, Home string
	Environ      []string
	DryRun       bool
	// Owners are senders, as "channel:id", who become owners.
	Owners []string
	// Listening reports whether a program listens on a port of this host.
	Listening func(port int) bool
	// Progress is told how far a step has come.
	Progress func(step string, done, total int)
}

// A Report says what a run has added, or would add.
type Report struct {
	DryRun        bool `json:"dryRun"`
	Settings      int  `json:"settings"`
	Variables     int  `json:"variables"`
	Files         int  `json:"files"`
	Conversations int  `json:"conversations"`
	Messages      int  `json:"messages"`
	Jobs          int  `json:"jobs"`
	Senders       int  `json:"senders"`
	Devices       int  `json:"devices"`
	// Agents and Owners are all that the source has, new or not.
	Agents []string `json:"agents"`
	Owners []string `json:"owners"`
	// Left is what was not carried over.
	Left     []Left   `json:"left"`
	Warnings []string `json:"warnings"`
}

// Left is one thing that stays behind.
type Left struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

type importer struct {
	Options
	Report
	db      *store.DB
	scratch string
	// state is the database of the SQLite layout, or nil.
	state *database
	// agentData has each agent's database, in that layout.
	agentData map[string]*database

	// theirs is OpenClaw's config, which becomes Chela's step by step.
	theirs *json5.Node
	agents []agent
	vars   variables
	// sharedMain says that all direct chats shared the main session.
	sharedMain bool
	// mainKey is the source's name for that session.
	mainKey string
	senders []sender
	// ours is Chela's config with the import applied.
	ours    *config.Config
	secrets secret.Redactor
}

// Import carries a folder over. What it cannot carry is in the report, and no error.
func Import(ctx context.Context, o Options) (Report, error) {
	im := &importer{Options: o, Report: Report{DryRun: o.DryRun}, agentData: map[string]*database{}}
	defer im.close()
	for _, step := range []func(context.Context) error{
		im.readConfig, im.open, im.warnIfRunning, im.findSenders,
		im.importConfig, im.importFiles, im.importSenders, im.importSessions, im.importJobs, im.importDevices, im.listRest,
	} {
		err := context.Cause(ctx)
		if err == nil {
			err = step(ctx)
		}
		if err != nil {
			return im.Report, errors.New(im.secrets.Redact(err.Error()))
		}
	}
	return im.Report, nil
}

func (im *importer) open(context.Context) (err error) {
	if im.scratch, err = os.MkdirTemp("", "chela-import-"); err != nil {
		return err
	}
	if im.state, err = im.openDatabase("state", "openclaw.sqlite"); err != nil {
		return err
	}
	for _, id := range im.agentFolders() {
		if im.agentData[id], err = im.openDatabase("agents", id, "agent", "openclaw-agent.sqlite"); err != nil {
			return err
		}
	}
	file := filepath.Join(im.Home, store.FileName)
	if im.Options.DryRun {
		// A dry run does the same work on a copy of the database.
		original := file
		file = filepath.Join(im.scratch, store.FileName)
		if exists(original) {
			if err := store.Snapshot(original, file); err != nil {
				return err
			}
		}
	}
	im.db, err = store.Open(file)
	return err
}

// close ignores errors: every write was committed, and the rest was only read.
func (im *importer) close() {
	if im.db != nil {
		_ = im.db.Close()
	}
	im.state.close()
	for _, data := range im.agentData {
		data.close()
	}
	_ = os.RemoveAll(im.scratch)
}

func (im *importer) skip(what, why string, args ...any) {
	if left := (Left{what, im.secrets.Redact(fmt.Sprintf(why, args...))}); !slices.Contains(im.Left, left) {
		im.Left = append(im.Left, left)
	}
}

func (im *importer) warn(text string, args ...any) {
	im.Warnings = append(im.Warnings, fmt.Sprintf(text, args...))
}

// importedMarker is the note that a thing has been imported.
func importedMarker(kind, id string) store.State[bool] {
	return store.State[bool]("openclaw " + kind + " " + id)
}

// once runs add unless an earlier import has, and reports whether it added anything.
func (im *importer) once(kind, id string, add func(*store.Tx) (bool, error)) (added bool, err error) {
	err = im.db.Update(func(tx *store.Tx) error {
		done, err := importedMarker(kind, id).Get(tx.Reader)
		if done || err != nil {
			return err
		}
		if added, err = add(tx); err != nil {
			return err
		}
		return importedMarker(kind, id).Set(tx, true)
	})
	return added && err == nil, err
}

func (im *importer) warnIfRunning(context.Context) error {
	const why = "Stop it before you start Chela, or both will poll the bot and fire the jobs."
	port := 18789
	if text, _ := config.Expand(im.vars.all, textAt(im.theirs, "gateway", "port")); text != "" {
		// If the text is not a number, the default port stays.
		_, _ = fmt.Sscan(text, &port)
	}
	if port != 0 && im.Listening(port) {
		im.warn("OpenClaw seems to be running, on port %d. %s Then import again, to get its last messages.", port, why)
	}
	for _, file := range []string{".config/systemd/user/openclaw-gateway.service", "Library/LaunchAgents/ai.openclaw.gateway.plist"} {
		if exists(filepath.Join(im.userHome(), file)) {
			im.warn("OpenClaw is installed as a service, and starts at each login. %s `openclaw gateway uninstall` removes it.", why)
		}
	}
	return nil
}

// listRest names what else the folder holds.
func (im *importer) listRest(context.Context) error {
	entries, err := os.ReadDir(im.Source)
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case strings.HasPrefix(name, configName), strings.Contains(name, ".migrated"), slices.Contains(im.includedFiles(), name),
			slices.Contains([]string{".env", "agents", "credentials", "cron", "devices", "skills", "state"}, name),
			slices.ContainsFunc(im.agents, func(a agent) bool { return a.workspace == im.path(name) }):
		case name == "memory":
			im.skip(name, "it is a search index, and Chela builds its own from the notes")
		case name == "exec-approvals.json":
			im.skip(name, "commands run in Chela's sandbox, and ask only to leave it")
		case name == "media":
			im.skip(name, "it has the files that chats sent; copy those that you need to the workspace")
		default:
			im.skip(name, "Chela has no use for it")
		}
	}
	if im.state != nil {
		im.skip("the rest of state/openclaw.sqlite", "command approvals, tasks, plugins' state and the secret store, but for keys that the config names, have no place in Chela")
	}
	return err
}

func (im *importer) path(parts ...string) string {
	return filepath.Join(append([]string{im.Source}, parts...)...)
}

func (im *importer) userHome() string { return im.vars.all.Get("HOME") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// contains reports whether path is dir or lies in it, once links are followed.
func contains(dir, path string) bool {
	return paths.Within(paths.Resolve(dir), paths.Resolve(path))
}

// Check refuses a source that is no OpenClaw folder, or that an import would write to.
func Check(source, home string) error {
	if !exists(filepath.Join(source, configName)) && !exists(filepath.Join(source, "agents")) {
		return fmt.Errorf("%s has neither %s nor agents/; name OpenClaw's state folder, which is usually ~/.openclaw", source, configName)
	}
	if contains(source, home) {
		return fmt.Errorf("%s, which is Chela's home, lies in %s; set CHELA_HOME to a folder of its own", home, source)
	}
	return nil
}
