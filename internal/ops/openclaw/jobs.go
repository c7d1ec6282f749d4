package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const hostUser = turn.HostUser

type job struct {
	ID string `json:"id"`
	schedule.Spec
	// DeclarationKey marks a job that OpenClaw or a plugin keeps for itself.
	DeclarationKey string `json:"declarationKey"`
	// Trigger is a script that decides whether the job runs.
	Trigger codec.Raw `json:"trigger"`
}

// permissiveRoutes lets a job name any chat. No channel is connected during an import.
type permissiveRoutes struct{ *route.Routes }

func (permissiveRoutes) Place(store.Reader, string, string, string) (turn.Authority, error) {
	return turn.Authority{}, nil
}

func (im *importer) importJobs(context.Context) error {
	var file struct {
		Jobs []codec.Raw `json:"jobs"`
	}
	im.readJSON(&file, "cron", "jobs.json")
	var all []codec.Raw
	for _, row := range im.state.rows("jobs", `SELECT json_set(job_json, '$.enabled', json(iif(enabled, 'true', 'false'))) FROM cron_jobs ORDER BY sort_order`) {
		all = append(all, codec.Raw(row[0]))
	}
	all = append(all, file.Jobs...)
	routes := &route.Routes{}
	for _, a := range im.ours.AgentList() {
		routes.Agents = append(routes.Agents, a.ID)
	}
	scheduler := schedule.New(schedule.Options{DB: im.db, Log: slog.New(slog.DiscardHandler), ZoneOf: func(store.Reader, string) *time.Location { return im.ours.Zone() }, Places: permissiveRoutes{routes}, Roles: policy.BuiltinRoles()})
	for i, raw := range all {
		if err := im.importJob(scheduler, raw); err != nil {
			return err
		}
		im.Progress("jobs", i+1, len(all))
	}
	if len(im.list("cron", "runs")) > 0 {
		im.skip("cron/runs", "a job's history starts afresh")
	}
	return nil
}

func (im *importer) importJob(scheduler *schedule.Scheduler, raw codec.Raw) error {
	var j job
	var limits struct {
		Payload struct {
			ToolsAllow []string `json:"toolsAllow"`
		} `json:"payload"`
	}
	err := errors.Join(codec.Unmarshal(raw, &j), codec.Unmarshal(raw, &limits))
	what := fmt.Sprintf("job %q", cmp.Or(j.Name, j.ID))
	switch kind := j.Payload.Kind; {
	case err != nil || j.ID == "":
		im.skip(what, "it is in a form that Chela does not know")
		return nil
	case kind == "heartbeat":
		// The heartbeat is imported with the config and its checklist.
		return nil
	case j.DeclarationKey != "":
		im.skip(what, "OpenClaw made it for its own upkeep")
		return nil
	case kind != schedule.SystemEvent && kind != schedule.AgentTurn || len(j.Trigger) > 0:
		im.skip(what, "it runs a command or a script; ask Chela for a watch in its place")
		return nil
	}
	j.AgentID = strings.ToLower(cmp.Or(j.AgentID, im.agents[0].id))
	if j.SessionTarget != "main" {
		j.SessionTarget = "isolated"
	}
	var disabled string
	if service := j.Delivery.Channel; j.Delivery.Mode == "webhook" {
		if j.Payload.Kind == schedule.SystemEvent {
			disabled, j.Delivery = "only a job in a session of its own can call a webhook", schedule.Delivery{Mode: "none"}
		} else {
			j.SessionTarget = "isolated"
		}
	} else if j.Delivery.Mode != "none" && service != "" && service != "last" && !im.ours.HasChannel(service) {
		disabled = "Chela's config has no channel " + service
	}
	if disabled != "" {
		j.Enabled = new(false)
	}
	// Only OpenClaw's owner could make jobs.
	by := schedule.Author{Requester: schedule.Requester{Authority: turn.Authority{
		Session: turn.NewSessionKey(j.AgentID, turn.MainSession), Role: turn.Owner,
		Sender: chat.Sender{ID: turn.HostSender}, Address: chat.Address{Channel: turn.APIChannel},
	}}}
	if only := limits.Payload.ToolsAllow; len(only) != 1 || only[0] != "*" {
		by.Only = only
	}
	added, err := im.once("job", j.ID, func(tx *store.Tx) (bool, error) { return scheduler.Adopt(tx, by, j.ID, j.Spec) })
	if refusal, ok := errors.AsType[turn.Notice](err); ok {
		im.skip(what, "%s", refusal)
		return nil
	}
	if added {
		im.Jobs++
		if disabled != "" {
			im.warn("The %s is imported disabled: %s.", what, disabled)
		}
	}
	return err
}
