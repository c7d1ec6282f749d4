package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the gateway, its channels and what is waiting",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, monitor.StatusMethod, rpc.None{}, showStatus)
		},
	}
}

func showStatus(w io.Writer, s monitor.StatusReport) {
	state := "not running; start it with `chela gateway`"
	if s.Serving {
		state = "started " + ago(s.Started)
	}
	fmt.Fprintf(w, "Gateway\t%s\nHome\t%s\n", state, s.Home)
	for _, agent := range s.Agents {
		fmt.Fprintf(w, "Agent %s\t%s, in %s\n", agent.ID, cmp.Or(agent.Model, "no model"), agent.Workspace)
	}
	for _, c := range s.Channels {
		name := strings.TrimSuffix(c.Channel+":"+c.Account, ":"+chat.DefaultAccount)
		fmt.Fprintf(w, "Channel %s\tlast message in: %s; out: %s\n", name, ago(c.LastMessage), ago(s.Activity.LastReplies[c.Channel+":"+c.Account]))
		if c.LastError != "" {
			fmt.Fprintf(w, "\tlast error %s: %s\n", ago(c.ErrorAt), c.LastError)
		}
	}
	fmt.Fprintf(w, "Turns\t%d open\nReplies\t%d waiting, %d refused by their chat\n", s.OpenTurns, s.Outbox.Waiting, s.Outbox.Failed)
	showBackups(w, s.Backup, s.Serving)
	for _, n := range s.Nodes {
		fmt.Fprintf(w, "Node %s\tstarted %s, seen %s, %d turns%s\n", n.Name, ago(n.Started), ago(n.Seen), n.Turns, strings.TrimSuffix(", holds "+n.Leases, ", holds "))
	}
	for _, stuck := range s.Activity.Stuck {
		fmt.Fprintf(w, "%s\t%s last moved %s, and is %s\n", map[bool]string{true: "Waiting", false: "Stuck"}[stuck.Waiting], stuck.Where, ago(stuck.Since), stuck.Doing)
	}
	for _, loss := range s.Activity.Dropped {
		fmt.Fprintf(w, "Dropped\t%s, %s, %s: %s\n", ago(loss.Time), loss.Where, loss.Kind, textfile.Excerpt(loss.Reason, 200))
	}
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "Problem\t%s\n", problem)
	}
}

func showBackups(w io.Writer, b backup.Status, serving bool) {
	switch {
	case !b.Enabled:
		fmt.Fprintln(w, "Backup\toff, by backup.enabled")
		return
	case b.File != "":
		fmt.Fprintf(w, "Backup\tmade and tried %s, up to date %s; %d kept\n\t%s (%s)\n", ago(b.Made), ago(b.Checked), b.Kept, b.File, humanize.Bytes(uint64(b.Bytes)))
	case b.Error != "":
		fmt.Fprintln(w, "Backup\tnone, because it failed")
	case serving:
		fmt.Fprintf(w, "Backup\tnone yet; the next is due in about %s\n", max(time.Until(b.Due), backup.StartDelay).Round(time.Minute))
	default:
		fmt.Fprintln(w, "Backup\tnone yet; a running gateway makes them")
	}
	if b.Copy != "" {
		fmt.Fprintf(w, "\tcopied to %s\n", b.Copy)
	}
	if b.LeftOut.Count > 0 {
		fmt.Fprintf(w, "\tleft out: %d, such as %s\n", b.LeftOut.Count, b.LeftOut.Examples[0])
	}
	if b.WithoutDatabase {
		fmt.Fprintln(w, "\tfiles only: back up Postgres with pg_dump")
	}
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "none since the start"
	}
	return time.Since(t).Round(time.Second).String() + " ago"
}
