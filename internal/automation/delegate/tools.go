package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type taskArgs struct {
	Type        string `json:"subagent_type"`
	Description string `json:"description" jsonschema:"the whole task; the subagent sees nothing else"`
	Agent       string `json:"agentId,omitzero" jsonschema:"another agent to do it"`
}

type spawnArgs struct {
	Task           string `json:"task" jsonschema:"the whole task; the subagent sees nothing else"`
	Label          string `json:"label,omitzero"`
	Type           string `json:"subagent_type,omitzero" jsonschema:"as for task"`
	Agent          string `json:"agentId,omitzero"`
	Model          string `json:"model,omitzero"`
	Thinking       string `json:"thinking,omitzero"`
	TimeoutSeconds int    `json:"runTimeoutSeconds,omitzero"`
	Output         string `json:"output,omitzero" jsonschema:"'channel' sends the result straight to the user"`
}

// Tools returns the tools that start and manage subagents.
func (r *Registry) Tools() []*tool.Tool {
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		kinds = append(kinds, fmt.Sprintf("%s (%s)", name, r.Types[name].Description))
	}
	task := tool.New("task", "Have a subagent do a task in a fresh context, and wait for its result. Several calls at once run side by side. Types: "+strings.Join(kinds, "; "),
		func(ctx context.Context, t *turn.Turn, args taskArgs) (string, error) {
			return r.runAs(ctx, t, args.Type, assignment{task: args.Description, agent: args.Agent})
		})
	task.Needs = tool.Typed(func(_ context.Context, t *turn.Turn, args taskArgs) ([]tool.Need, error) {
		return linkNeeds(args.Description), r.Roles.CheckSubagent(t.Role, args.Type)
	})

	spawn := tool.New("sessions_spawn", "Start a subagent in the background. You are told when it ends.", func(ctx context.Context, t *turn.Turn, args spawnArgs) (string, error) {
		return r.runAs(ctx, t, cmp.Or(args.Type, GeneralPurpose), assignment{
			Type: Type{Model: args.Model, ToChat: args.Output == "channel"}, background: true,
			task: args.Task, label: args.Label, agent: args.Agent, think: args.Thinking, timeoutSeconds: args.TimeoutSeconds,
		})
	})
	spawn.Synonyms = map[string]string{"timeoutSeconds": "runTimeoutSeconds"}
	spawn.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, args spawnArgs) ([]tool.Need, error) {
		return linkNeeds(args.Task), nil
	})

	peers := tool.New("agents_list", "List the other agents that you may hand work to.", func(_ context.Context, t *turn.Turn, _ struct{}) (string, error) {
		return cmp.Or(strings.Join(r.Peers(t.Agent()), "\n"), "There are none."), nil
	})
	// A call starts its subagent only once, however often it runs.
	task.ReadOnly, spawn.ReadOnly, peers.ReadOnly = true, true, true
	task.Stores, spawn.Stores = true, true
	// What a subagent does passes the gate itself.
	task.Class, spawn.Class, peers.Class = tool.Undoable, tool.Undoable, tool.Reads
	tools := []*tool.Tool{task, spawn, r.manageTool(), peers}
	for _, t := range tools {
		t.OnDemand = true
	}
	return tools
}

func (r *Registry) runAs(ctx context.Context, t *turn.Turn, name string, o assignment) (string, error) {
	kind, known := r.Types[name]
	if err := r.Roles.CheckSubagent(t.Role, name); err != nil {
		return "", err
	}
	switch {
	case !known:
		return "", fmt.Errorf("there is no subagent type %q; %s", name, suggest.Choice(name, slices.Sorted(maps.Keys(r.Types))))
	case strings.TrimSpace(o.task) == "":
		return "", errors.New("the task is empty; say what the subagent is to do")
	}
	kind.Model, kind.ToChat = cmp.Or(o.Model, kind.Model), o.ToChat || kind.ToChat
	o.Type = kind
	return r.run(ctx, t, o)
}

// Send has another session answer a message with the caller's rights. It is for a
// tool that is [tool.Tool.Resumable]. shared says that others than the sender can read that
// session, and wait asks for the reply as the call's result. A busy session's is announced.
func (r *Registry) Send(ctx context.Context, t *turn.Turn, to turn.SessionKey, message string, shared, wait bool) (string, error) {
	text := fmt.Sprintf("(A message from the session %s. Your reply goes back to it.)\n%s", t.Session, message)
	return r.run(ctx, t, assignment{task: text, label: message, session: to, shared: shared, background: !wait})
}

// linkNeeds treats the addresses in a task as if the caller opened them, since the
// subagent takes them for a person's.
func linkNeeds(task string) (needs []tool.Need) {
	for word := range strings.FieldsSeq(task) {
		for at := range len(word) {
			if rest := word[at:]; strings.HasPrefix(rest, "https://") || strings.HasPrefix(rest, "http://") {
				link := strings.TrimRight(rest, `.,;:!?)]>"'`+"`")
				if address, err := url.Parse(link); err != nil {
					needs = append(needs, tool.Risky("pass on the address "+link))
				} else if need := tool.Fetching(address); !slices.Contains(needs, need) {
					needs = append(needs, need)
				}
			}
		}
	}
	return needs
}
