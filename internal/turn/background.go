package turn

// An Origin is the kind of source that made a request.
type Origin string

// The origins.
const (
	// FromUser is the origin of what a person sent.
	FromUser Origin = "user"
	// FromEvent is news of something that a turn left running.
	FromEvent     Origin = "event"
	FromCron      Origin = "cron"
	FromHeartbeat Origin = "heartbeat"
	FromHook      Origin = "hook"
	// FromAgent is work that one turn hands to another session.
	FromAgent Origin = "agent"
)

// LearningJob is the [Authority.Job] of what is learned from a conversation after it has gone quiet.
const LearningJob = "learning"

// Event returns a request that tells the turn's session of something that happened
// later. source must be unique to the event.
func (t *Turn) Event(source, text string) *Request {
	req := NewRequest(t.Authority, FromEvent, "event:"+source, text)
	// Whoever waited for a silent turn has gone by then, so its chat hears the news itself.
	req.Delegation, req.ReplyTo = t.Delegation, t.ReplyTo
	req.Silent = t.ReplyTo != nil || t.Delegation.Depth > 0
	req.MarkForeign(t.Outside.Sources()...)
	return req
}

// A Delegation is what a subagent's turn knows of its place.
type Delegation struct {
	// Depth is 1 for the subagent of an ordinary turn.
	Depth int `json:"depth"`
	// Root is the ordinary turn that it descends from, and Home that turn's session.
	Root RunID      `json:"root"`
	Home SessionKey `json:"home"`
}
