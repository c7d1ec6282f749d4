package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
)

var errNoGateway = errors.New("no gateway is running; start one with `chela gateway` or `chela gateway start`")

// askGateway returns the status of the gateway that runs on a home folder, and opens nothing itself.
func askGateway(ctx context.Context, dir string) (home.Holder, monitor.StatusReport, error) {
	holder, err := home.FindHolder(dir)
	if err != nil || !holder.Serving {
		return holder, monitor.StatusReport{}, errNoGateway
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, err := monitor.StatusMethod.Call(ctx, &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}, rpc.None{})
	if err != nil {
		err = fmt.Errorf("the gateway (process %d) has died or does not answer; see `chela logs`: %w", holder.PID, err)
	}
	return holder, status, err
}

type healthReport struct {
	OK     bool     `json:"ok"`
	Faults []string `json:"faults"`
}

func (e *env) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Fail unless a gateway runs, its models, channels and jobs can work and nothing is stuck",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			_, status, err := askGateway(cmd.Context(), dir)
			r := healthReport{Faults: append(faults(status), status.Faults...)}
			if err != nil {
				r.Faults = []string{err.Error()}
			}
			r.OK = len(r.Faults) == 0
			if err := show(e, r, showHealth); err != nil || r.OK {
				return err
			}
			return errors.New("not healthy")
		},
	}
}

// failingFor is how long a channel counts as down after an error. One that is down
// tries again, and fails again, well within that.
const failingFor = time.Minute

func faults(s monitor.StatusReport) (found []string) {
	if s.WriteFault != "" {
		found = append(found, "in the last minute, Chela could not "+s.WriteFault)
	}
	for _, c := range s.Channels {
		if c.Stopped {
			found = append(found, fmt.Sprintf("the channel %s has stopped: %s", c.Channel, c.LastError))
		} else if time.Since(c.ErrorAt) < failingFor && c.ErrorAt.After(c.LastMessage) {
			found = append(found, fmt.Sprintf("the channel %s is reconnecting: %s", c.Channel, c.LastError))
		}
	}
	for _, stuck := range s.Activity.Stuck {
		if !stuck.Waiting {
			found = append(found, fmt.Sprintf("%s last moved %s, and is %s", stuck.Where, ago(stuck.Since), stuck.Doing))
		}
	}
	return found
}

func showHealth(w io.Writer, r healthReport) {
	if r.OK {
		fmt.Fprintln(w, "ok")
	}
	for _, fault := range r.Faults {
		fmt.Fprintln(w, fault)
	}
}
