package config

import (
	"fmt"
	"path/filepath"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/backup"
)

// BackupSource returns what a backup of this home folder holds.
func (c *Config) BackupSource() backup.Source {
	s := backup.Source{Home: c.Home, Workspaces: ByAgent(c, func(a Agent) string { return a.Workspace }), Postgres: c.Checkpointer.OnPostgres()}
	if c.Backup.Copy.Dir != "" {
		s.Copies = c.Path(c.Backup.Copy.Dir)
	}
	return s
}

// BackupFolders returns the folders that hold backups, which no tool may read.
func (c *Config) BackupFolders() []string {
	folders := []string{filepath.Join(c.Home, backup.Folder)}
	if c.Backup.Copy.Dir != "" {
		folders = append(folders, c.Path(c.Backup.Copy.Dir))
	}
	return folders
}

// checkBackupCopies refuses a folder for copies that cannot be closed to tools.
func (c *Config) checkBackupCopies() error {
	s := c.BackupSource()
	for agent, workspace := range s.Workspaces {
		if s.Copies != "" && paths.Within(paths.Resolve(s.Copies), paths.Resolve(workspace)) {
			return fmt.Errorf("backup.copy.dir holds the workspace of the agent %s; give the copies a folder of their own", agent)
		}
	}
	return nil
}
