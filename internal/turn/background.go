package turn

import (
	"strings"
	"time"
)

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

// Authority returns an empty request with r's session, sender, rights and chat. All
// delegated and scheduled work starts from one, so it can do no more than r could.
func (r *Request) Authority() Request {
	return Request{Session: r.Session, Sender: r.Sender, Role: r.Role, Address: r.Address, Group: r.Group, Space: r.Space, Only: r.Only, Job: r.Job}
}

// Event returns a request that tells the turn's session of something that happened
// later. source must be unique to the event.
func (t *Turn) Event(source, text string) *Request {
	req := t.Authority()
	req.Source, req.Text, req.Time, req.Origin = "event:"+source, text, time.Now(), FromEvent
	// Whoever waited for a silent turn has gone by then, so its chat hears the news itself.
	req.Foreign, req.Delegation, req.ReplyTo = t.Untrusted.Load(), t.Delegation, t.ReplyTo
	req.Silent = t.ReplyTo != nil || t.Delegation.Depth > 0
	return &req
}

// A Delegation is what a subagent's turn knows of its place.
type Delegation struct {
	// Depth is 1 for the subagent of an ordinary turn.
	Depth int `json:"depth"`
	// Root is the ordinary turn that it descends from, and Home that turn's session.
	Root RunID      `json:"root"`
	Home SessionKey `json:"home"`
}

// The words by which a model says that it has nothing to say.
const (
	NoReply     = "NO_REPLY"
	HeartbeatOK = "HEARTBEAT_OK"
)

// MediaToken opens a line of a reply that names a file to send.
const MediaToken = "MEDIA:"

// Spoken returns what a chat gets of a reply: nothing if it opens or closes with
// [NoReply], or is just [HeartbeatOK].
func Spoken(reply string) string {
	if _, silent := CutToken(reply, NoReply); silent {
		return ""
	}
	if rest, ok := CutToken(reply, HeartbeatOK); ok {
		return rest
	}
	return reply
}

// CutToken removes a token that is the first or last word of a text, in whatever
// markup, and reports whether it was.
func CutToken(text, token string) (rest string, found bool) {
	words := strings.Fields(text)
	is := func(word string) bool { return strings.Trim(word, "*_`.!:,") == token }
	text = strings.TrimSpace(text)
	switch {
	case len(words) > 0 && is(words[0]):
		return strings.TrimSpace(strings.TrimPrefix(text, words[0])), true
	case len(words) > 0 && is(words[len(words)-1]):
		return strings.TrimSpace(strings.TrimSuffix(text, words[len(words)-1])), true
	}
	return text, false
}

// The first parts of the keys of sessions in which no person writes.
const (
	CronSession      = "cron"
	HeartbeatSession = "heartbeat"
	HookSession      = "hook"
	SubagentSession  = "subagent"
	WorkflowSession  = "workflow"
)
