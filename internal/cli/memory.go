package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/memory"
)

func (e *env) addMemory(root *cobra.Command) {
	var scope memory.ScopeRef
	group := &cobra.Command{Use: "memory", Short: "Search notes and past conversations"}
	group.PersistentFlags().StringVar(&scope.Agent, "agent", "", "the agent, if not the default one")
	group.PersistentFlags().StringVar(&scope.Session, "session", "", "a group's session, for its memory instead of yours")
	group.AddCommand(e.memorySearchCommand(&scope), e.memoryReindexCommand(&scope), e.memoryInstallCommand(), &cobra.Command{
		Use:   "status",
		Short: "Show what is indexed, and what is wrong",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, memory.StatusMethod, scope, showMemory)
		},
	})
	root.AddCommand(group)
}

func (e *env) memorySearchCommand(scope *memory.ScopeRef) *cobra.Command {
	var query memory.Query
	var minScore float64
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find passages as the assistant would",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Text = strings.Join(args, " ")
			if cmd.Flags().Changed("min-score") {
				query.MinScore = &minScore
			}
			return report(cmd, e, memory.SearchMethod, memory.SearchParams{ScopeRef: *scope, Query: query}, func(w io.Writer, r memory.Results) { fmt.Fprintln(w, r) })
		},
	}
	cmd.Flags().IntVar(&query.MaxResults, "max-results", 0, "how many passages to show")
	cmd.Flags().Float64Var(&minScore, "min-score", 0, "the lowest score to show, from 0 to 1")
	return cmd
}

func (e *env) memoryReindexCommand(scope *memory.ScopeRef) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "reindex",
		Aliases: []string{"index"},
		Short:   "Index and embed all that is new",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := call(cmd, e, memory.ReindexMethod, memory.ReindexParams{ScopeRef: *scope, Force: force})
			if err == nil {
				err = show(e, status, showMemory)
			}
			if err == nil && status.Model != "" && status.Embedded < status.Chunks {
				err = errors.New("some passages have no embedding; fix the problem shown and run this again")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "throw the index away first, embeddings included")
	return cmd
}

func (e *env) memoryInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install",
		Short: "Fetch the model for search by meaning",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			c, err := config.Load(dir, os.Environ())
			if err != nil {
				return err
			}
			return newSetup(c, e.newConsole()).InstallRecall(cmd.Context())
		},
	}
}

func showMemory(w io.Writer, s memory.Status) {
	fmt.Fprintf(w, "Notes\t%d in %s\nConversations\t%d\n", s.Documents-s.Conversations, s.Dir, s.Conversations)
	fmt.Fprintf(w, "Passages\t%d, of which %d embedded\nIndex\t%s\n", s.Chunks, s.Embedded, s.Index)
	fmt.Fprintf(w, "Embeddings\t%s\n", cmp.Or(s.Model, "none; search goes by keywords, and `chela memory install` adds meaning"))
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "Problem\t%s\n", problem)
	}
}
