package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/turn"
)

// groupHelp sorts the commands under headings. One that none names comes last.
func groupHelp(root *cobra.Command) {
	root.Example = `  chela                                 chat, and set up at first
  cat notes.txt | chela agent "summarize"
  chela channels add telegram           connect a chat app
  chela gateway install                 keep it running
  chela status                          see how it is doing`
	for _, group := range [][2]string{
		{"Talk", "agent dashboard sessions memory cron changes undo"},
		{"Set up", "onboard import config models channels address agents skills mcp plugins"},
		{"Control", "pairing approvals devices nodes tokens policy budget usage audit"},
		{"Run", "gateway node status health logs trace doctor backup restore store"},
	} {
		root.AddGroup(&cobra.Group{ID: group[0], Title: group[0] + ":"})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group[1]), cmd.Name()) {
				cmd.GroupID = group[0]
			}
		}
	}
}

// A turnFailure is a turn that was accepted and ended without an answer.
type turnFailure string

func (f turnFailure) Error() string { return string(f) }

// exitCode tells a script what kind of failure an error is. began says that the command
// line was understood.
func exitCode(err error, began bool) int {
	_, failed := errors.AsType[turnFailure](err)
	switch {
	case !began:
		return 2
	case failed:
		return 3
	case errors.Is(err, turn.ErrStopped):
		return 130
	}
	return 1
}

// markStarted sets began when a command's own code is reached.
func markStarted(cmd *cobra.Command, began *bool) {
	for _, sub := range cmd.Commands() {
		markStarted(sub, began)
	}
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*began = true
			return run(cmd, args)
		}
	}
}
