package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the gateway, its channels and what is waiting",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, gateway.Status, rpc.None{}, showStatus)
		},
	}
}

func showStatus(w io.Writer, s gateway.StatusReport) {
	state := "not running; start it with `chela gateway`"
	if s.Serving {
		state = "started " + ago(s.Started)
	}
	fmt.Fprintf(w, "Gateway\t%s\nHome\t%s\n", state, s.Home)
	for _, agent := range s.Agents {
		fmt.Fprintf(w, "Agent %s\t%s, in %s\n", agent.ID, cmp.Or(agent.Model, "no model"), agent.Workspace)
	}
	for _, c := range s.Channels {
		fmt.Fprintf(w, "Channel %s\tlast message %s\n", c.Channel, ago(c.LastMessage))
		if c.LastError != "" {
			fmt.Fprintf(w, "\tlast error %s: %s\n", ago(c.ErrorAt), c.LastError)
		}
	}
	fmt.Fprintf(w, "Turns\t%d open\nReplies\t%d waiting, %d refused by their chat\n", s.OpenTurns, s.Outbox.Waiting, s.Outbox.Failed)
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "Problem\t%s\n", problem)
	}
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return time.Since(t).Round(time.Second).String() + " ago"
}
