package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) pluginsCommand() *cobra.Command {
	var force bool
	install := &cobra.Command{
		Use: "install SOURCE", Short: "Install a plugin from a folder, an archive, git or npm, and run none of it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			m, err := plugin.Install(cmd.Context(), dir, args[0], force)
			if err != nil {
				return err
			}
			return show(e, m, func(w io.Writer, m plugin.Manifest) {
				fmt.Fprintf(w, "Installed %s in %s.\nA plugin runs outside the sandbox, and can read your files and keys. If you trust it: chela plugins enable %[1]s\n", m.ID, m.Dir)
			})
		},
	}
	install.Flags().BoolVar(&force, "force", false, "replace a plugin with the same id")
	cmd := &cobra.Command{Use: "plugins", Short: "Extend Chela with JavaScript or TypeScript"}
	cmd.AddCommand(install, e.switchPlugin("enable", "Let a plugin run", true), e.switchPlugin("disable", "Stop a plugin", false),
		&cobra.Command{Use: "list", Short: "List the plugins, and what each adds", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, plugin.ListMethod, rpc.None{}, showPlugins)
		}},
		&cobra.Command{Use: "new NAME", Short: "Make a folder with a small plugin and the API's types", Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error {
			if err := plugin.New(args[0]); err != nil {
				return err
			}
			fmt.Fprintf(e.stderr, "Edit %s/index.js, then: chela plugins install %[1]s\n", args[0])
			return nil
		}})
	return cmd
}

func (e *env) switchPlugin(verb, short string, on bool) *cobra.Command {
	return &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error {
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		c, err := config.Load(dir, os.Environ())
		if err != nil {
			return err
		}
		id, known := args[0], !on && c.Plugins.Entries[args[0]].Enabled
		var ids []string
		for _, found := range c.Plugins.Find(c.Host) {
			ids, known = append(ids, found.ID), known || found.ID == id
			if on && found.ID == id && found.Err != nil {
				return found.Err
			}
		}
		if !known {
			return fmt.Errorf("there is no plugin %q; install it, or %s", id, suggest.Choice(id, ids))
		}
		return config.Edit(dir, config.Change{Path: []string{"plugins", "entries", id, "enabled"}, Literal: fmt.Sprint(on)})
	}}
}

func showPlugins(w io.Writer, plugins []plugin.Status) {
	if len(plugins) == 0 {
		fmt.Fprintln(w, "There is no plugin. See `chela plugins install` and `chela plugins new`.")
	}
	for _, p := range plugins {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", p.ID, p.Version, p.State, strings.Join(p.Adds, ", "))
		if p.Error != "" {
			fmt.Fprintf(w, "\t\tproblem\t%s\n", strings.ReplaceAll(p.Error, "\n", "; "))
		}
		if len(p.Ignored) > 0 {
			fmt.Fprintf(w, "\t\tignored\t%s\n", strings.Join(p.Ignored, ", "))
		}
	}
}
