package history

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
	"github.com/chela-agent/chela/internal/store"
)

func TestTheOldestImagesMakeRoomInFewSteps(t *testing.T) {
	photo := llm.Image{MIME: "image/jpeg", Data: make([]byte, picture.SmallBytes)}
	var w Window
	send := func(photos int) (shown int) {
		w.Entries = append(w.Entries, store.Entry{Message: llm.Message{Role: llm.User, Text: "look", Images: slices.Repeat([]llm.Image{photo}, photos)}})
		for _, m := range w.Messages() {
			shown += len(m.Images)
		}
		w.Entries = append(w.Entries, store.Entry{Message: llm.Message{Role: llm.Assistant, Text: "ok"}})
		return shown
	}
	require.Equal(t, []int{19, 20, 10, 11, 20, 20}, []int{send(19), send(1), send(1), send(1), send(20), send(25)})
	require.Equal(t, "look"+noteNoRoom, w.Messages()[0].Text)
	require.Len(t, w.Entries[0].Message.Images, 19)
}
