package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
)

type onboarding struct {
	model      string
	quick, yes bool
}

func (e *env) onboardCommand() *cobra.Command {
	var o onboarding
	cmd := &cobra.Command{
		Use:   "onboard",
		Short: "Set up a model and a Telegram bot",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return e.onboard(cmd.Context(), o) },
	}
	cmd.Flags().StringVar(&o.model, "model", "", "make this the default model, as provider/model")
	cmd.Flags().BoolVar(&o.quick, "quick", false, "ask nothing; use what the environment offers")
	cmd.Flags().BoolVar(&o.yes, "yes", false, "agree to install Ollama and download a model, if one is needed")
	return cmd
}

func (e *env) onboard(ctx context.Context, o onboarding) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	if o.model != "" {
		if err := c.CheckModel(o.model); err != nil {
			return err
		}
	}
	s := newSetup(c, e.newConsole())
	s.Interactive, s.Consent, s.Save = !o.quick, o.yes, true
	if err := s.UseModel(ctx, o.model); err != nil {
		return err
	}
	if o.model != "" {
		if err := s.SaveModel(o.model); err != nil {
			return err
		}
	}
	if err := s.ConnectTelegram(ctx); err != nil {
		return err
	}
	if err := s.ConfirmZone(ctx); err != nil {
		return err
	}
	if err := s.OfferRecall(ctx); err != nil {
		return err
	}

	// Opening the home makes its token and workspace, and proves what was written.
	client, done, err := e.connect(ctx)
	if err != nil {
		return err
	}
	defer done()
	status, err := monitor.StatusMethod.Call(ctx, client, rpc.None{})
	if err != nil {
		return fmt.Errorf("the settings are saved, but cannot be checked: %w", err)
	}
	if e.json {
		return e.printJSON(status)
	}
	next := "Run `chela` to chat, or `chela gateway` to serve without a terminal."
	if status.Serving {
		next = "Restart the running gateway to apply any change."
	}
	fmt.Fprintf(e.stdout, "Chela is set up in %s, with %s.\n%s\n", dir, printable(s.Model()), next)
	return nil
}
