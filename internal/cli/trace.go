package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (e *env) traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trace [RUN]",
		Short:   "Show the path of the newest message, or of another, from acceptance to delivery",
		Example: "  chela trace\n  chela trace --list\n  chela trace 3fa9c1",
		Args:    cobra.MaximumNArgs(1),
	}
	list := cmd.Flags().Bool("list", false, "list the newest messages, and the replies that have not arrived")
	retry := cmd.Flags().Int64("retry", 0, "send the refused reply with this id again")
	cmd.MarkFlagsMutuallyExclusive("list", "retry")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run := turn.RunID(strings.Join(args, ""))
		switch {
		case *list:
			return report(cmd, e, activity.ListMethod, store.PassageFilter{Run: run, Limit: 20}, showRuns)
		case cmd.Flags().Changed("retry"):
			return report(cmd, e, activity.DeliveryRetry, activity.DeliveryRef{ID: *retry}, func(w io.Writer, _ rpc.Done) {
				fmt.Fprintln(w, "The reply is back in its chat's queue.")
			})
		}
		return report(cmd, e, activity.TraceMethod, activity.TraceQuery{Run: run}, showTrace)
	}
	return cmd
}

func traceCell(text string) string {
	return textfile.Excerpt(strings.Join(strings.Fields(text), " "), 160)
}

func showRuns(w io.Writer, list activity.List) {
	fmt.Fprintln(w, "RUN\tACCEPTED\tSTATUS\tSESSION\tMESSAGE")
	for _, r := range list.Runs {
		fmt.Fprintf(w, "%.10s\t%s\t%s\t%s\t%s\n", r.Run, r.Accepted.Local().Format(time.DateTime), r.Status, r.Session, traceCell(cmp.Or(r.Message, "→ "+r.Reply)))
	}
	for _, u := range list.Undelivered {
		fmt.Fprintf(w, "Reply %d has not reached %s: %s\n", u.ID, u.To, traceCell(cmp.Or(u.Error, "it waits")))
	}
}

func showTrace(w io.Writer, t activity.Trace) {
	fmt.Fprintf(w, "Run %s in %s: %s\n", t.Run, t.Session, t.Status)
	for _, s := range t.Steps {
		var took string
		if s.Millis > 0 {
			took = (time.Duration(s.Millis) * time.Millisecond).String()
		}
		detail := traceCell(s.Detail)
		switch u := s.Spend.Tokens; {
		case s.Kind == "model" && s.Spend.Unpriced > 0:
			detail = fmt.Sprintf("%d in (%d cached), %d out, price unknown", u.Prompt(), u.CacheRead, u.Output)
		case s.Kind == "model":
			detail = fmt.Sprintf("%d in (%d cached), %d out, $%.4f", u.Prompt(), u.CacheRead, u.Output, s.Spend.Dollars)
		case s.Kind == "tool" && s.Failed:
			detail = "failed: " + detail
		case s.Kind == "tool":
			detail = traceCell(s.Input)
		case s.Retry != 0:
			detail += fmt.Sprintf(" (chela trace --retry %d)", s.Retry)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", s.Time.Local().Format("15:04:05.000"), s.Title, took, detail)
	}
}
