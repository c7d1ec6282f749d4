package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/store"
)

func (e *env) storeCommand() *cobra.Command {
	var dsn string
	migrate := &cobra.Command{
		Use: "migrate", Short: "Copy the SQLite database to an empty Postgres one, and verify the copy", Args: cobra.NoArgs,
		Example: "  CHELA__CHECKPOINTER__POSTGRES__DSN=postgres://chela@db/chela chela store migrate",
		RunE:    func(*cobra.Command, []string) error { return e.migrateStore(dsn) },
	}
	migrate.Flags().StringVar(&dsn, "to", "", "the Postgres DSN (default: checkpointer.postgres.dsn)")
	cmd := &cobra.Command{Use: "store", Short: "Move the database"}
	cmd.AddCommand(migrate)
	return cmd
}

func (e *env) migrateStore(dsn string) (err error) {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	file := filepath.Join(dir, store.FileName)
	dsn = cmp.Or(dsn, string(c.Checkpointer.Postgres.DSN))
	if dsn == "" {
		return errors.New("name the Postgres database in checkpointer.postgres.dsn, or with --to")
	} else if _, err := os.Stat(file); err != nil {
		return fmt.Errorf("there is nothing to move: %w", err)
	}
	lock, err := home.Acquire(dir)
	if err != nil {
		return fmt.Errorf("%w; stop it first, or the copy would miss what it does", err)
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	from, err := store.Open(file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	to, err := store.OpenPostgres(dsn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	copied, err := store.Transfer(from, to, func(c store.Copied) { fmt.Fprintf(e.stderr, "%s: %d rows\n", c.Table, c.Rows) })
	if err != nil {
		return err
	}
	return show(e, copied, func(w io.Writer, copied []store.Copied) {
		fmt.Fprintf(w, "Copied and verified %d tables. %s is unchanged.\nNow set checkpointer.backend to \"postgres\", with its dsn, and start the gateway.\n", len(copied), file)
	})
}
