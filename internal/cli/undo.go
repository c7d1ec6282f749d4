package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/data/undo"
)

func (e *env) changesCommand() *cobra.Command {
	var params undo.ListParams
	cmd := &cobra.Command{
		Use:   "changes",
		Short: "List what recent turns have changed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, undo.ListMethod, params, showChanges)
		},
	}
	cmd.Flags().IntVar(&params.Limit, "limit", 20, "how many turns to list")
	return cmd
}

func showChanges(w io.Writer, list undo.List) {
	if len(list.Turns) == 0 {
		fmt.Fprintln(w, "No changes are kept.")
	}
	for _, t := range list.Turns {
		if t.Undone {
			t.Title += " (undone)"
		}
		fmt.Fprintf(w, "%d  %s  %s\n", t.ID, time.UnixMilli(t.AtMs).Format(time.DateTime), t.Title)
		for _, phrase := range t.Changes {
			fmt.Fprintln(w, "    "+phrase)
		}
	}
}

func (e *env) undoCommand() *cobra.Command {
	var choice undo.Choice
	cmd := &cobra.Command{
		Use:     "undo [NUMBER]",
		Short:   "Take back what the last turn changed, or one from `chela changes`",
		Example: "  chela undo\n  chela undo 12\n  chela undo --redo",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				if choice.ID, err = undo.ParseID(args[0]); err != nil {
					return err
				}
			}
			return report(cmd, e, undo.UndoMethod, choice, showUndo)
		},
	}
	cmd.Flags().BoolVar(&choice.Redo, "redo", false, "take back the last undo")
	return cmd
}

func showUndo(w io.Writer, r undo.Report) {
	fmt.Fprintln(w, r.Text(func(plain string) string { return plain }))
	if r.UndoID != 0 && len(r.Restored) > 0 {
		fmt.Fprintf(w, "\nTo take this back, run: chela undo %d\n", r.UndoID)
	}
}
