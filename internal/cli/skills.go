package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/skill/install"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) addSkills(root *cobra.Command) {
	var query rpc.AgentRef
	list := func(cmd *cobra.Command, _ []string) error {
		return report(cmd, e, skill.StatusMethod, query, func(w io.Writer, r skill.Report) {
			fmt.Fprintln(w, "SKILL\tSTATE\tSOURCE\tDESCRIPTION OR REASON")
			for _, s := range r.Skills {
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", s.Name, skillState(s), s.Source, cmp.Or(s.Reason, textfile.Excerpt(s.Description, 70)))
			}
		})
	}
	group := &cobra.Command{Use: "skills", Short: "List, check and install skills", Args: cobra.NoArgs, RunE: list}
	group.PersistentFlags().StringVar(&query.Agent, "agent", "", "the agent, if not the default one")
	group.AddCommand(
		&cobra.Command{Use: "list", Short: "List all skills, with the reason for any that cannot be used", Args: cobra.NoArgs, RunE: list},
		e.skillInfoCommand(&query), e.skillCheckCommand(&query), e.skillInstallCommand(&query),
	)
	root.AddCommand(group)
}

func skillState(s skill.Status) string {
	switch {
	case s.Eligible:
		return "ready"
	case s.Broken:
		return "broken"
	case s.Disabled || s.Blocked:
		return "off"
	default:
		return "unmet"
	}
}

func (e *env) skillInfoCommand(query *rpc.AgentRef) *cobra.Command {
	return &cobra.Command{
		Use: "info NAME", Short: "Show one skill and what it needs", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := call(cmd, e, skill.StatusMethod, *query)
			if err != nil {
				return err
			}
			s, ok := skill.Named(r.Skills, args[0])
			if !ok {
				return fmt.Errorf("there is no skill %q; %s", args[0], suggest.Choice(args[0], skill.Names(r.Skills)))
			}
			return show(e, s, showSkill)
		},
	}
}

func showSkill(w io.Writer, s skill.Status) {
	row := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			fmt.Fprintf(w, "%s\t%s\n", label, text)
		}
	}
	row("Name", s.Name)
	row("Description", s.Description)
	row("State", skillState(s))
	row("Reason", s.Reason)
	row("Source", string(s.Source))
	row("File", s.File)
	row("Homepage", s.Homepage)
	row("Settings", "skills.entries."+s.Key)
	row("Systems", s.Requires.OS...)
	row("Programs", s.Requires.Bins...)
	row("Any one of", s.Requires.AnyBins...)
	row("Variables", s.Requires.Env...)
	row("Config", s.Requires.Config...)
	row("Calls the tool", s.Tool)
	for _, hint := range s.Install {
		row("Author's hint", cmp.Or(hint.Label, hint.Kind))
	}
	for _, warning := range s.Warnings {
		row("Warning", warning)
	}
}

func (e *env) skillCheckCommand(query *rpc.AgentRef) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Show the skills that need attention, and fail if one is broken", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := call(cmd, e, skill.StatusMethod, *query)
			if err != nil {
				return err
			}
			count := map[string]int{}
			for _, s := range r.Skills {
				count[skillState(s)]++
			}
			r.Skills = slices.DeleteFunc(r.Skills, func(s skill.Status) bool { return skillState(s) == "off" || s.Eligible && len(s.Warnings) == 0 })
			err = show(e, r, func(w io.Writer, r skill.Report) {
				for _, s := range r.Skills {
					if !s.Eligible {
						fmt.Fprintf(w, "%s\t%s\t%s\n", s.Name, skillState(s), s.Reason)
					}
					for _, warning := range s.Warnings {
						fmt.Fprintf(w, "%s\twarning\t%s\n", s.Name, warning)
					}
				}
				fmt.Fprintf(w, "%d ready, %d unmet, %d off, %d broken\n", count["ready"], count["unmet"], count["off"], count["broken"])
			})
			if err == nil && count["broken"] > 0 {
				err = errors.New("some skills do not load; fix or remove the files named")
			}
			return err
		},
	}
}

func (e *env) skillInstallCommand(query *rpc.AgentRef) *cobra.Command {
	o := install.Options{HTTP: http.DefaultClient}
	var global bool
	cmd := &cobra.Command{
		Use: "install SOURCE", Short: "Copy skills from a folder, an archive or a git address; runs none of their code", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := call(cmd, e, skill.StatusMethod, *query)
			if err != nil {
				return err
			}
			o.From, o.Into = args[0], filepath.Join(r.Workspace, "skills")
			if global {
				o.Into = r.ManagedDir
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			installed, err := install.Run(ctx, o)
			if err != nil {
				return err
			}
			if r, err = call(cmd, e, skill.StatusMethod, *query); err != nil {
				return err
			}
			return show(e, installed, func(w io.Writer, installed []install.Installed) {
				for _, next := range installed {
					showInstalled(w, next, r.Skills)
				}
			})
		},
	}
	cmd.Flags().StringSliceVar(&o.Only, "skill", nil, "take only the skills with these names")
	cmd.Flags().BoolVar(&o.Replace, "force", false, "replace a skill of the same name")
	cmd.Flags().BoolVar(&global, "global", false, "install for all agents")
	return cmd
}

func showInstalled(w io.Writer, next install.Installed, all []skill.Status) {
	fmt.Fprintf(w, "Installed %s in %s\n", next.Name, next.Dir)
	if next.Previous != "" {
		fmt.Fprintf(w, "  The version before it is in %s\n", next.Previous)
	}
	switch s, ok := skill.Named(all, next.Name); {
	case ok && s.Dir != next.Dir:
		fmt.Fprintf(w, "  The %s skill of this name is used instead: %s\n", s.Source, s.Dir)
	case ok && !s.Eligible:
		fmt.Fprintf(w, "  It cannot be used yet: %s\n", s.Reason)
	}
	for _, warning := range next.Warnings {
		fmt.Fprintf(w, "  Warning: %s\n", warning)
	}
}
