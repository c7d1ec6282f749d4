package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// maxArgumentBytes keeps a question short enough to be read.
const maxArgumentBytes = 8 << 10

type args struct {
	Action  string `json:"action"`
	Name    string `json:"name,omitzero"`
	Value   string `json:"value,omitzero"`
	KeyName string `json:"keyName,omitzero" jsonschema:"for mcp: the header or variable in which the server wants a key; never the key"`
}

// UnmarshalJSON takes a value that is no text as its JSON, since models give a number or a list as one.
func (a *args) UnmarshalJSON(data []byte) error {
	var given struct {
		Action  string    `json:"action"`
		Name    string    `json:"name"`
		Value   codec.Raw `json:"value"`
		KeyName string    `json:"keyName"`
	}
	err := codec.Unmarshal(data, &given)
	*a = args{Action: given.Action, Name: given.Name, KeyName: given.KeyName}
	if codec.Unmarshal(given.Value, &a.Value) != nil {
		a.Value = string(given.Value)
	}
	return err
}

// one returns the argument of an action that has just one, in whichever parameter it came.
func (a args) one() string { return cmp.Or(a.Value, a.Name) }

const description = `Look at or change Chela's own set-up. Chela shows the user each change and asks them, so do not ask first. Never ask for a password or key: Chela does. By action:
show: the main settings, or the config key in name
why: why a message, reply or reminder did not arrive
waiting: who asked to be let in, and which groups
let_in: name is a waiting person or group, value a role (member)
model: value like "anthropic/claude-sonnet-5-5"
budget: value in dollars, name "day" or "month"
quiet_hours: value like "22:00-07:00", or "off"
folder: name is a path, value "read" or "write"
host: value is a host that commands may reach
mcp: name, and value is its URL, command line or JSON
skill: value is a git or archive address
connect: name is a mail address, or a login with the server's URL in value; value "feed" for a calendar's link
address: an https address for phones. Without value, how to get one; name "acme" gets a certificate
set, unset: any config key in name (see manual), and its value. For a secret give no value`

// A planner works out a change, and makes none.
type planner func(d *desk, ctx context.Context, t *turn.Turn, a args) (*plan, error)

var planners = map[string]planner{
	"let_in": (*desk).planLetIn, "model": (*desk).planModel, "budget": (*desk).planBudget, "quiet_hours": (*desk).planQuietHours,
	"folder": (*desk).planFolder, "host": (*desk).planHost, "mcp": (*desk).planMCP, "skill": (*desk).planSkill,
	"connect": (*desk).planConnection, "address": (*desk).planAddress, "set": (*desk).planSet, "unset": (*desk).planUnset,
}

func (d *desk) settingsTool() *tool.Tool {
	t := tool.New(toolName, description, d.run)
	for _, action := range append([]string{"show", "why", "waiting"}, slices.Sorted(maps.Keys(planners))...) {
		t.Schema.Properties["action"].Enum = append(t.Schema.Properties["action"].Enum, action)
	}
	t.Schema.Properties["value"] = &jsonschema.Schema{Types: []string{"string", "number", "boolean", "array", "object"}}
	t.Synonyms = map[string]string{"key": "name", "path": "name", "url": "value"}
	t.Example = llm.Example{Request: "Raise the daily budget to 20 dollars", Args: `{"action": "budget", "name": "day", "value": "20"}`}
	// Each change asks its own question as a step, once it can be worded.
	t.Class, t.Resumable, t.OnDemand = tool.Undoable, true, true
	return t
}

type connectArgs struct {
	Address string `json:"address" jsonschema:"their mail address or login name, or \"feed\" for a calendar's link"`
	Server  string `json:"server,omitzero" jsonschema:"the server's URL, if the user gave one"`
}

func (d *desk) connectTool() *tool.Tool {
	t := tool.New("connect", "Connect the user's own mailbox or calendar. Never ask for the password: Chela does, once an owner has approved.",
		func(ctx context.Context, t *turn.Turn, a connectArgs) (string, error) {
			return d.run(ctx, t, args{Action: "connect", Name: a.Address, Value: a.Server})
		})
	t.Example = llm.Example{Request: "Connect my mail, me@example.org", Args: `{"address": "me@example.org"}`}
	t.Class, t.Resumable, t.OnDemand = tool.Undoable, true, true
	return t
}

func (d *desk) run(ctx context.Context, t *turn.Turn, a args) (string, error) {
	if err := mayCall(ctx, t); err != nil {
		return "", err
	}
	a.Name, a.Value = strings.TrimSpace(a.Name), strings.TrimSpace(a.Value)
	switch all := a.Name + a.Value + a.KeyName; {
	case len(all) > maxArgumentBytes:
		return "", fmt.Errorf("the arguments are longer than %d KiB; change one key at a time", maxArgumentBytes>>10)
	case strings.Contains(all, strings.TrimSuffix(secret.Mask, "]")) || strings.Contains(all, config.Mask):
		return "", errors.New("the arguments hold the mask of a secret; leave the secret out, and Chela asks the user for it")
	case a.Action == "show":
		return d.show(ctx, t, a.one())
	case a.Action == "why":
		return d.why(ctx, t)
	case a.Action == "waiting":
		return d.listWaiting(t)
	case a.Action == "address" && a.Value == "" && !strings.Contains(a.Name, ".") && a.Name != "off":
		return d.describeAddress(ctx)
	}
	return d.propose(ctx, t, func() (*plan, error) { return planners[a.Action](d, ctx, t, a) })
}
