package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) configCommand() *cobra.Command {
	inHome := func(run func(dir string, args []string) error) func(*cobra.Command, []string) error {
		return func(_ *cobra.Command, args []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			return run(dir, args)
		}
	}
	change := func(dir, key, literal string) error {
		return config.Revise(dir, os.Environ(), func(text string) (string, error) {
			after, err := config.Apply(text, config.Change{Path: config.SplitPath(key), Literal: literal})
			if err != nil {
				return "", err
			}
			return after, newUnknownRoles(dir, text, after)
		})
	}
	cmd := &cobra.Command{Use: "config", Short: "Read and change chela.json"}
	cmd.AddCommand(
		&cobra.Command{Use: "get [KEY]", Short: "Print a value as it is loaded, with secrets masked", Args: cobra.MaximumNArgs(1), RunE: inHome(e.getConfig)},
		&cobra.Command{
			Use: "set KEY VALUE", Short: "Set one key, and keep comments and ${VAR} as they are", Args: cobra.ExactArgs(2),
			Example: "  chela config set budget.dailyUsd 25\n  chela config set tools.deny '[\"browser\"]'\n  chela config set channels.telegram.botToken '${TELEGRAM_BOT_TOKEN}'",
			RunE:    inHome(func(dir string, args []string) error { return change(dir, args[0], config.Literal(args[1])) }),
		},
		&cobra.Command{
			Use: "unset KEY", Short: "Remove one key", Args: cobra.ExactArgs(1),
			RunE: inHome(func(dir string, args []string) error { return change(dir, args[0], "") }),
		},
		&cobra.Command{Use: "validate", Short: "Check the config against its schema", Args: cobra.NoArgs, RunE: inHome(e.validateConfig)},
		&cobra.Command{Use: "schema", Short: "Print the config's JSON Schema", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema().MarshalJSON()
			if err != nil {
				return err
			}
			return e.printJSON(codec.Raw(schema))
		}},
		&cobra.Command{Use: "reload", Short: "Have the gateway read the config and its secrets again", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, config.ReloadMethod, rpc.None{}, func(w io.Writer, applied config.Applied) {
				fmt.Fprintln(w, "The config is in force.")
				if len(applied.NeedsRestart) > 0 {
					fmt.Fprintln(w, "Restart the gateway to apply", strings.Join(applied.NeedsRestart, ", "))
				}
			})
		}})
	return cmd
}

// newUnknownRoles refuses an edit with which the gateway would no longer start. Faults
// of the schema are for [config.Revise] to report.
func newUnknownRoles(dir, before, after string) error {
	in := func(text string) []string {
		if c, err := config.Check(dir, os.Environ(), text); err == nil {
			return c.UnknownRoles()
		}
		return nil
	}
	if faults := in(after); len(faults) > len(in(before)) {
		return errors.New(strings.Join(faults, "\n"))
	}
	return nil
}

func (e *env) getConfig(dir string, args []string) error {
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	value, err := c.Get(strings.Join(args, ""))
	if err != nil {
		return err
	}
	var text string
	if data, err := codec.Marshal(value); err == nil && !e.json && value != nil && codec.Unmarshal(data, &text) == nil {
		_, err = fmt.Fprintln(e.stdout, printable(text))
		return err
	}
	return e.printJSON(value)
}

type validation struct {
	Valid    bool     `json:"valid"`
	Warnings []string `json:"warnings"`
}

func (e *env) validateConfig(dir string, _ []string) error {
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	if faults := c.UnknownRoles(); len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n"))
	}
	return show(e, validation{true, c.Warnings}, func(w io.Writer, v validation) {
		fmt.Fprintln(w, strings.Join(append(v.Warnings, "The config is valid."), "\n"))
	})
}
