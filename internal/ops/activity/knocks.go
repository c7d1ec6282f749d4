package activity

import (
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
)

// A Knock is a mention of the bot in a group in which it was not heard.
type Knock struct {
	Group chat.Address
	// Title is the group's name, if its service gives one. Strangers may have chosen it.
	Title  string
	Sender chat.Sender
	Time   time.Time
}

// noteKnock keeps the newest mention of each of the last few groups. The caller holds the lock.
func (m *Monitor) noteKnock(message chat.Message) {
	if !message.Group || !message.Mentioned || message.Bot {
		return
	}
	knock := Knock{message.Address, textfile.Excerpt(message.Title, 64), message.Sender, time.Now()}
	knock.Group.Thread, knock.Sender.Name = "", textfile.Excerpt(message.Sender.Name, 64)
	m.knocks = slices.DeleteFunc(m.knocks, func(old Knock) bool { return old.Group == knock.Group })
	m.knocks = append(m.knocks[max(0, len(m.knocks)+1-keptLosses):], knock)
}

// Knocks returns those since the start, oldest first.
func (m *Monitor) Knocks() []Knock {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.knocks)
}
