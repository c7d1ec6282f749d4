package socket

import (
	"reflect"

	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
)

// An eventName ties the name of an event to the type of its payload.
type eventName[Payload any] string

const (
	eventChallenge         eventName[challengeEvent]        = "connect.challenge"
	eventAgent             eventName[agentEvent]            = "agent"
	eventChat              eventName[chatEvent]             = "chat"
	eventTick              eventName[tickEvent]             = "tick"
	eventShutdown          eventName[shutdownEvent]         = "shutdown"
	eventCron              eventName[store.JobEvent]        = "cron"
	eventSessionChanged    eventName[sessionEvent]          = "sessions.changed"
	eventPairRequested     eventName[device.PendingDevice]  = "device.pair.requested"
	eventPairResolved      eventName[decisionEvent]         = "device.pair.resolved"
	eventNodeRequested     eventName[machine.Pending]       = "node.pair.requested"
	eventNodeResolved      eventName[machine.Decision]      = "node.pair.resolved"
	eventApprovalRequested eventName[approval.ExecApproval] = "exec.approval.requested"
	eventApprovalResolved  eventName[decisionEvent]         = "exec.approval.resolved"
)

// An EventType describes an event that clients may be sent.
type EventType struct {
	Name    string
	Payload reflect.Type
}

// EventTypes lists the events that the gateway announces to a client.
func EventTypes() []EventType {
	return []EventType{
		eventChallenge.describe(),
		eventAgent.describe(),
		eventChat.describe(),
		eventTick.describe(),
		eventShutdown.describe(),
		eventCron.describe(),
		eventSessionChanged.describe(),
		eventPairRequested.describe(),
		eventPairResolved.describe(),
		eventNodeRequested.describe(),
		eventNodeResolved.describe(),
		eventApprovalRequested.describe(),
		eventApprovalResolved.describe(),
	}
}

func eventNames() (names []string) {
	for _, event := range EventTypes() {
		names = append(names, event.Name)
	}
	return names
}

func (name eventName[Payload]) describe() EventType {
	return EventType{string(name), reflect.TypeFor[Payload]()}
}

func (name eventName[Payload]) send(c *conn, payload Payload) {
	c.sendEvent(string(name), encode(payload))
}
