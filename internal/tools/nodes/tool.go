package nodes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

type toolArgs struct {
	Action  string    `json:"action" jsonschema:"list, describe, run, read, fetch, notify, camera, screen, location or invoke"`
	Node    string    `json:"node,omitzero" jsonschema:"its name"`
	Command string    `json:"command,omitzero" jsonschema:"run: a shell command, with full paths and no ~. invoke: a command that describe lists"`
	Path    string    `json:"path,omitzero" jsonschema:"on the node. read: a file or folder. fetch: a file to copy here. run: the folder to run in"`
	Title   string    `json:"title,omitzero" jsonschema:"notify"`
	Text    string    `json:"text,omitzero" jsonschema:"notify"`
	Facing  string    `json:"facing,omitzero" jsonschema:"camera: front or back"`
	Seconds float64   `json:"seconds,omitzero" jsonschema:"camera, screen: a silent video of this length, not a picture"`
	Send    bool      `json:"send,omitzero" jsonschema:"fetch, camera, screen: also send the file to the user"`
	Timeout float64   `json:"timeout,omitzero" jsonschema:"seconds"`
	Params  rawObject `json:"params,omitzero" jsonschema:"invoke"`
}

// otherActions maps the actions of OpenClaw's tool, which its skills name, to this one's.
var otherActions = map[string]string{
	"status": "list", "exec": "run", "camera_snap": "camera", "screen_snapshot": "screen", "location_get": "location",
}

func (a toolArgs) action() string {
	action := strings.ToLower(strings.TrimSpace(a.Action))
	if own, ok := otherActions[action]; ok {
		return own
	}
	return action
}

func (a toolArgs) onlyLooks() bool { return a.action() == "list" || a.action() == "describe" }

func (s *Tools) tool() *tool.Tool {
	t := tool.New(toolName, "Act on another machine of the user's: run a command, read or fetch a file, show a notification, "+
		"or use its camera, screen or location.", s.call)
	params := t.Schema.Properties["params"]
	params.Type, params.Types, params.Items, params.AdditionalProperties = "object", nil, nil, nil
	t.OnDemand, t.Class = true, tool.Outbound
	t.Example = llm.Example{Args: `{"action": "run", "node": "laptop", "command": "ls"}`}
	t.Synonyms = map[string]string{"body": "text", "message": "text", "cwd": "path", "workdir": "path", "invokeCommand": "command", "invokeParamsJson": "params"}
	t.Needs = tool.Typed(func(_ context.Context, t *turn.Turn, args toolArgs) ([]tool.Need, error) {
		if args.onlyLooks() {
			return nil, nil
		}
		p, err := s.plan(t, args)
		return p.needs(t), err
	})
	return t
}

func (s *Tools) call(ctx context.Context, t *turn.Turn, args toolArgs) (string, error) {
	if args.onlyLooks() {
		return s.describe(args)
	}
	p, err := s.plan(t, args)
	if err != nil {
		return "", err
	}
	return s.carryOut(ctx, t, p)
}

func (s *Tools) plan(t *turn.Turn, args toolArgs) (*plan, error) {
	switch args.action() {
	case "run":
		return s.planRun(t, shell.NodeCommand{Node: args.Node, Command: args.Command, Workdir: args.Path, Timeout: args.Timeout})
	case "read", "fetch":
		return s.planFile(t, args)
	case "notify":
		return s.planNotify(t, args)
	case "camera", "screen":
		return s.planCapture(t, args)
	case "location":
		return s.planInvoke(t, toolArgs{Node: args.Node, Command: wire.Locate, Timeout: args.Timeout})
	case "invoke":
		return s.planInvoke(t, args)
	}
	return nil, fmt.Errorf("there is no action %q; use list, describe, run, read, fetch, notify, camera, screen, location or invoke", args.Action)
}

// describe shows only what the owner has approved, so it is no outside text.
func (s *Tools) describe(args toolArgs) (string, error) {
	nodes, err := s.registry.Nodes()
	detailed := args.action() == "describe"
	if detailed && args.Node != "" {
		nodes = make([]machine.Node, 1)
		nodes[0], err = s.registry.Find(args.Node)
	}
	if err != nil {
		return "", err
	}
	var lines []string
	for _, n := range nodes {
		lines = append(lines, fmt.Sprintf("%s (%s), %s. It can: %s.", n.Name, n.Platform, n.State(), strings.Join(n.Lines(), "; ")))
		if detailed {
			lines = append(lines, "Its commands: "+strings.Join(n.Commands, ", "))
		}
		for _, why := range slices.Compact(slices.Sorted(maps.Values(n.Withheld))) {
			lines = append(lines, "Another command that it offers cannot be used: "+why+".")
		}
	}
	return strings.Join(lines, "\n"), nil
}

// maxNotificationBytes is more than a screen shows.
const maxNotificationBytes = 4000

func (s *Tools) planNotify(t *turn.Turn, args toolArgs) (*plan, error) {
	if strings.TrimSpace(args.Title+args.Text) == "" || len(args.Title+args.Text) > maxNotificationBytes {
		return nil, fmt.Errorf("give the text to show, of up to %d bytes", maxNotificationBytes)
	}
	p, err := s.newPlan(t, args.Node, wire.Notify, args.Timeout)
	if err != nil {
		return nil, err
	}
	p.Params, p.lasting = wire.Notification{Title: args.Title, Body: args.Text}, "showed a notification"
	p.action = fmt.Sprintf("show this on %s:\n%s", p.where(), strings.TrimSpace(args.Title+"\n"+args.Text))
	p.asks, p.grant = afterOutsideText, "notify"
	p.present = func(context.Context, []byte) (string, error) {
		return "The notification was shown on " + p.node.Name + ".", nil
	}
	p.ownWords = true
	return p, nil
}

func needTool(t *turn.Turn, name, purpose string) error {
	if t.MayUse(name) {
		return nil
	}
	return errors.New(purpose + " takes the " + name + " tool, which is not allowed here")
}
