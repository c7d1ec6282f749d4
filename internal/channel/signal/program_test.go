//go:build unix

package signal

import (
	"context"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakesignal"
)

// withProgram returns a way to make bots that run a fake signal-cli, and the folder that is not yet linked.
func withProgram(t *testing.T, server *fakesignal.Server) (restart func(chat.State) *Bot, folder string) {
	served := httptest.NewServer(server)
	t.Cleanup(served.Close)
	host := setting.Host{Home: t.TempDir(), Vars: setting.Vars{"PATH": filepath.Dir(fakesignal.Program(t, served.URL))}}
	return func(state chat.State) *Bot { return connect(t, newConfig(), channel.Link{Host: host, State: state}) }, filepath.Join(host.Home, "signal")
}

func TestConformanceWithTheProgram(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Driver {
		server := &fakesignal.Server{}
		restart, folder := withProgram(t, server)
		require.NoError(t, fakesignal.Link(folder))
		return driver(server, features|channeltest.Backlog, restart)
	})
}

func TestWhatSignalHasForgottenWaitsInTheJournalAndLeavesNoCopy(t *testing.T) {
	server, state := &fakesignal.Server{}, &channel.MemoryState{}
	restart, folder := withProgram(t, server)
	require.NoError(t, fakesignal.Link(folder))
	old, recent := filepath.Join(folder, "attachments", "old"), filepath.Join(folder, "attachments", "recent")
	require.NoError(t, errors.Join(os.WriteFile(old, nil, 0o600), os.WriteFile(recent, nil, 0o600), os.Chtimes(old, time.Time{}, time.Now().Add(-2*keepFiles))))
	server.Post(channeltest.Post{Text: "first secret"})
	server.Post(channeltest.Post{Text: "second secret"})
	full := errors.New("the disk is full")
	require.ErrorIs(t, restart(state).Listen(t.Context(), func(context.Context, chat.Message) error {
		require.Eventually(t, func() bool { return server.Waiting() == 0 }, time.Minute, time.Millisecond)
		require.ErrorContains(t, restart(state).Listen(t.Context(), nil), "is using this number")
		return full
	}), full)
	require.NoFileExists(t, old)
	require.FileExists(t, recent)

	server.Post(channeltest.Post{Text: "third secret"})
	var heard []string
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, restart(state).Listen(ctx, func(_ context.Context, m chat.Message) error {
		heard = append(heard, m.Text)
		if len(heard) == 3 {
			cancel()
		}
		return nil
	}), context.Canceled)
	require.Equal(t, []string{"first secret", "second secret", "third secret"}, heard)
	journal, err := os.ReadFile(filepath.Join(folder, fakesignal.Bot+".journal"))
	require.NoError(t, err)
	require.NotContains(t, string(journal), "secret")
}

func TestLinkingAndWhatIsSaidWithoutALink(t *testing.T) {
	restart, folder := withProgram(t, &fakesignal.Server{})
	bot := restart(&channel.MemoryState{})
	_, err := bot.Check(t.Context())
	require.ErrorContains(t, err, "chela channels add signal")
	require.ErrorAs(t, bot.Listen(t.Context(), nil), new(chat.ElsewhereError))

	var shown []string
	for answer, owner := range map[string]string{"yes": "", "": fakesignal.Bot} {
		s := &channel.Setup{
			Values: map[string]string{}, Say: func(string) {}, Ask: func(string) (string, error) { return answer, nil },
			ShowQR: func(text string) error { shown = append(shown, text); return nil },
		}
		require.NoError(t, bot.Guide(t.Context(), s))
		require.Equal(t, owner, s.Owner)
		require.Equal(t, owner != "", s.Values["selfChatMode"] == "true")
	}
	require.Equal(t, []string{fakesignal.LinkAddress}, shown)
	_, err = bot.Fetch(t.Context(), chat.Attachment{Ref: "../data/accounts.json"})
	require.Error(t, err)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "unlinked"), nil, 0o600))
	require.ErrorContains(t, bot.Listen(t.Context(), nil), "Linking again")
}
