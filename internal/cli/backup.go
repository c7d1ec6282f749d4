package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/backup"
)

func (e *env) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup [FILE or FOLDER]",
		Short: "Pack the config, keys, history and workspaces into one file, while the gateway runs",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			if _, err := os.Stat(dir); err != nil {
				return fmt.Errorf("there is nothing to back up in %s; set CHELA_HOME to the folder that Chela uses", dir)
			}
			file, err := backupFile(dir, args)
			if err != nil {
				return err
			}
			workspaces := map[string]string{}
			if c, err := config.Load(dir, os.Environ()); err != nil {
				fmt.Fprintf(e.stderr, "The config cannot be read, so workspaces outside %s are left out:\n%s\n", dir, printable(err.Error()))
			} else if c.Checkpointer.OnPostgres() {
				return errors.New("the database is Postgres: back it up with pg_dump, and copy the home folder as it is")
			} else {
				for _, agent := range c.AgentList() {
					workspaces[agent.ID] = agent.Workspace
				}
			}
			result, err := backup.Create(ctx, dir, file, workspaces)
			if err != nil {
				return err
			}
			fmt.Fprintf(e.stderr, "Packed %d files into %s. The backup holds your keys, so keep it private.\n", result.Files, humanize.Bytes(uint64(result.Bytes)))
			return show(e, result, func(w io.Writer, r backup.Result) { fmt.Fprintln(w, r.File) })
		},
	}
}

func backupFile(dir string, args []string) (string, error) {
	target := filepath.Join(dir, "backups")
	if len(args) > 0 {
		target = args[0]
	} else if err := os.MkdirAll(target, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, time.Now().Format("chela-20060102-150405.000.tar.gz"))
	}
	return filepath.Abs(target)
}

func (e *env) restoreCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Unpack a backup into the home folder, on this machine or another",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			lock, dir, err := lockIdleHome(cmd)
			if err != nil {
				return err
			}
			restored, err := backup.Restore(args[0], dir, force)
			if err = errors.Join(err, lock.Release()); err != nil {
				return err
			}
			return show(e, restored, func(w io.Writer, r backup.Restored) { showRestored(w, r, dir) })
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "move the home folder's present files aside")
	return cmd
}

// lockIdleHome locks the home folder for work that no gateway may run beside.
func lockIdleHome(cmd *cobra.Command) (*home.Lock, string, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, "", err
	}
	lock, holder, err := claimHome(cmd.Context(), dir, func(h home.Holder) bool { return h.Serving })
	if err == nil && lock == nil {
		err = fmt.Errorf("a gateway is running on %s (process %d); stop it first, with `chela gateway stop` if it is a service", dir, holder.PID)
	}
	return lock, dir, err
}

func showRestored(w io.Writer, r backup.Restored, dir string) {
	fmt.Fprintf(w, "Restored the backup of %s into %s.\n", r.From.Created.Local().Format(time.DateTime), dir)
	if r.Aside != "" {
		fmt.Fprintf(w, "What was there is now in %s.\n", r.Aside)
	}
	if r.StoppedTurns > 0 {
		fmt.Fprintf(w, "Turns that were open at the time are stopped: %d.\n", r.StoppedTurns)
	}
	for _, agent := range slices.Sorted(maps.Keys(r.Workspaces)) {
		fmt.Fprintf(w, "The workspace of %s was %s. Its copy is in %s: move it back, or name it in the config.\n", agent, r.From.Workspaces[agent], r.Workspaces[agent])
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		fmt.Fprintf(w, "The config needs a change here:\n%v\n", err)
		return
	}
	for _, agent := range c.AgentList() {
		if inside, err := filepath.Rel(r.From.Home, agent.Workspace); r.From.Home != dir && err == nil && filepath.IsLocal(inside) && agent.Workspace != c.Path(inside) {
			fmt.Fprintf(w, "The config still gives %s the workspace %s. Change it to %q to use the restored one.\n", agent.ID, agent.Workspace, inside)
		}
	}
}
