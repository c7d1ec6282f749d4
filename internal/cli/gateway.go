package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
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
	lock, holder, err := claimHome(ctx, dir, func(h home.Holder) bool { return h.Serving })
	if err != nil {
		return err
	}
	if lock == nil {
		return fmt.Errorf("a gateway is already running on %s (process %d); stop it first, or set CHELA_HOME to another folder", dir, holder.PID)
	}
	a, err := e.start(dir, lock, func(o *app.Options) error {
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
	if err != nil {
		return err
	}
	<-ctx.Done()
	fmt.Fprintln(e.stderr, "Finishing open work. Interrupt again to leave it for the next start.")
	closeApp(a)
	return nil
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
