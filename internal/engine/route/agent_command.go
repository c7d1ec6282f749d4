package route

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (r *Routes) agentCommand(roles policy.Roles) feature.Command {
	return feature.Command{Name: "agent", Description: "list the agents, switch to one, or send it one message", Run: func(tx *store.Tx, call feature.Call) (string, error) {
		if call.Args == "" {
			return r.list(roles, call.Request), nil
		}
		name, message := call.Args, ""
		if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
			name, message = name[:i], strings.TrimSpace(name[i:])
		}
		name = strings.ToLower(name)
		chosen := name
		if name == "default" {
			name, chosen = r.Agents[0], ""
		}
		there := *call.Request
		there.Session = there.Session.Of(name)
		if err := r.CheckAgent(name); err != nil {
			return "", err
		} else if err := roles.Admit(&there); err != nil {
			return "", err
		}
		switch {
		case message != "":
			return "", feature.Call{Request: &there}.Ask(tx, message, nil)
		case call.Group && call.Role != turn.Owner:
			return "", turn.Notice("Only the owner can change that for a group.")
		case chosen == "":
			return "Your messages go to the usual agent again.", chosenAgent(call.Authority).Set(tx, "")
		}
		return fmt.Sprintf("Your messages now go to `%s`. Send /agent default to go back.", name), chosenAgent(call.Authority).Set(tx, name)
	}}
}

func (r *Routes) list(roles policy.Roles, req *turn.Request) string {
	var lines []string
	for _, id := range r.Agents {
		there := *req
		there.Session = req.Session.Of(id)
		if id == req.Agent() {
			lines = append(lines, "- `"+id+"` (active)")
		} else if roles.Admit(&there) == nil {
			lines = append(lines, "- `"+id+"`")
		}
	}
	return strings.Join(lines, "\n")
}
