package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/suggest"
)

// explainMistakes makes every command below parent answer a wrong word with the right
// one. Left alone, cobra prints help for a misspelt subcommand and succeeds.
func explainMistakes(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		explainMistakes(cmd)
		check := cmd.Args
		if !cmd.Runnable() {
			check, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		if check == nil {
			continue
		}
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			switch {
			case check(cmd, args) == nil:
				return nil
			case cmd.HasAvailableSubCommands() && len(args) > 0:
				return fmt.Errorf("`%s` has no command %q; %s", cmd.CommandPath(), args[0], suggest.Choice(args[0], subcommands(cmd)))
			default:
				return fmt.Errorf("those arguments do not fit; write: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
			}
		}
	}
}

func subcommands(parent *cobra.Command) (names []string) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			names = append(names, cmd.Name())
		}
	}
	return names
}
