package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/footprint"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Run the gateway in the foreground: channels and the HTTP API",
		Args:  cobra.NoArgs,
	}
	quiet := cmd.Flags().Bool("quiet", false, "log only to the log file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return e.runGateway(cmd.Context(), *quiet) }
	cmd.AddCommand(e.serviceCommands()...)
	cmd.AddCommand(e.callCommand(), e.gatewayTokenCommand())
	return cmd
}

func (e *env) runGateway(ctx context.Context, quiet bool) error {
	footprint.Tune()
	ctx, stop := interruptible(ctx)
	defer stop()
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	orders := make(chan backup.Order, 1)
	gateway := func(after func(*app.Options)) (*app.App, error) {
		return e.startGateway(ctx, dir, quiet, func(o *app.Options) {
			var taken atomic.Bool
			o.Restore = func(order backup.Order) bool {
				first := !taken.Swap(true)
				if first {
					orders <- order
				}
				return first
			}
			after(o)
		})
	}
	a, err := gateway(func(*app.Options) {})
	for err == nil {
		select {
		case order := <-orders:
			closeApp(a)
			a, err = restoreAndStart(ctx, order, gateway)
		case <-ctx.Done():
			fmt.Fprintln(e.stderr, "Finishing open work. Interrupt again to leave it for the next start.")
			closeApp(a)
			return nil
		}
	}
	return err
}

// claimForGateway locks a home folder, unless a gateway has it.
func claimForGateway(ctx context.Context, dir string) (*home.Lock, error) {
	lock, holder, err := claimHome(ctx, dir, func(h home.Holder) bool { return h.Serving })
	if err == nil && lock == nil {
		err = fmt.Errorf("a gateway is already running on %s (process %d); stop it first, or set CHELA_HOME to another folder", dir, holder.PID)
	}
	return lock, err
}

// restoreAndStart carries out an order of the gateway that has just closed. If none starts from
// the backup, it goes back to what there was.
func restoreAndStart(ctx context.Context, order backup.Order, gateway func(func(*app.Options)) (*app.App, error)) (*app.App, error) {
	var outcome backup.Outcome
	startAfter := func(work func() backup.Outcome) (*app.App, error) {
		lock, err := claimForGateway(ctx, order.Source.Home)
		if err != nil {
			return nil, err
		}
		outcome = work()
		if err := lock.Release(); err != nil {
			return nil, err
		}
		return gateway(func(o *app.Options) { o.Restored, o.Config.Gateway.Port = &outcome, order.Port })
	}
	a, err := startAfter(func() backup.Outcome { return order.Carry(ctx) })
	if err == nil || outcome.Aside == "" {
		return a, err
	}
	return startAfter(func() backup.Outcome {
		return order.Revert(ctx, outcome, fmt.Errorf("the gateway does not start from that backup: %w", err))
	})
}

func (e *env) startGateway(ctx context.Context, dir string, quiet bool, adjust func(*app.Options)) (*app.App, error) {
	lock, err := claimForGateway(ctx, dir)
	if err != nil {
		return nil, err
	}
	return e.start(dir, lock, func(o *app.Options) error {
		adjust(o)
		if quiet {
			o.Log = io.Discard
		}
		o.Serve, o.Watch, o.Rest = true, true, footprint.Release
		o.Load = func() (*config.Config, error) {
			c, err := config.Load(dir, os.Environ())
			if err == nil && c.AgentList()[0].Model.Primary == "" {
				// If no model is found, the status reports that.
				_ = e.unattended(c).UseModel(ctx, "")
			}
			return c, err
		}
		// Pairing and commands work without a model, so its lack is only reported.
		if err := e.unattended(o.Config).UseModel(ctx, ""); err != nil {
			fmt.Fprintln(e.stderr, "chela:", err)
		}
		return nil
	})
}

func (e *env) callCommand() *cobra.Command {
	var params string
	cmd := &cobra.Command{
		Use:     "call METHOD",
		Short:   "Call a method of the gateway and print its result",
		Example: `  chela gateway call agent.run --params '{"message": "hello"}'`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !codec.IsObject(params) {
				return errors.New(`--params must be a JSON object, such as '{"message": "hello"}'`)
			}
			return report(cmd, e, rpc.Method[codec.Raw, codec.Raw]{Name: args[0]}, codec.Raw(params), nil)
		},
	}
	cmd.Flags().StringVar(&params, "params", "{}", "the parameters, as a JSON object")
	return cmd
}

func (e *env) gatewayTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Print the owner's token for the HTTP API",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			c, err := config.Load(dir, os.Environ())
			if err != nil {
				return err
			}
			token, err := c.Gateway.Token(c.Home)
			if err == nil {
				fmt.Fprintln(e.stdout, token)
			}
			return err
		},
	}
}
