package dispatch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

func TestAWatcherThatLagsGetsTheStartOfTheTextAndEveryQuestion(t *testing.T) {
	var all watchers
	w := &watcher{wantsEvents: true}
	all.add("run", w)
	piece := turn.Event{Kind: turn.EventText, Text: strings.Repeat("x", 1<<20)}
	for range 100 {
		all.emit("run", piece)
	}
	all.emit("run", turn.Event{Kind: turn.EventApproval})
	events, _ := all.take(w)
	require.Len(t, events, 3)
	require.Equal(t, turn.EventApproval, events[2].Kind)

	all.take(w)
	all.emit("run", piece)
	all.emit("run", turn.Event{Kind: turn.EventRestart})
	all.emit("run", piece)
	events, _ = all.take(w)
	require.Len(t, events, 2)
	require.Equal(t, turn.EventRestart, events[0].Kind)
	all.remove("run", w)
	require.Zero(t, all.bytes)
}
