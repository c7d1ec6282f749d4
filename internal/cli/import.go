package cli

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/openclaw"
)

func (e *env) importCommand() *cobra.Command {
	o := openclaw.Options{Environ: os.Environ(), Listening: listening, Progress: e.showStep}
	from := &cobra.Command{
		Use:     "openclaw DIR",
		Short:   "Copy an OpenClaw folder's config, keys, workspaces, history, jobs and pairings",
		Example: "  chela import openclaw ~/.openclaw --dry-run",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if o.Home, err = home.Locate(); err != nil {
				return err
			}
			if o.Source, err = filepath.Abs(args[0]); err != nil {
				return err
			}
			if err := openclaw.Check(o.Source, o.Home); err != nil {
				return err
			}
			if c, err := config.Load(o.Home, os.Environ()); err == nil && c.Checkpointer.OnPostgres() {
				return errors.New("the import writes to SQLite: run it with CHELA__CHECKPOINTER__BACKEND=sqlite, then `chela store migrate`")
			}
			if !o.DryRun {
				lock, _, lockErr := lockIdleHome(cmd)
				if lockErr != nil {
					return lockErr
				}
				defer func() { err = errors.Join(err, lock.Release()) }()
			}
			report, err := openclaw.Import(ctx, o)
			if err != nil {
				return err
			}
			return show(e, report, showImport)
		},
	}
	from.Flags().BoolVar(&o.DryRun, "dry-run", false, "report what would be imported, and change nothing")
	from.Flags().StringSliceVar(&o.Owners, "owner", nil, "your own sender, as channel:id, who becomes an owner")
	cmd := &cobra.Command{Use: "import", Short: "Move in from another assistant"}
	cmd.AddCommand(from)
	return cmd
}

func listening(port int) bool {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), time.Second)
	return err == nil && conn.Close() == nil
}

// showStep redraws one line on a terminal, and gives a log a line for each step.
func (e *env) showStep(step string, done, total int) {
	if file, ok := e.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(e.stderr, "\r%s: %d of %d%s", printable(step), done, total, map[bool]string{true: "\n"}[done == total])
	} else if done == total || done%1000 == 0 {
		fmt.Fprintf(e.stderr, "%s: %d of %d\n", printable(step), done, total)
	}
}

func showImport(w io.Writer, r openclaw.Report) {
	fmt.Fprintln(w, map[bool]string{true: "An import would add:", false: "Added:"}[r.DryRun])
	fmt.Fprintf(w, "  Settings\t%d\n  Keys and variables\t%d, in .env\n  Files\t%d\n", r.Settings, r.Variables, r.Files)
	fmt.Fprintf(w, "  Conversations\t%d\n  Messages\t%d\n  Jobs\t%d\n  Senders\t%d\n  Devices\t%d\n", r.Conversations, r.Messages, r.Jobs, r.Senders, r.Devices)
	fmt.Fprintf(w, "Agents: %s\n", strings.Join(r.Agents, ", "))
	if len(r.Owners) > 0 {
		fmt.Fprintf(w, "Owners: %s\n", strings.Join(r.Owners, ", "))
	}
	if len(r.Left) > 0 {
		fmt.Fprintln(w, "\nNot carried over:")
	}
	for _, left := range r.Left {
		fmt.Fprintf(w, "  %s: %s\n", left.What, left.Why)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(w, "\nWarning: %s\n", warning)
	}
	if !r.DryRun {
		fmt.Fprintln(w, "\nNext, check the result with `chela status`, and start with `chela gateway install`.")
	}
}
