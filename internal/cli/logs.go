package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/logfile"
)

// logsCommand reads the files itself, since the log matters most when the gateway is down.
func (e *env) logsCommand() *cobra.Command {
	var follow bool
	var query logfile.Query
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Show the end of the gateway's log",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			for query.MaxBytes = 1_000_000; ; {
				page, err := logfile.Tail(logfile.Dir(dir), query)
				if err != nil {
					return err
				}
				if page.Size == 0 && query.Cursor == nil {
					fmt.Fprintf(e.stderr, "No gateway has logged to %s yet.\n", page.File)
				}
				for _, line := range page.Lines {
					if !e.json {
						line = readableLog(line)
					}
					fmt.Fprintln(e.stdout, printable(line))
				}
				query = logfile.Query{Cursor: &page.Cursor}
				if !follow || !page.Truncated && backoff.Sleep(ctx, 250*time.Millisecond) != nil {
					return nil
				}
			}
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new lines")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 200, "how many lines to begin with, up to 5000")
	return cmd
}

// readableLog turns a JSON record into one line for people, with its keys in order.
func readableLog(line string) string {
	record, err := json5.Parse("", line)
	if err != nil || record.Kind != json5.Object {
		return line
	}
	var words []string
	for _, m := range record.Members {
		text := m.Value.Text
		if m.Value.Kind >= json5.Array {
			text = line[m.Value.Start:m.Value.End]
		}
		switch at, err := time.Parse(time.RFC3339Nano, text); {
		case m.Key == "time" && err == nil:
			text = at.Local().Format(time.DateTime)
		case m.Key == "level" || m.Key == "msg":
			text = strings.ReplaceAll(text, "\n", " ")
		case strings.ContainsAny(text, " \n\t\"="):
			text = m.Key + "=" + strconv.Quote(text)
		default:
			text = m.Key + "=" + text
		}
		words = append(words, text)
	}
	return strings.Join(words, " ")
}
