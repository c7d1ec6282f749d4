package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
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
		Hearts: hearts,
	}
	for i, m := range c.Mappings {
		verify, err := m.verifier()
		if err = cmp.Or(err, roles.Check(cmp.Or(m.Role, c.Role))); err != nil {
			return feature.Feature{}, fmt.Errorf("hooks.mappings[%d]: %w", i, err)
		}
		o.Mappings = append(o.Mappings, Mapping{Verify: verify, Path: m.Match.Path, Source: m.Match.Source, Wake: m.Action == "wake", Order: Order{
			Message: cmp.Or(m.MessageTemplate, m.TextTemplate), Mode: m.WakeMode, Name: cmp.Or(m.Name, m.ID), AgentID: m.AgentID, SessionKey: m.SessionKey,
			Deliver: m.Deliver, Channel: m.Channel, To: m.To, Model: m.Model, Thinking: m.Thinking, TimeoutSeconds: m.TimeoutSeconds, role: m.Role,
		}})
	}
	return feature.Feature{Routes: map[string]http.Handler{"POST " + c.Path + "/": New(o)}}, nil
}
