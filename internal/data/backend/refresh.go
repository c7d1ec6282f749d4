package backend

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/turn"
)

// A Refresher keeps this node's disk up to date with the files that nodes share through
// the database. Without [Checkouts] it does nothing.
type Refresher struct {
	env       *feature.Env
	checkouts *Checkouts
	// skills is the folder of the installed skills.
	skills string
}

// NewRefresher returns the refresher of a backend.
func NewRefresher(env *feature.Env, b Backend, skillsDir string) *Refresher {
	return &Refresher{env: env, checkouts: b.Checkouts, skills: skillsDir}
}

// Feature returns the watch on the folders, and what is wrong with them.
func (r *Refresher) Feature() (f feature.Feature) {
	if r.checkouts == nil {
		return f
	}
	f.Problems = r.checkouts.Problems
	if r.env.DB.Shared() {
		f.Serve = r.watch
	}
	return f
}

// CatchUp brings the agents' folders up to date, and shares those of people that never were.
// What they saved before the move to Postgres must be there when they next write.
func (r *Refresher) CatchUp() error {
	if r.checkouts == nil {
		return nil
	}
	unshared := slices.DeleteFunc(r.peopleFolders(), func(dir string) bool {
		entries, _ := os.ReadDir(dir) // The next look at the folder reports a fault.
		return len(entries) == 0 || IsCheckedOut(dir)
	})
	return r.checkouts.Sync(append(r.agentFolders(), unshared...)...)
}

// Agents brings the instructions, skills and workflows of all agents up to date.
func (r *Refresher) Agents() error {
	if r.checkouts == nil {
		return nil
	}
	return r.checkouts.Sync(r.agentFolders()...)
}

// Agent is [Refresher.Agents] for one.
func (r *Refresher) Agent(id string) error {
	agent, exists := r.env.Agent(id)
	if r.checkouts == nil || !exists {
		return nil
	}
	return r.checkouts.Sync(agent.Workspace, r.skills)
}

// BeforeCommand is [Refresher.Agent] for a slash command. A fault must not keep /stop from working.
func (r *Refresher) BeforeCommand(req *turn.Request) {
	if err := r.Agent(req.Agent()); err != nil {
		r.env.Log.Warn("a command may see old skills and workflows", "error", err)
	}
}

// Folder returns where a turn's tools work, once its agent's files are up to date.
func (r *Refresher) Folder(t *turn.Turn) (string, error) {
	if err := r.Agent(t.Agent()); err != nil {
		return "", err
	}
	return workspace.OfTurn(r.env, t)
}

func (r *Refresher) agentFolders() []string {
	return slices.AppendSeq([]string{r.skills}, maps.Keys(r.checkouts.Agents))
}

const (
	// checkoutPulse is how soon an edit on one node's disk reaches the database.
	checkoutPulse = 2 * time.Second
	// foldersPerPulse is how many folders of people and groups are looked at each time.
	foldersPerPulse = 8
)

// peopleFolders lists the folders of people and groups that this node has.
func (r *Refresher) peopleFolders() (dirs []string) {
	for _, top := range []string{"people", "memory/notes", "memory/copies"} {
		for _, agent := range r.env.Agents {
			parent := filepath.Join(r.env.Home, top, agent.ID)
			entries, _ := os.ReadDir(parent) // It is absent until somebody has a folder.
			for _, entry := range entries {
				if entry.IsDir() {
					dirs = append(dirs, filepath.Join(parent, entry.Name()))
				}
			}
		}
	}
	return dirs
}

// watch serves a node that is not asked anything: its edits by hand reach the
// others, and what they have deleted leaves its disk.
func (r *Refresher) watch(ctx context.Context) {
	var waiting []string
	for backoff.Sleep(ctx, checkoutPulse) == nil {
		if len(waiting) == 0 {
			waiting = r.peopleFolders()
		}
		next := waiting[:min(len(waiting), foldersPerPulse)]
		waiting = waiting[len(next):]
		for _, dir := range append(r.agentFolders(), next...) {
			if ctx.Err() != nil {
				return
			}
			if err := r.checkouts.Sync(dir); err != nil {
				r.env.Log.Warn("cannot share files with other nodes", "error", err)
			}
		}
	}
}
