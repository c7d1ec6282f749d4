// Package settings lets an owner set Chela up from a chat. The model only proposes: Chela plans
// the change and checks it, shows it in its own words, makes exactly that once it is approved,
// and records it for the audit and for undo.
package settings

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/rpc"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/safety/secrets"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// Options are what settings are changed with.
type Options struct {
	// These return what is in force now, also after the turn's own change.
	Config func() *config.Config
	Models func() *models.Catalog
	Routes func() *route.Routes
	// Connections are those of the config that the feature was built for.
	Connections *connection.Set
	// Reload puts the config's files in force.
	Reload  func() error
	Authors *config.Authors
	// Client reaches the gateway's methods with an owner's rights.
	Client   *rpc.Client
	Keys     *secrets.Keeper
	Undo     *undo.Keeper
	Roles    policy.Roles
	Activity *activity.Monitor
	// MayUse reports whether policy gives a request a tool.
	MayUse func(req *turn.Request, tool string) bool
}

type desk struct {
	Options
	env *feature.Env
}

const (
	toolName = "settings"
	hint     = "To change Chela's set-up, or learn why something did not arrive, call settings. Its docs: manual."
)

// Feature returns the tool `settings` for owners, and `connect` for everyone else.
func Feature(env *feature.Env, o Options) feature.Feature {
	d := &desk{o, env}
	d.registerUndo()
	forOwners, forOthers := lazySet(d.settingsTool), lazySet(d.connectTool)
	source := func(t *turn.Turn) *tool.Set {
		switch {
		case !isPrivate(t):
			return nil
		case t.Role == turn.Owner:
			return forOwners()
		case t.HasChat():
			return forOthers()
		}
		return nil
	}
	return feature.Feature{Methods: d.serveConnections, ToolSources: []tool.Source{source}, Prompt: func(t *turn.Turn) string {
		if t.Role != turn.Owner || !isPrivate(t) || !t.MayUse(toolName) || !t.MayUse("manual") {
			return ""
		}
		return hint
	}}
}

// lazySet prepares a tool when a turn first has it, so that an idle gateway holds no schema.
func lazySet(build func() *tool.Tool) func() *tool.Set {
	return sync.OnceValue(func() *tool.Set {
		set, err := tool.NewSet(build())
		if err != nil {
			panic(err) // The schema is fixed, so the tests would have met this.
		}
		return set
	})
}

// isPrivate reports whether a turn is in a session in which one person writes. A job in that
// session is shown the same tools, or it would cost the prompt its cache, and is refused by [mayCall].
func isPrivate(t *turn.Turn) bool {
	kind, _, _ := strings.Cut(strings.TrimPrefix(string(t.Session), string(turn.NewSessionKey(t.Agent()))+":"), ":")
	unattended := []string{turn.CronSession, turn.HeartbeatSession, turn.HookSession, turn.SubagentSession, turn.WorkflowSession}
	return !t.InGroup() && t.Delegation.Depth == 0 && !slices.Contains(unattended, kind)
}

func mayCall(ctx context.Context, t *turn.Turn) error {
	if t.Origin != turn.FromUser || gate.ForProgram(ctx) {
		return errors.New("this works only when the user asks for it in their direct chat or the terminal, and not in a job, a script or a call of the API")
	}
	return nil
}
