package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/setup"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
)

// A loginReport is the result of `chela models login`.
type loginReport struct {
	// Models are those that the plan offers.
	Models []string `json:"models"`
}

func (e *env) modelsLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "login chatgpt",
		Short:     "Continue with ChatGPT, to use the models of your Plus or Pro plan",
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{chatgpt.Provider},
	}
	newAccount := cmd.Flags().Bool("new-account", false, "sign in with another account or workspace than last time")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := e.signInSetup(args[0])
		if err != nil {
			return err
		}
		models, err := s.SignInToChatGPT(cmd.Context(), *newAccount)
		// The tokens may have been stored even if what followed has failed.
		e.refreshGateway(cmd.Context(), s.Config.Home)
		if err != nil {
			return err
		}
		return show(e, loginReport{models}, func(w io.Writer, r loginReport) {
			fmt.Fprintln(w, "Your plan has these models:")
			for _, ref := range r.Models {
				fmt.Fprintln(w, " ", ref)
			}
		})
	}
	return cmd
}

func (e *env) modelsLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "logout chatgpt",
		Short:     "Revoke and delete the sign-in to ChatGPT",
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{chatgpt.Provider},
		RunE:      func(cmd *cobra.Command, args []string) error { return e.logOut(cmd.Context(), args[0]) },
	}
}

func (e *env) logOut(ctx context.Context, provider string) error {
	s, err := e.signInSetup(provider)
	if err != nil {
		return err
	}
	switch err := s.ChatGPT.SignOut(ctx); {
	case errors.Is(err, chatgpt.ErrSignedOut), errors.Is(err, chatgpt.ErrExpired):
		fmt.Fprintln(e.stderr, "Chela is not signed in to ChatGPT.")
	case err != nil:
		return err
	default:
		fmt.Fprintln(e.stderr, "Signed out of ChatGPT. The tokens are revoked and deleted.")
	}
	return nil
}

// signInSetup returns a set-up for a provider that has a sign-in. It does not claim the
// home folder, so a gateway may be running.
func (e *env) signInSetup(provider string) (*setup.Setup, error) {
	if provider != chatgpt.Provider {
		return nil, fmt.Errorf("only chatgpt has a sign-in, and %q does not; put its API key in %s, or paste it in `chela onboard`", provider, config.EnvName)
	}
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return nil, err
	}
	return newSetup(c, e.newConsole()), nil
}
