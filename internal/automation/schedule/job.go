// Package schedule keeps jobs and fires them. A firing is a request like any other,
// published in the transaction that advances its job.
package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// A Spec is what someone asks of a job, in OpenClaw's shape. As a patch, it changes
// only the fields that are set.
type Spec struct {
	Name           string          `json:"name,omitzero"`
	Description    string          `json:"description,omitzero"`
	AgentID        string          `json:"agentId,omitzero"`
	SessionKey     turn.SessionKey `json:"sessionKey,omitzero"`
	Enabled        *bool           `json:"enabled,omitzero"`
	DeleteAfterRun *bool           `json:"deleteAfterRun,omitzero"`
	Schedule       When            `json:"schedule,omitzero"`
	// SessionTarget is "main" for a turn in the chat's own session, or "isolated".
	SessionTarget string `json:"sessionTarget,omitzero"`
	// WakeMode is kept for OpenClaw's clients. A job always runs when it is due.
	WakeMode string   `json:"wakeMode,omitzero"`
	Payload  Payload  `json:"payload,omitzero"`
	Delivery Delivery `json:"delivery,omitzero"`
}

// A Payload is what a job does.
type Payload struct {
	Kind string `json:"kind,omitzero"`
	// Text is for a reminder or a system event, and Message for the model.
	Text    string `json:"text,omitzero"`
	Message string `json:"message,omitzero"`
	// Command is the script of a watch.
	Command        string    `json:"command,omitzero"`
	Workflow       string    `json:"workflow,omitzero"`
	Input          codec.Raw `json:"input,omitzero"`
	Model          string    `json:"model,omitzero"`
	Thinking       string    `json:"thinking,omitzero"`
	TimeoutSeconds int       `json:"timeoutSeconds,omitzero"`
	// These are where OpenClaw's older jobs have their [Delivery]. They are moved there.
	To                string `json:"to,omitzero"`
	Channel           string `json:"channel,omitzero"`
	Deliver           *bool  `json:"deliver,omitzero"`
	BestEffortDeliver bool   `json:"bestEffortDeliver,omitzero"`
}

// kind returns the kind that a payload names, or else the one that its fields imply.
func (p Payload) kind() string {
	return cmp.Or(p.Kind, firstSet([][2]string{{p.Workflow, Workflow}, {p.Command, Watch}, {p.Message, AgentTurn}, {p.Text, Reminder}}))
}

// The kinds of payload.
const (
	Reminder    = "reminder"
	SystemEvent = "systemEvent"
	AgentTurn   = "agentTurn"
	Watch       = "watch"
	Workflow    = "workflow"
)

// A Delivery says where a job's text goes. Left empty, that is the chat in which the
// job was made, or else the one in which the owner wrote last.
type Delivery struct {
	// Mode is "announce", "none", or "webhook", for which To is the address.
	Mode       string `json:"mode,omitzero"`
	Channel    string `json:"channel,omitzero"`
	To         string `json:"to,omitzero"`
	BestEffort bool   `json:"bestEffort,omitzero"`
	// Person and Name are who was meant, if To was given as a name. Chela sets them.
	Person string `json:"person,omitzero"`
	Name   string `json:"name,omitzero"`
}

// elsewhere reports whether it names a chat.
func (d Delivery) elsewhere() bool {
	return d.Mode != toWebhook && (d.To != "" || d.Channel != "" && d.Channel != "last")
}

// A Job is a stored [Spec], with every choice made.
type Job struct {
	ID string `json:"id"`
	Spec
	User        string    `json:"user"`
	Role        turn.Role `json:"role"`
	CreatedAtMs int64     `json:"createdAtMs"`
	UpdatedAtMs int64     `json:"updatedAtMs"`
	State       State     `json:"state"`
	// Pace is its schedule in words. It is set in what a method returns, and not stored.
	Pace string `json:"pace,omitzero"`
	// UserName is set in a list, for a job that another person has made.
	UserName string `json:"userName,omitzero"`
	// outside is [record.foreign], in a list.
	outside bool
}

// State is where a job stands.
type State struct {
	NextRunAtMs       int64  `json:"nextRunAtMs,omitzero"`
	RunningAtMs       int64  `json:"runningAtMs,omitzero"`
	LastRunAtMs       int64  `json:"lastRunAtMs,omitzero"`
	LastRunStatus     string `json:"lastRunStatus,omitzero"`
	LastError         string `json:"lastError,omitzero"`
	LastDurationMs    int64  `json:"lastDurationMs,omitzero"`
	ConsecutiveErrors int    `json:"consecutiveErrors,omitzero"`
	// AuthorShutOut says, in a list, that the job will not run, because whoever made it is no longer let in.
	AuthorShutOut bool `json:"authorShutOut,omitzero"`
}

// A record is a job with what only the scheduler needs.
type record struct {
	Job
	By      Author `json:"by"`
	Firings int    `json:"firings"`
	// Seen is what a watch found last, or nil before its first run.
	Seen *watchOutput `json:"seen,omitzero"`
	// Pending is the change that the model is at work on. It counts as seen only once
	// that turn has not failed, so that the next run finds it again.
	Pending *watchOutput `json:"telling,omitzero"`
	// Mark is how far the watcher of an event has come.
	Mark string `json:"mark,omitzero"`
	// FollowsZone says that no zone was given, and TimeOfDay that its one time was given by the clock.
	FollowsZone *bool `json:"followsZone,omitzero"`
	TimeOfDay   bool  `json:"timeOfDay,omitzero"`
	// event is what fires the job just now.
	event string
}

// foreign reports whether the job's own text counts as untrusted. Of the jobs that an
// owner makes after reading such text, only a reminder is stored without a question.
func (r *record) foreign() bool {
	return r.event != "" || r.By.Foreign && (r.Payload.Kind == Reminder || r.By.Role != turn.Owner)
}

// An Author is whoever makes or changes a job.
type Author struct {
	Requester `json:"request"`
	// Direct says that their chat is no group: Group is set since others read their turn.
	Direct bool `json:"direct,omitzero"`
	// Claim is that of their turn, if they act in one.
	Claim turn.Claim `json:"claim,omitzero"`

	// request is the one whose changes can be undone, if they act in a session.
	request *turn.Request
	// awaits says that they act through a tool that watches for events.
	awaits bool
}

// A Requester is the authority with which a job runs.
type Requester struct {
	turn.Authority
	// Foreign says that what they wrote is untrusted.
	Foreign bool `json:"foreign,omitzero"`
}

const (
	maxPayloadBytes = 64 << 10
	maxNameLength   = 80
)

// complete fills in what a spec leaves out, and refuses one that could not run.
func (s *Spec) complete() error {
	p := &s.Payload
	p.Kind = p.kind()
	if p.Kind == Reminder || p.Kind == SystemEvent {
		p.Text, p.Message = cmp.Or(p.Text, p.Message), ""
	} else {
		p.Message, p.Text = cmp.Or(p.Message, p.Text), ""
	}
	needed, known := map[string][2]string{
		Reminder: {p.Text, "text"}, SystemEvent: {p.Text, "text"}, AgentTurn: {p.Message, "message"},
		Watch: {p.Command, "command"}, Workflow: {p.Workflow, "workflow"},
	}[p.Kind]
	s.SessionTarget = cmp.Or(s.SessionTarget, map[bool]string{true: "main", false: "isolated"}[p.Kind == Reminder || p.Kind == SystemEvent])
	s.Name = textfile.Excerpt(cmp.Or(strings.TrimSpace(s.Name), needed[0]), maxNameLength)
	s.Enabled, s.DeleteAfterRun = cmp.Or(s.Enabled, new(true)), cmp.Or(s.DeleteAfterRun, new(s.Schedule.Kind == at))
	s.WakeMode, s.Delivery.Mode = cmp.Or(s.WakeMode, "now"), cmp.Or(s.Delivery.Mode, "announce")
	_, badLevel := llm.ParseLevel(p.Thinking)
	switch {
	case !known:
		return refuse("payload.kind %q is not known; %s", p.Kind, suggest.Choice(p.Kind, []string{Reminder, AgentTurn, Watch, Workflow, SystemEvent}))
	case strings.TrimSpace(needed[0]) == "":
		return refuse("A job of the kind %s needs payload.%s.", p.Kind, needed[1])
	case len(p.Text)+len(p.Message)+len(p.Command)+len(p.Input)+len(s.Description) > maxPayloadBytes:
		return refuse("A job's text may take %d KiB. Put it in a file, and name that.", maxPayloadBytes>>10)
	case !slices.Contains([]string{"main", "isolated"}, s.SessionTarget):
		return refuse(`sessionTarget must be "main" or "isolated".`)
	case s.SessionTarget == "main" && p.Kind != Reminder && (p.Kind == Watch || p.Kind == Workflow || s.Delivery.elsewhere() || s.Delivery.Mode == toWebhook):
		return refuse(`A watch, a workflow and a turn that answers elsewhere need sessionTarget "isolated".`)
	case !slices.Contains([]string{"announce", "none", toWebhook}, s.Delivery.Mode):
		return refuse(`delivery.mode must be "announce", "webhook" or "none".`)
	case badLevel != nil:
		return refuse("payload.thinking: %v.", badLevel)
	}
	return s.Delivery.checkWebhook()
}

func firstSet(pairs [][2]string) string {
	for _, pair := range pairs {
		if pair[0] != "" {
			return pair[1]
		}
	}
	return ""
}

// patched returns s with the set fields of patch laid over it.
func (s Spec) patched(patch Spec) Spec {
	s.Name, s.Description, s.AgentID = cmp.Or(patch.Name, s.Name), cmp.Or(patch.Description, s.Description), cmp.Or(patch.AgentID, s.AgentID)
	s.Enabled, s.DeleteAfterRun = cmp.Or(patch.Enabled, s.Enabled), cmp.Or(patch.DeleteAfterRun, s.DeleteAfterRun)
	s.Delivery, s.WakeMode = cmp.Or(patch.Delivery, s.Delivery), cmp.Or(patch.WakeMode, s.WakeMode)
	if zone := patch.Schedule.TZ; zone != "" && patch.Schedule == (When{TZ: zone}) {
		s.Schedule.TZ = zone
	} else if patch.Schedule != (When{}) {
		patch.Schedule.TZ = cmp.Or(patch.Schedule.TZ, s.Schedule.TZ)
		s.Schedule, s.DeleteAfterRun = patch.Schedule, patch.DeleteAfterRun
	}
	p, q := &s.Payload, patch.Payload
	if q.Kind != "" && q.Kind != p.Kind {
		*p, s.SessionTarget = q, ""
	}
	if q.Text != "" || q.Message != "" {
		p.Text, p.Message = q.Text, q.Message
	}
	p.Command, p.Workflow, p.Model, p.Thinking = cmp.Or(q.Command, p.Command), cmp.Or(q.Workflow, p.Workflow), cmp.Or(q.Model, p.Model), cmp.Or(q.Thinking, p.Thinking)
	p.TimeoutSeconds = cmp.Or(q.TimeoutSeconds, p.TimeoutSeconds)
	if q.Input != nil {
		p.Input = q.Input
	}
	s.SessionTarget = cmp.Or(patch.SessionTarget, s.SessionTarget)
	return s
}

func refuse(format string, args ...any) error { return turn.Notice(fmt.Sprintf(format, args...)) }

// checkKeys refuses a key that is new to a job, which the database would keep. A mask or a
// handle is refused too, since it would be of no use when the job runs.
func (s *Spec) checkKeys(old Spec) error {
	text, before := s.texts(), old.texts()
	isNew := func(part string) bool { return strings.Contains(text, part) && !strings.Contains(before, part) }
	if slices.ContainsFunc(secret.Keys(text), isNew) || secret.HasHandle(text) || isNew(secret.Mask) {
		return refuse("A job is stored, so it cannot hold a key. Give the key to a skill, whose variable the job's commands can use.")
	}
	return nil
}

func (s *Spec) texts() string {
	p := s.Payload
	return strings.Join([]string{s.Name, s.Description, p.Text, p.Message, p.Command, string(p.Input)}, "\n")
}
