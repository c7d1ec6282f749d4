package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const processName = "process"

var (
	typingActions = []string{"write", "submit", "paste", "send-keys"}
	actions       = append([]string{"list", "poll", "log", "kill", "clear", "remove", "preview"}, typingActions...)
)

type processArgs struct {
	Action    string   `json:"action" jsonschema:"list; poll (new output); log; write; submit (data, then Enter); paste; send-keys; kill; clear (forget an ended job); remove (kill and forget); preview (a link for the user to the job's server)"`
	ID        string   `json:"sessionId,omitzero" jsonschema:"the job"`
	Port      uint16   `json:"port,omitzero" jsonschema:"preview: the port that it listens on"`
	Timeout   float64  `json:"timeout,omitzero" jsonschema:"poll: milliseconds to wait for the job to end"`
	Offset    *int     `json:"offset,omitzero" jsonschema:"log: lines to skip; without it, the last lines"`
	Limit     int      `json:"limit,omitzero" jsonschema:"log: number of lines"`
	Data      string   `json:"data,omitzero" jsonschema:"write, submit: the text"`
	EOF       bool     `json:"eof,omitzero" jsonschema:"end the input afterwards"`
	Text      string   `json:"text,omitzero" jsonschema:"paste: the text"`
	Bracketed *bool    `json:"bracketed,omitzero" jsonschema:"paste: mark it as pasted, the default in a terminal"`
	Keys      []string `json:"keys,omitzero" jsonschema:"send-keys: such as Enter, Up, Tab, Escape, C-c, M-x"`
	Literal   string   `json:"literal,omitzero" jsonschema:"send-keys: text before the keys"`
	Hex       []string `json:"hex,omitzero" jsonschema:"send-keys: bytes before the keys"`
}

func (s *shell) processTool() *tool.Tool {
	t := tool.New(processName, "Look after the jobs that exec has left running in this session.", s.manage)
	t.Class = tool.Undoable
	t.OnDemand, t.Synonyms, t.Needs = true, map[string]string{"id": "sessionId", "jobId": "sessionId", "input": "data"}, tool.Typed(s.typingNeeds)
	return t
}

func (s *shell) findJob(t *turn.Turn, args processArgs) (*process, error) {
	if !slices.Contains(actions, args.Action) {
		return nil, fmt.Errorf("there is no action %q, and jobs start with exec; %s", args.Action, suggest.Choice(args.Action, actions))
	}
	var ids []string
	for _, p := range s.Jobs.of(t) {
		if p.id == args.ID {
			return p, nil
		}
		ids = append(ids, p.id)
	}
	return nil, fmt.Errorf("the sessionId %q is no job of this session, and none outlives a restart; %s", args.ID, suggest.Choice(args.ID, ids))
}

// typingNeeds treats input as a command, since to a shell or an interpreter it is one.
func (s *shell) typingNeeds(_ context.Context, t *turn.Turn, args processArgs) ([]tool.Need, error) {
	if !slices.Contains(typingActions, args.Action) {
		return nil, nil
	}
	p, err := s.findJob(t, args)
	if err != nil {
		return nil, err
	}
	input, err := args.input(p.PTY)
	if err != nil || p.outside == "" {
		return nil, err
	}
	action := fmt.Sprintf("type %q into the job %q, which runs %s", input, p.Command, p.outside)
	return []tool.Need{{Action: action}}, nil
}

func (s *shell) manage(ctx context.Context, t *turn.Turn, args processArgs) (string, error) {
	if args.Action == "list" {
		var lines []string
		for _, p := range s.Jobs.of(t) {
			lines = append(lines, p.title()+": "+p.state())
		}
		return cmp.Or(strings.Join(lines, "\n"), "This session has no jobs."), nil
	}
	p, err := s.findJob(t, args)
	if err != nil {
		return "", err
	}
	if args.Action == "preview" {
		return s.preview(t, p, args.Port)
	}
	if args.Action == "clear" && !p.over() {
		return "", fmt.Errorf("the job %s is still running; use remove to kill and forget it", p.id)
	}
	if slices.Contains(typingActions, args.Action) {
		p.turn.Outside.Add(t.Outside.Sources()...) // The job may write what it is given into a file.
	}
	s.Jobs.watch(p)
	err = s.act(ctx, p, args)
	s.Jobs.unwatch(p)
	text := p.title() + ": " + p.state() + "\n"
	if args.Action == "log" {
		text += lineRange(p.log.all(), args.Offset, args.Limit)
	} else {
		text += cmp.Or(p.log.unread(), "[No new output.]")
	}
	return text, s.Jobs.outcome(ctx, t, p, err)
}

// outputWait is how long input waits for the job to say something, which spares a poll.
const outputWait, settleTime = time.Second, 100 * time.Millisecond

func (s *shell) act(ctx context.Context, p *process, args processArgs) error {
	switch args.Action {
	case "log":
	case "poll":
		await(ctx, milliseconds(args.Timeout), p.done, nil)
	case "kill", "remove", "clear":
		p.kill(errKilled)
		<-p.done
		if args.Action != "kill" {
			s.Jobs.forget(p)
		}
	default:
		input, err := args.input(p.PTY)
		if err == nil {
			err = p.send(ctx, input, args.EOF)
		}
		if err != nil {
			return err
		}
		await(ctx, outputWait, p.done, p.log.changed())
		await(ctx, settleTime, p.done, nil)
	}
	return nil
}

func lineRange(text string, offset *int, limit int) string {
	lines := slices.Collect(strings.Lines(text))
	if limit <= 0 {
		limit = 200
	}
	first := len(lines) - limit
	if offset != nil {
		first = *offset
	}
	first = min(max(first, 0), len(lines))
	shown := lines[first:][:min(limit, len(lines)-first)]
	return fmt.Sprintf("[%d of %d lines, from offset %d]\n%s", len(shown), len(lines), first, strings.Join(shown, ""))
}
