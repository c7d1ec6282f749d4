package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/store"
)

func (e *env) auditCommand() *cobra.Command {
	var query activity.AuditQuery
	list := func(cmd *cobra.Command, _ []string) error {
		return report(cmd, e, activity.AuditList, query, showAudit)
	}
	cmd := &cobra.Command{Use: "audit", Short: "Show who did what, and why it was allowed", Args: cobra.NoArgs, RunE: list}
	sub := &cobra.Command{Use: "list", Short: "List the newest records", Args: cobra.NoArgs, RunE: list}
	for _, c := range []*cobra.Command{cmd, sub} {
		c.Flags().StringVar(&query.Kind, "kind", "", "only this kind, such as tool, tool.denied, approval, pairing or config")
		c.Flags().IntVar(&query.Limit, "limit", 50, "how many records")
		c.Flags().Int64Var(&query.Before, "before", 0, "only records before this number")
	}
	var anchor activity.AuditAnchor
	verify := &cobra.Command{Use: "verify", Short: "Check that no record was changed or removed", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		check, err := call(cmd, e, activity.AuditVerify, anchor)
		if err == nil {
			err = show(e, check, func(w io.Writer, c store.AuditCheck) {
				fmt.Fprintf(w, "%d records are intact. Their head is %s\n", c.Records, c.Head)
				if c.Erased > 0 {
					fmt.Fprintf(w, "The text of %d was erased with its conversation; `chela audit --kind session.deleted` shows by whom.\n", c.Erased)
				}
				if c.Unanchored > 0 {
					fmt.Fprintf(w, "The head that you gave is from before the upgrade, and vouches only for the records after %d, which was erased. Keep the new head.\n", c.Unanchored)
				}
			})
		}
		if err == nil && check.Problem != "" {
			return errors.New("the audit log is damaged: " + check.Problem)
		}
		return err
	}}
	verify.Flags().StringVar(&anchor.Head, "head", "", "a head from an earlier check, which must still be in the chain")
	cmd.AddCommand(sub, verify)
	return cmd
}

func showAudit(w io.Writer, records []store.AuditRecord) {
	if len(records) == 0 {
		fmt.Fprintln(w, "No records match. `chela audit` lists the newest of every kind.")
		return
	}
	fmt.Fprintln(w, "#\tTIME\tKIND\tWHO\tWHAT\tWHY")
	for _, r := range records {
		if r.Erased {
			r.What = "(erased with its conversation)"
		}
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s\n", r.Seq, r.Time.Local().Format(time.DateTime), r.Kind, r.Who, textfile.Excerpt(r.What, 70), textfile.Excerpt(r.Why, 70))
	}
}
