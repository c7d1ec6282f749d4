package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/home"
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
			source := backup.Source{Home: dir}
			if c, err := config.Load(dir, os.Environ()); err != nil {
				fmt.Fprintf(e.stderr, "The config cannot be read, so workspaces outside %s are left out:\n%s\n", dir, printable(err.Error()))
			} else if c.Checkpointer.OnPostgres() {
				return errors.New("the database is Postgres: back it up with pg_dump, and copy the home folder as it is")
			} else {
				source = c.BackupSource()
			}
			result, err := backup.Create(ctx, source, file)
			if err != nil {
				return err
			}
			fmt.Fprintf(e.stderr, "Packed %d files into %s. The backup holds your keys, so keep it private.\n", result.Files, humanize.Bytes(uint64(result.Bytes)))
			if result.LeftOut.Count > 0 {
				fmt.Fprintf(e.stderr, "Left out:\n%s\n", printable(result.LeftOut.String()))
			}
			err = show(e, result, func(w io.Writer, r backup.Result) { fmt.Fprintln(w, r.File) })
			if err == nil && result.Lost.Count > 0 {
				return fmt.Errorf("the backup lacks %d of your files, such as %s; put that right and run this again", result.Lost.Count, result.Lost.Examples[0])
			}
			return err
		},
	}
}

func backupFile(dir string, args []string) (string, error) {
	target := filepath.Join(dir, backup.Folder)
	if len(args) > 0 {
		target = args[0]
	} else if err := os.MkdirAll(target, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, backup.Name())
	} else if _, name := filepath.Split(target); name == "" || name == "." {
		return "", fmt.Errorf("there is no folder %s; make it, or mount its disk, and run this again", target)
	}
	return filepath.Abs(target)
}

func (e *env) restoreCommand() *cobra.Command {
	var force bool
	var identity string
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Unpack a backup into the home folder, on this machine or another",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			lock, dir, err := lockIdleHome(cmd)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			restored, err := backup.Restore(ctx, args[0], dir, force, func() ([]age.Identity, error) { return e.backupKeys(ctx, identity) })
			if err = errors.Join(err, lock.Release()); err != nil {
				return err
			}
			return show(e, restored, func(w io.Writer, r backup.Restored) { showRestored(w, r, dir) })
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "move the home folder's present files aside")
	cmd.Flags().StringVar(&identity, "identity", "", "the file with the age key that opens an encrypted copy")
	return cmd
}

// backupKeys reads the keys in a file, or else asks for a passphrase.
func (e *env) backupKeys(ctx context.Context, file string) ([]age.Identity, error) {
	if file != "" {
		text, err := textfile.Read(file)
		if err != nil {
			return nil, err
		}
		keys, err := age.ParseIdentities(strings.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s is not a key as `age-keygen` writes it: %w", file, err)
		}
		return keys, nil
	}
	passphrase, err := e.newConsole().Ask(ctx, "The backup's passphrase: ", true)
	if err != nil || passphrase == "" {
		return nil, errors.New("it is encrypted; type its passphrase or pipe it in, or name its key with --identity")
	}
	key, err := age.NewScryptIdentity(passphrase)
	return []age.Identity{key}, err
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
	if r.LeftOut.Count > 0 {
		fmt.Fprintf(w, "The backup had left out:\n%s\n", r.LeftOut)
	}
	if r.From.WithoutDatabase {
		fmt.Fprintln(w, "It holds no database, because that is Postgres: restore that with pg_restore.")
	}
	if r.From.WithoutSecrets {
		fmt.Fprintf(w, "It holds no secrets, and so no config. Run `chela onboard`; %s shows the settings as they were.\n", backup.MaskedConfigName)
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
