package inbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errQueueUsage = turn.Notice("Write /queue with any of: collect, followup, steer, steer-backlog or interrupt; `debounce:2s` (up to 1m); `cap:10` (up to 100); `drop:summarize`, `drop:old` or `drop:new`; or `default`.")

// Feature returns /queue.
func (in *Inbox) Feature() feature.Feature {
	return feature.Feature{Commands: []feature.Command{
		{Name: "queue", Description: "choose what happens to messages while I am busy", Run: in.chooseQueue},
	}}
}

func (in *Inbox) chooseQueue(tx *store.Tx, call feature.Call) (string, error) {
	chosen, err := tx.QueueSettings(call.Session)
	if err != nil {
		return "", err
	}
	for word := range strings.FieldsSeq(strings.ToLower(call.Args)) {
		if call.Group && call.Role != turn.Owner {
			return "", turn.Notice("Only the owner can change that for a group.")
		}
		if !choose(&chosen, word) {
			return "", errQueueUsage
		}
	}
	if _, err := tx.OpenConversation(call.Session, call.User()); err != nil {
		return "", err
	}
	if err := tx.SetQueueSettings(call.Session, chosen); err != nil {
		return "", err
	}
	s, err := in.settings(tx.Reader, call.Request)
	return fmt.Sprintf("Queue: %s, debounce:%s, cap:%d, drop:%s", s.Mode, time.Duration(*s.DebounceMs)*time.Millisecond, s.Cap, s.Drop), err
}

// choose applies one word of the command, and reports whether it made sense.
func choose(s *turn.QueueSettings, word string) bool {
	switch name, value, _ := strings.Cut(strings.TrimSuffix(word, ","), ":"); name {
	case "default", "reset":
		*s = turn.QueueSettings{}
		return true
	case "debounce":
		d, err := time.ParseDuration(value)
		s.DebounceMs = new(int(d.Milliseconds()))
		return err == nil && d >= 0 && d <= time.Minute
	case "cap":
		s.Cap, _ = strconv.Atoi(value)
		return s.Cap >= 1 && s.Cap <= 100
	case "drop":
		s.Drop = value
		return slices.Contains([]string{"summarize", "old", "new"}, value)
	default:
		s.Mode = turn.QueueMode(name)
		return slices.Contains([]turn.QueueMode{turn.Collect, turn.Followup, turn.Steer, turn.SteerBacklog, turn.Interrupt}, s.Mode)
	}
}
