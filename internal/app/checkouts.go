package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// checkoutPulse is how soon an edit on one node's disk reaches the database.
	checkoutPulse = 2 * time.Second
	// foldersPerPulse is how many folders of people and groups are looked at each time.
	foldersPerPulse = 8
)

// openCheckouts leaves a.checkouts nil unless nodes keep their files in Postgres.
func (a *App) openCheckouts() error {
	if !a.Config.Checkpointer.OnPostgres() || a.Extras.Files != nil || a.files().Kind != backend.Store {
		return nil
	}
	a.checkouts = &backend.Checkouts{DB: a.db, Log: a.log, Home: a.Config.Home, Agents: map[string]string{}}
	for _, agent := range slices.Backward(a.Config.AgentList()) { // a workspace of several is the first one's
		a.checkouts.Agents[agent.Workspace] = agent.ID
	}
	a.checks = append(a.checks, a.checkouts.Problems)
	if a.db.Shared() {
		a.clocks = append(a.clocks, a.watchCheckouts)
	}
	return nil
}

// useCheckouts brings the disk up to date now, and before each command and method that
// reads it. Turns, file tools and memory do that themselves.
func (a *App) useCheckouts() error {
	if a.checkouts == nil {
		return nil
	}
	a.intake.Commands.Before = func(req *turn.Request) {
		if err := a.syncAgent(req.Agent()); err != nil { // which must not keep /stop from working
			a.log.Warn("a command may see old skills and workflows", "error", err)
		}
	}
	a.methods.Before(func() error { return a.checkouts.Sync(a.agentFolders()...) },
		gateway.AgentsList.Name, gateway.AgentIdentityGet.Name, gateway.AgentFilesList.Name, gateway.AgentFilesGet.Name, gateway.AgentFilesSet.Name,
		gateway.SkillsStatus.Name, gateway.CommandsList.Name, gateway.ResourcesList.Name, gateway.ResourcesRead.Name,
		gateway.ToolsList.Name, gateway.ToolsCatalog.Name, gateway.Status.Name)
	// What people saved before the move to Postgres must be there when they next write.
	unshared := slices.DeleteFunc(a.peopleFolders(), func(dir string) bool {
		entries, _ := os.ReadDir(dir) // or the next look at it says why not
		return len(entries) == 0 || backend.IsCheckedOut(dir)
	})
	return a.checkouts.Sync(append(a.agentFolders(), unshared...)...)
}

// syncAgent brings the instructions, skills and workflows of an agent up to date.
func (a *App) syncAgent(id string) error {
	if a.checkouts == nil || a.agent(id) == nil {
		return nil
	}
	return a.checkouts.Sync(a.agent(id).config.Workspace, a.skills.byAgent[id].ManagedDir())
}

func (a *App) agentFolders() []string {
	dirs := []string{a.skills.byAgent[a.agents[0].config.ID].ManagedDir()}
	for dir := range a.checkouts.Agents {
		dirs = append(dirs, dir)
	}
	return dirs
}

// peopleFolders lists the folders of people and groups that this node has.
func (a *App) peopleFolders() (dirs []string) {
	for _, top := range []string{"people", "memory/notes", "memory/copies"} {
		for _, agent := range a.agents {
			parent := filepath.Join(a.Config.Home, top, agent.config.ID)
			entries, _ := os.ReadDir(parent) // absent until somebody has one
			for _, entry := range entries {
				if entry.IsDir() {
					dirs = append(dirs, filepath.Join(parent, entry.Name()))
				}
			}
		}
	}
	return dirs
}

// watchCheckouts serves a node that is not asked anything: its edits by hand reach the
// others, and what they have deleted leaves its disk.
func (a *App) watchCheckouts(ctx context.Context) {
	var waiting []string
	for backoff.Sleep(ctx, checkoutPulse) == nil {
		if len(waiting) == 0 {
			waiting = a.peopleFolders()
		}
		next := waiting[:min(len(waiting), foldersPerPulse)]
		waiting = waiting[len(next):]
		for _, dir := range append(a.agentFolders(), next...) {
			if ctx.Err() != nil {
				return
			}
			if err := a.checkouts.Sync(dir); err != nil {
				a.log.Warn("cannot share files with other nodes", "error", err)
			}
		}
	}
}
