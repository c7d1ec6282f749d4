package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/automation/webhook"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addCron() error {
	o := schedule.Options{DB: a.db, Log: a.log, Zone: a.zone, Places: a.routes, Roles: a.policy.Roles, Owners: a.owners, Check: a.checkJob}
	if !a.Config.Cron.Enabled {
		o.Dormant = "No job runs until cron.enabled is true."
	} else if !a.Serve {
		o.Dormant = "Jobs run only while `chela gateway` does, and it is not running."
	}
	a.scheduler = schedule.New(o)
	a.slash, a.wrappers = append(a.slash, a.scheduler.Command()), append(a.wrappers, a.scheduler.Confirm)
	gateway.ServeCron(a.methods, a.scheduler, a.routes.Agents[0])
	if a.Config.Cron.Enabled {
		a.tools, a.clocks = append(a.tools, a.scheduler.Tool()), append(a.clocks, a.scheduler.Run)
	}
	return nil
}

func (a *App) checkJob(agent string, role turn.Role, model, workflow string) (err error) {
	if workflow != "" && a.workflows == nil {
		return errors.New("workflows are off; set workflows.enabled")
	} else if workflow != "" && !slices.Contains(a.workflows(agent), strings.ToLower(workflow)) {
		return fmt.Errorf("there is no workflow %q; %s", workflow, suggest.Choice(workflow, a.workflows(agent)))
	}
	if model != "" {
		_, err = a.pickModel(model, role)
	}
	return err
}

// addHeartbeats gives the default agent a heartbeat, unless any agent has its own.
func (a *App) addHeartbeats() error {
	agents := a.Config.AgentList()
	ownOnly := slices.ContainsFunc(agents, func(agent config.Agent) bool { return agent.Heartbeat != nil })
	a.hearts = map[string]*heartbeat.Heart{}
	for _, agent := range agents {
		c := *cmp.Or(agent.Heartbeat, &a.Config.Agents.Defaults.Heartbeat)
		if agent.Heartbeat == nil && (ownOnly || !agent.Default) {
			c.Every = 0
		}
		h := &heartbeat.Heart{
			DB: a.db, Log: a.log, Agent: agent.ID, Every: time.Duration(c.Every), Zone: a.zone,
			From: int(c.ActiveHours.Start), Until: int(c.ActiveHours.End),
			Prompt: c.Prompt, Model: cmp.Or(c.Model, a.Config.Agents.Defaults.UtilityModel.Primary), AckMaxChars: c.AckMaxChars,
			HasWork: func() bool { return a.agent(agent.ID).Prompt.HasChecklist() },
			Place: func(db store.Reader) (turn.Authority, error) {
				if c.Target != "none" {
					return a.routes.Place(db, agent.ID, c.Target, c.To)
				}
				place, err := a.routes.OwnerPlace(db, agent.ID, "")
				place.Address.Chat = ""
				return place, err
			},
		}
		if name := c.ActiveHours.Timezone; name != "" {
			h.Zone, _ = time.LoadLocation(name) // the schema has checked it
		}
		h.Attach()
		if h.Every > 0 {
			a.clocks = append(a.clocks, h.Run)
		}
		a.hearts[agent.ID] = h
	}
	gateway.ServeWake(a.methods, a.db, a.hearts[agents[0].ID])
	return nil
}

func (a *App) addHooks() error {
	c := a.Config.Hooks
	if !c.Enabled {
		return nil
	}
	if err := a.policy.Roles.Check(c.Role); err != nil {
		return fmt.Errorf("hooks.role: %w", err)
	}
	if token, err := GatewayToken(a.Config); err != nil || token == string(c.Token) {
		return cmp.Or(err, errors.New("hooks.token is the gateway's token, which can do everything; give hooks another"))
	}
	o := webhook.Options{
		DB: a.db, Log: a.log, Places: a.routes, Redact: a.secrets.Redact,
		Path: c.Path, Token: string(c.Token), Role: c.Role, MaxBodyBytes: int64(c.MaxBodyBytes),
		DefaultAgent: a.routes.Agents[0], Agents: c.AllowedAgentIDs, CallerSessions: c.AllowRequestSessionKey,
		Wake: func(tx *store.Tx, agent, source, text string, now bool) error {
			return a.hearts[agent].Wake(tx, source, text, c.Role, now)
		},
	}
	for _, m := range c.Mappings {
		o.Mappings = append(o.Mappings, webhook.Mapping{Path: m.Match.Path, Source: m.Match.Source, Wake: m.Action == "wake", Order: webhook.Order{
			Message: cmp.Or(m.MessageTemplate, m.TextTemplate), Mode: m.WakeMode, Name: cmp.Or(m.Name, m.ID), AgentID: m.AgentID, SessionKey: m.SessionKey,
			Deliver: m.Deliver, Channel: m.Channel, To: m.To, Model: m.Model, Thinking: m.Thinking, TimeoutSeconds: m.TimeoutSeconds,
		}})
	}
	a.httpRoutes["POST "+c.Path+"/"] = webhook.New(o)
	return nil
}
