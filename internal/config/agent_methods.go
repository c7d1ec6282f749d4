package config

import (
	"cmp"
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that add and remove agents.
type (
	// NewAgent gets its id from its name, unless it is given one.
	NewAgent struct {
		rpc.AgentRef
		Name      string `json:"name"`
		Workspace string `json:"workspace,omitzero"`
		Model     string `json:"model,omitzero"`
	}
	// AgentRemoval is the parameters of [AgentsDelete].
	AgentRemoval struct {
		rpc.AgentRef
		DeleteFiles bool `json:"deleteFiles,omitzero"`
	}
	// AgentChange names the agent that was added or removed.
	AgentChange struct {
		OK bool `json:"ok"`
		rpc.AgentRef
	}
)

// The methods that add and remove agents. config.patch changes one.
var (
	AgentsCreate = rpc.Method[NewAgent, AgentChange]{Name: "agents.create", Summary: "Add an agent to the config"}
	AgentsDelete = rpc.Method[AgentRemoval, AgentChange]{Name: "agents.delete", Summary: "Remove an agent from the config, and keep its workspace and history"}
)

func serveAgentEdits(table rpc.Table, c Editor) {
	apply := func(caller rpc.Caller, id string, edit func() error) (AgentChange, error) {
		defer c.Authors.beginCall(caller)()
		before, _ := textfile.Read(c.path()) // The edit reports a file that cannot be read.
		err := edit()
		if err == nil {
			_, err = c.applyOrRestore(before)
		}
		if err != nil {
			return AgentChange{}, turn.Notice(err.Error())
		}
		return AgentChange{true, rpc.AgentRef{Agent: id}}, nil
	}
	AgentsCreate.Serve(table, func(_ context.Context, caller rpc.Caller, p NewAgent) (AgentChange, error) {
		agent := Agent{ID: strings.ToLower(cmp.Or(p.Agent, strings.Join(strings.Fields(p.Name), "-"))), Name: p.Name, Workspace: p.Workspace}
		agent.Model.Primary = p.Model
		return apply(caller, agent.ID, func() error { return c.Config.AddAgent(agent) })
	})
	AgentsDelete.Serve(table, func(_ context.Context, caller rpc.Caller, p AgentRemoval) (AgentChange, error) {
		if p.DeleteFiles {
			return AgentChange{}, turn.Notice("An agent's files are kept. Leave deleteFiles out, and remove its workspace yourself.")
		}
		id := strings.ToLower(p.Agent)
		return apply(caller, id, func() error { return c.Config.RemoveAgent(id) })
	})
}
