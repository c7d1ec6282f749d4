package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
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

func ago(t time.Time) string {
	if t.IsZero() {
		return "none since the start"
	}
	return time.Since(t).Round(time.Second).String() + " ago"
}
