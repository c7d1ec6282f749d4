package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/safety/budget"
)

func (e *env) usageCommand() *cobra.Command {
	var query budget.UsageQuery
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show tokens and cost against the budget",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return report(cmd, e, budget.CostMethod, query, showUsage) },
	}
	cmd.Flags().StringVar(&query.By, "by", "day", "day, model, agent, session, user or job")
	cmd.Flags().IntVar(&query.Days, "days", 30, "how many days to count")
	return cmd
}

func showUsage(w io.Writer, r budget.UsageReport) {
	fmt.Fprintf(w, "%s\tCALLS\tIN\tCACHED\tOUT\tCOST\n", strings.ToUpper(r.By))
	for _, row := range r.Rows {
		cost := fmt.Sprintf("$%.4f", row.Dollars)
		if row.Unpriced > 0 {
			cost += fmt.Sprintf(" and %d tokens at an unknown price", row.Unpriced)
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%s\n", cmp.Or(row.Key, "(none)"), row.Calls, row.Tokens.Prompt(), row.Tokens.CacheRead, row.Tokens.Output, cost)
	}
	fmt.Fprintln(w)
	showCaps(w, r)
}

func showCaps(w io.Writer, r budget.UsageReport) {
	for _, c := range r.Caps {
		fmt.Fprintln(w, c)
	}
	for _, s := range r.Shares {
		fmt.Fprintf(w, "For %s. %s\n", s.Whose, s.Cap)
	}
}

func (e *env) budgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "budget [[month|tokens] AMOUNT]",
		Short:   "Show the caps, or change one until its day or month ends",
		Example: "  chela budget 20\n  chela budget month 200",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return report(cmd, e, budget.CostMethod, budget.UsageQuery{By: "day", Days: 1}, showCaps)
			}
			kind, limit, err := budget.ParseLimit(strings.Join(args, " "))
			if err != nil {
				return err
			}
			return report(cmd, e, budget.SetMethod, budget.SetParams{Kind: kind, Limit: limit}, func(w io.Writer, c budget.Cap) { fmt.Fprintln(w, c) })
		},
	}
}
