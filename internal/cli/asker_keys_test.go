package cli

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
)

func TestOnlyAKeyByItselfAnswersAQuestionThatWasSeen(t *testing.T) {
	type press struct {
		afterMs int
		keys    string
	}
	for name, c := range map[string]struct {
		presses []press
		want    approval.Resolution
		err     error
	}{
		"one key":        {presses: []press{{1000, "y"}}, want: approval.Resolution{Verdict: store.Allowed}},
		"with Enter":     {presses: []press{{1000, "a"}, {100, "\r"}}, want: approval.Resolution{Verdict: store.AllowedAlways}},
		"Esc":            {presses: []press{{1000, "\x1b"}}, want: approval.Resolution{Verdict: store.Denied}},
		"a reply":        {presses: []press{{1000, "r"}, {1000, "use make\r"}}, want: approval.Resolution{Verdict: store.Denied, Reason: "the owner wrote: use make"}},
		"Ctrl-C":         {presses: []press{{0, "\x03"}}, err: errInterrupted},
		"typed ahead":    {presses: []press{{0, "y\r"}}, err: io.EOF},
		"still typing":   {presses: []press{{500, "d"}, {600, "a"}, {600, "y"}}, err: io.EOF},
		"a word":         {presses: []press{{1000, "a"}, {200, "n"}, {200, "d"}}, err: io.EOF},
		"a slow paste":   {presses: []press{{1000, pasteStart}, {2000, "y"}, {2000, pasteEnd}}, err: io.EOF},
		"Enter":          {presses: []press{{1000, "\r"}}, err: io.EOF},
		"after a stray ": {presses: []press{{0, "y"}, {2000, "n"}}, want: approval.Resolution{Verdict: store.Denied}},
	} {
		synctest.Test(t, func(t *testing.T) {
			keys := make(chan string, len(c.presses))
			go func() {
				for _, p := range c.presses {
					time.Sleep(time.Duration(p.afterMs) * time.Millisecond)
					keys <- p.keys
				}
				time.Sleep(time.Minute)
				close(keys)
			}()
			got, err := (&keyQuestion{keys: keys, screen: io.Discard}).answer()
			time.Sleep(time.Hour)
			require.Equal(t, c.err, err, name)
			require.Equal(t, c.want, got, name)
		})
	}
}
