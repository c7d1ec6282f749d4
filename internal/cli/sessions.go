package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/gateway"
)

func (e *env) sessionsCommand() *cobra.Command {
	ref := func(args []string) gateway.SessionRef {
		return gateway.SessionRef{Key: strings.Join(args[:min(1, len(args))], "")}
	}
	done := func(what string) func(io.Writer, gateway.SessionChange) {
		return func(w io.Writer, s gateway.SessionChange) { fmt.Fprintf(w, "%s %s.\n", what, s.Key) }
	}

	var filter gateway.SessionQuery
	list := &cobra.Command{Use: "list [NAME]", Short: "List sessions, last used first", Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		filter.Search = ref(args).Key
		return report(cmd, e, gateway.SessionsList, filter, showSessions)
	}}
	list.Flags().StringVar(&filter.Agent, "agent", "", "only this agent's")
	list.Flags().StringVar(&filter.User, "user", "", "only this user's, such as telegram:123456789")
	list.Flags().IntVar(&filter.Limit, "limit", 50, "how many")
	list.Flags().IntVar(&filter.Offset, "offset", 0, "how many to skip")

	var history gateway.HistoryQuery
	view := &cobra.Command{Use: "show [KEY]", Short: "Show the end of a conversation", Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		history.SessionRef = ref(args)
		return report(cmd, e, gateway.SessionsHistory, history, func(w io.Writer, h gateway.History) {
			fmt.Fprintf(w, "# %s %s\n\n%s", h.Key, h.Label, sessions.Markdown(h.Stored()))
		})
	}}
	view.Flags().IntVar(&history.Limit, "limit", 50, "how many messages")

	var query gateway.SearchQuery
	search := &cobra.Command{Use: "search TEXT", Short: "Find text in all conversations", Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		query.Query = strings.Join(args, " ")
		return report(cmd, e, gateway.SessionsSearch, query, showHits)
	}}
	search.Flags().StringVar(&query.Key, "session", "", "only in this session")
	search.Flags().IntVar(&query.Limit, "limit", 20, "how many messages")

	var format string
	export := &cobra.Command{Use: "export [KEY]", Short: "Print all of a session", Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		text, err := call(cmd, e, gateway.SessionsExport, gateway.ExportQuery{SessionRef: ref(args), Format: format})
		if err != nil {
			return err
		} else if e.json {
			return e.printJSON(text)
		}
		_, err = io.WriteString(e.stdout, printable(text))
		return err
	}}
	export.Flags().StringVar(&format, "format", "markdown", "markdown or jsonl")

	cmd := &cobra.Command{Use: "sessions", Short: "List, search, export and remove conversations"}
	cmd.AddCommand(list, view, search, export,
		&cobra.Command{Use: "rename KEY LABEL", Short: "Give a session a label", Args: cobra.MinimumNArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, e, gateway.SessionsResolve, gateway.ResolveQuery{SessionRef: ref(args)}); err != nil {
				// The patch would create a session that does not exist.
				return err
			}
			label := gateway.Setting{Text: strings.Join(args[1:], " "), Given: true}
			return report(cmd, e, gateway.SessionsPatch, gateway.SessionPatch{SessionRef: ref(args), Label: label}, done("Renamed"))
		}},
		&cobra.Command{Use: "reset KEY", Short: "Start a new conversation and keep the old one", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, gateway.SessionsReset, gateway.SessionReset{SessionRef: ref(args)}, done("Reset"))
		}},
		&cobra.Command{Use: "conversations [KEY]", Short: "List a session's conversations", Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, gateway.SessionsConversations, ref(args), showConversations)
		}},
		&cobra.Command{Use: "delete KEY [CONVERSATION]", Short: "Delete a session, or one of its conversations, for good", Args: cobra.RangeArgs(1, 2), RunE: func(cmd *cobra.Command, args []string) error {
			order := gateway.SessionDelete{SessionRef: ref(args), Conversation: strings.Join(args[1:], "")}
			if len(args) == 2 && order.Conversation == "" {
				// A script's empty variable must not delete the whole session.
				return errors.New("the conversation's id is empty; `chela sessions conversations` lists them")
			}
			return report(cmd, e, gateway.SessionsDelete, order, func(w io.Writer, s gateway.SessionDeleted) {
				if order.Conversation == "" {
					fmt.Fprintf(w, "Deleted %s.\n", s.Key)
				}
				fmt.Fprintln(w, s.Report)
			})
		}},
	)
	return cmd
}

func showSessions(w io.Writer, list gateway.SessionList) {
	fmt.Fprintln(w, "KEY\tUSER\tLAST USED\tLABEL")
	for _, s := range list.Sessions {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", s.Key, s.User, ago(time.UnixMilli(s.Updated)), s.Label)
	}
}

func showConversations(w io.Writer, list []sessions.Summary) {
	fmt.Fprintln(w, "ID\tSTARTED\tMESSAGES\tOPENING")
	for _, c := range list {
		fmt.Fprintf(w, "%.*s\t%s\t%d\t%s\n", sessions.ShortID, c.ID, c.Started.Local().Format("2006-01-02 15:04"), c.Messages, c.Opening)
	}
}

func showHits(w io.Writer, hits []sessions.Hit) {
	if len(hits) == 0 {
		fmt.Fprintln(w, "No message has that text.")
	}
	for _, h := range hits {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", h.Session, h.Time.Local().Format("2006-01-02 15:04"), h.Role, h.Excerpt)
	}
}
