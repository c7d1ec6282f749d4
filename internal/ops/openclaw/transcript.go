package openclaw

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// An event is one line of a transcript. The lines form a tree.
type event struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// ParentID is null at a root, and missing in the oldest files, which are flat.
	ParentID  codec.Raw `json:"parentId"`
	Timestamp codec.Raw `json:"timestamp"`
	// AppendMode is "side" for an event that does not move the conversation on.
	AppendMode string `json:"appendMode"`
	// TargetID is the event to which a "leaf" goes back.
	TargetID string  `json:"targetId"`
	Message  message `json:"message"`
	// Content is that of a "custom_message".
	Content          codec.Raw `json:"content"`
	Summary          string    `json:"summary"`
	FirstKeptEntryID string    `json:"firstKeptEntryId"`
	TokensBefore     float64   `json:"tokensBefore"`

	parent *event
}

func (e *event) time() (t time.Time) {
	// The limit keeps the year within four digits.
	if ms, err := strconv.ParseInt(string(e.Timestamp), 10, 64); err == nil && 0 <= ms && ms < 1e14 {
		return time.UnixMilli(ms)
	}
	// An event without a valid time gets the time of the import.
	_ = codec.Unmarshal(e.Timestamp, &t)
	return t
}

// A conversation is the part of a transcript between two resets.
type conversation struct {
	// name tells it from the transcript's others, at every import.
	name  string
	steps []step
	// untrusted says that it has read the web.
	untrusted bool
}

// A step is a message, or else a compaction.
type step struct {
	id      string
	time    time.Time
	message llm.Message

	summary string
	// kept is how many of the messages before a compaction it does not stand for.
	kept   int
	tokens int
}

// A transcript is all that a session id has said.
type transcript struct {
	// conversations are oldest first. The last one goes on.
	conversations []conversation
	// abandoned has the messages of the branches that were left.
	abandoned conversation
	// torn counts the lines that are no JSON, and foreign the parts that Chela cannot hold.
	torn, foreign int
}

func parseTranscript(lines string) (t transcript) {
	events, leaf := t.link(lines)
	var path []*event
	onPath := map[*event]bool{}
	for e := leaf; e != nil; e = e.parent {
		path, onPath[e] = append(path, e), true
	}
	slices.Reverse(path)

	c := &conversation{}
	// before counts the steps of c that precede each event.
	before := map[string]int{}
	since := func(id string) []step {
		start, known := before[id]
		if !known {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(c.steps[start:]), func(s step) bool { return s.summary != "" })
	}
	for _, e := range path {
		before[e.ID] = len(c.steps)
		switch {
		case e.Type == "reset":
			t.conversations = append(t.conversations, *c)
			kept := since(e.FirstKeptEntryID)
			c, before = &conversation{name: e.ID, steps: kept, untrusted: c.untrusted && len(kept) > 0}, map[string]int{}
			for i, s := range kept {
				before[s.id] = i
			}
		case e.Type == "compaction" && e.Summary != "":
			c.steps = append(c.steps, step{id: e.ID, time: e.time(), summary: e.Summary, kept: len(since(e.FirstKeptEntryID)), tokens: max(1, int(e.TokensBefore))})
		default:
			t.add(c, e)
		}
	}
	t.conversations, t.abandoned.name = append(t.conversations, *c), "abandoned"
	for _, e := range events {
		// An abort writes its partial reply twice, and the other copy is on the path.
		if !onPath[e] && len(e.Message.Abort) == 0 {
			t.add(&t.abandoned, e)
		}
	}
	return t
}

// link returns the events in the order of the file, and the one that the next would follow.
func (t *transcript) link(lines string) (events []*event, leaf *event) {
	byID := map[string]*event{}
	for line := range strings.Lines(lines) {
		e := &event{}
		if strings.TrimSpace(line) == "" {
			continue
		} else if codec.Unmarshal([]byte(line), e) != nil {
			t.torn++
			continue
		}
		switch e.Type {
		case "session":
			continue
		case "leaf":
			if target, known := byID[e.TargetID]; known || e.TargetID == "" {
				leaf = target
			}
			byID[e.ID] = leaf
			continue
		}
		// Where the parent's line is torn, the conversation goes on from the line before.
		parent, known := byID[strings.Trim(string(e.ParentID), `"`)]
		if !known && string(e.ParentID) != "null" {
			parent = leaf
		}
		e.ID, e.parent = cmp.Or(e.ID, "line "+strconv.Itoa(len(events))), parent
		events, byID[e.ID] = append(events, e), e
		if e.AppendMode != "side" {
			leaf = e
		}
	}
	return events, leaf
}

func (t *transcript) add(c *conversation, e *event) {
	from := e.Message
	switch e.Type {
	case "message":
	case "custom_message":
		from = message{Role: "custom", Content: e.Content}
	case "branch_summary":
		from = message{Role: "custom", Output: "[A summary of a branch of this conversation that was left.]\n\n" + e.Summary}
	default:
		return
	}
	m, foreign := from.convert()
	t.foreign += foreign
	if m.Role == llm.Tool || m.Text != "" || len(m.Calls)+len(m.Images) > 0 {
		c.steps = append(c.steps, step{id: e.ID, time: e.time(), message: m})
		c.untrusted = c.untrusted || strings.HasPrefix(m.ToolName, "web_") || m.ToolName == "browser" || strings.Contains(m.Text, "EXTERNAL_UNTRUSTED_CONTENT")
	}
}
