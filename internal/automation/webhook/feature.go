package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
)

// Feature returns the hooks' route, if they are enabled. Their token must differ from the gateway's.
func Feature(env *feature.Env, c Config, gatewayToken string, roles policy.Roles, places Places, hearts heartbeat.Hearts) (feature.Feature, error) {
	if !c.Enabled {
		return feature.Feature{}, nil
	}
	if err := roles.Check(c.Role); err != nil {
		return feature.Feature{}, fmt.Errorf("hooks.role: %w", err)
	}
	if string(c.Token) == gatewayToken {
		return feature.Feature{}, errors.New("hooks.token is the gateway's token, which can do everything; give hooks another")
	}
	o := Options{
		DB: env.DB, Log: env.Log, Places: places, Redact: env.Secrets.Redact,
		Path: c.Path, Token: string(c.Token), Role: c.Role, MaxBodyBytes: int64(c.MaxBodyBytes),
		DefaultAgent: env.Agents[0].ID, Agents: c.AllowedAgentIDs, CallerSessions: c.AllowRequestSessionKey,
		Wake: func(tx *store.Tx, agent, source, text string, now bool) error {
			return hearts.Of(agent).Wake(tx, source, text, c.Role, now)
		},
	}
	for _, m := range c.Mappings {
		o.Mappings = append(o.Mappings, Mapping{Path: m.Match.Path, Source: m.Match.Source, Wake: m.Action == "wake", Order: Order{
			Message: cmp.Or(m.MessageTemplate, m.TextTemplate), Mode: m.WakeMode, Name: cmp.Or(m.Name, m.ID), AgentID: m.AgentID, SessionKey: m.SessionKey,
			Deliver: m.Deliver, Channel: m.Channel, To: m.To, Model: m.Model, Thinking: m.Thinking, TimeoutSeconds: m.TimeoutSeconds,
		}})
	}
	return feature.Feature{Routes: map[string]http.Handler{"POST " + c.Path + "/": New(o)}}, nil
}
