package channel

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// Abilities makes an adapter that embeds it [chat.Selective]. It is for one that stands for the
// code of others, which says at run time what it can do.
type Abilities struct {
	Buttons, Uploads, Fetches, Types, Edits, Reacts bool
	// PreviewPause, if it is positive, makes an editor a [chat.Previewer].
	PreviewPause time.Duration
}

// Can implements [chat.Selective].
func (a Abilities) Can(ability any) bool {
	switch ability.(type) {
	case *chat.Keypad:
		return a.Buttons
	case *chat.Uploader:
		return a.Uploads
	case *chat.Fetcher:
		return a.Fetches
	case *chat.Typist:
		return a.Types
	case *chat.Editor:
		return a.Edits
	case *chat.Previewer:
		return a.Edits && a.PreviewPause > 0
	case *chat.Reactor:
		return a.Reacts
	}
	return false
}

// ShowsButtons implements [chat.Keypad].
func (Abilities) ShowsButtons() {}

// EditPause implements [chat.Previewer].
func (a Abilities) EditPause(chat.Address) time.Duration { return a.PreviewPause }

// maxHandle is the length of the longest [chat.MessageID].
const maxHandle = 512

// UsableHandle returns an id that the code of others has given, or none if it is too long to keep.
func UsableHandle(id chat.MessageID) chat.MessageID {
	if len(id) > maxHandle {
		return ""
	}
	return id
}
