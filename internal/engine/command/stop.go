package command

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxSubagents is more than a session can have at work.
const maxSubagents = 1000

// AlsoStopped comes before the background work in the reply to a /stop that ended a turn too.
const AlsoStopped = " Also stopped "

// Background tells /stop of the commands that go on between turns.
type Background struct {
	// Commands counts those of a session in this process.
	Commands func(turn.SessionKey) int
	// Shared says that other nodes may have more.
	Shared bool
}

func (b Background) stop(tx *store.Tx, call feature.Call) (string, error) {
	ended, err := b.describe(tx.Reader, call.Session)
	if err != nil {
		return "", err
	}
	if err := tx.StopBackground(call.Session); err != nil {
		return "", err
	}
	unsent, err := tx.CutReplies(call.Session)
	if err != nil {
		return "", err
	}
	turns, err := tx.Stop(call.Session, call.User())
	var reply string
	switch {
	case turns > 1:
		reply = fmt.Sprintf("Stopped, and dropped %d waiting.", turns-1)
	case turns == 1:
		reply = "Stopped."
	case unsent > 0:
		reply = "Stopped. The rest of that reply was not sent."
	case ended != "":
		return "Stopped " + ended + ".", err
	case b.Shared:
		return "Nothing is running here. Any background command on another node is stopped.", err
	default:
		return "Nothing is running.", err
	}
	if ended != "" {
		reply += AlsoStopped + ended + "."
	}
	return reply, err
}

// describe says what a session has at work besides its turn, or returns "".
func (b Background) describe(db store.Reader, session turn.SessionKey) (string, error) {
	family, err := db.Subagents(session, maxSubagents)
	if err != nil {
		return "", err
	}
	runs, err := db.WorkflowRuns()
	if err != nil {
		return "", err
	}
	var subagents, workflows int
	for _, s := range family {
		if s.Status == turn.Running {
			subagents++
		}
	}
	for _, run := range runs {
		if run.Status == turn.Running && run.Home == session && run.Session != session {
			workflows++
		}
	}
	var parts []string
	add := func(count int, noun string) {
		if count > 0 {
			parts = append(parts, english.Plural(count, noun, ""))
		}
	}
	add(b.Commands(session), "background command")
	add(subagents, "subagent")
	add(workflows, "workflow")
	return strings.Join(parts, " and "), nil
}
