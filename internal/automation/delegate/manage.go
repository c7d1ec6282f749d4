package delegate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type manageArgs struct {
	Action  string `json:"action,omitzero" jsonschema:"list, show, steer or kill"`
	Target  string `json:"target,omitzero" jsonschema:"an id or label, or 'all' to kill"`
	Message string `json:"message,omitzero" jsonschema:"the correction, to steer"`
}

const listed = 30

func (r *Registry) manageTool() *tool.Tool {
	manage := tool.New("subagents", "List this session's subagents, show one's result, steer one or kill it.", func(_ context.Context, t *turn.Turn, args manageArgs) (text string, err error) {
		err = r.DB.Advance(t.Claim, func(tx *store.Tx) (err error) {
			text, err = r.manage(tx, &t.Request, t.Outside.Seen(), args, func() { t.Outside.Add(reportSource) })
			return err
		})
		return text, err
	})
	manage.Class, manage.Stores = tool.Undoable, true
	manage.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, args manageArgs) ([]tool.Need, error) {
		return linkNeeds(args.Message), nil
	})
	return manage
}

// Command returns /subagents.
func (r *Registry) Command() feature.Command {
	return feature.Command{Name: "subagents", Description: "list background tasks, or show, steer or kill one", Run: func(tx *store.Tx, call feature.Call) (string, error) {
		action, rest, _ := strings.Cut(call.Args, " ")
		target, message, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return r.manage(tx, call.Request, call.Foreign, manageArgs{strings.ToLower(action), target, message}, func() {})
	}}
}

// manage calls tainted if its answer has text from outside.
func (r *Registry) manage(tx *store.Tx, by *turn.Request, foreign bool, args manageArgs, tainted func()) (string, error) {
	family, err := tx.Subagents(by.Session, listed)
	if err != nil {
		return "", err
	}
	family = slices.DeleteFunc(family, func(s store.Subagent) bool { return by.Role != turn.Owner && s.Requester.User() != by.User() })
	switch {
	case args.Action == "" || args.Action == "list":
		var lines []string
		for _, s := range family {
			lines = append(lines, describe(s))
		}
		return cmp.Or(strings.Join(lines, "\n"), "This session has started no subagent."), nil
	case args.Action == "kill" && args.Target == "all":
		for _, s := range family {
			err = errors.Join(err, kill(tx, s.ID, "it was killed"))
		}
		return "Killed all that were at work.", err
	case !slices.Contains([]string{"show", "steer", "kill"}, args.Action):
		return "", turn.Notice("The action must be list, show, steer or kill.")
	}
	s, err := pick(tx.Reader, by, family, args.Target)
	switch {
	case err != nil:
		return "", err
	case args.Action == "show":
		if s.Untrusted {
			tainted()
		}
		return describe(s) + "\n\n" + s.Result, nil
	case s.Status != turn.Running:
		return "", turn.Notice("That subagent has ended. Show it to read its result.")
	case args.Action == "kill":
		return "Killed " + markdown.Literal(s.Label) + ".", kill(tx, s.ID, "it was killed")
	}
	return "It will read that after its current step.", steer(tx, s, args.Message, foreign)
}

func pick(db store.Reader, by *turn.Request, family []store.Subagent, target string) (store.Subagent, error) {
	if i := slices.IndexFunc(family, func(s store.Subagent) bool { return s.ID == target || s.Label == target }); i >= 0 {
		return family[i], nil
	}
	s, err := db.Subagent(target)
	mayRead := !by.Group && (by.Role == turn.Owner || s.Requester.User() == by.User())
	if errors.Is(err, store.ErrNotFound) || err == nil && !mayRead {
		err = turn.Notice(fmt.Sprintf("There is no subagent %q. List them to see their ids.", target))
	}
	return s, err
}

func steer(tx *store.Tx, s store.Subagent, message string, foreign bool) error {
	if strings.TrimSpace(message) == "" {
		return turn.Notice("Say what the subagent should do differently.")
	}
	open, err := tx.OpenWork(s.Session)
	i := slices.IndexFunc(open, func(w store.Work) bool { return w.Claim.Run == s.Run })
	if i < 0 || len(open) > 10 {
		return cmp.Or[error](err, turn.Notice("That subagent cannot take another message now. Wait, or kill it."))
	}
	req := open[i].Request
	req.Source, req.Text, req.Time, req.Queued, req.Foreign = "steer:"+rand.Text(), message, time.Now(), turn.Steer, req.Foreign || foreign
	return tx.Publish(&req)
}

func describe(s store.Subagent) string {
	took := cmp.Or(s.Finished, time.Now()).Sub(s.Started).Round(time.Second)
	line := fmt.Sprintf("%s- %s (%s): %s, %s", strings.Repeat("  ", s.Depth-1), markdown.Literal(s.Label), s.ID, s.Status, took)
	if s.Note != "" {
		line += "; " + s.Note
	}
	return line
}
