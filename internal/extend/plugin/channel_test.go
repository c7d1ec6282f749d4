package plugin_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/need"
)

type spooled struct {
	User      string `json:"user,omitzero"`
	Chat      string `json:"chat,omitzero"`
	Group     string `json:"group,omitzero"`
	Thread    string `json:"thread,omitzero"`
	Text      string `json:"text"`
	Mentioned bool   `json:"mentioned,omitzero"`
	Bot       bool   `json:"bot,omitzero"`
}

func TestTheSampleChannelPassesTheSuite(t *testing.T) {
	need.Program(t, "node")
	folder, err := filepath.Abs("../../../examples/plugins/spool")
	require.NoError(t, err)
	m, err := plugin.Read(folder)
	require.NoError(t, err)
	spool, posts := t.TempDir(), 0
	host := plugin.Start(plugin.Options{
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Home: t.TempDir(), HookTimeout: time.Minute, Config: codec.Raw("{}"),
		Specs: []plugin.Spec{{ID: m.ID, Entry: m.Entry, Config: fmt.Appendf(nil, `{"dir":%q}`, spool)}},
	})
	defer func() { require.NoError(t, host.Close()) }()
	require.NoError(t, host.Trouble())

	channeltest.Run(t, func(t *testing.T) channeltest.Driver {
		old, _ := filepath.Glob(filepath.Join(spool, "*/*"))
		for _, file := range old {
			require.NoError(t, os.RemoveAll(file))
		}
		return channeltest.Driver{
			Person: "1", Has: channeltest.Groups | channeltest.Threads | channeltest.Bots | channeltest.Backlog,
			Connect: func(chat.State) chat.Channel { return host.Channel("spool", host.Catalog()[0].Channels[0]) },
			Post: func(p channeltest.Post) {
				data, err := codec.Marshal(spooled{
					User: "1", Text: p.Text, Mentioned: p.Mention, Bot: p.Bot,
					Group: map[bool]string{true: "hall"}[p.Group], Thread: map[bool]string{true: "corner"}[p.Thread],
				})
				require.NoError(t, err)
				posts++
				require.NoError(t, textfile.Write(filepath.Join(spool, "in", fmt.Sprintf("%06d.json", posts)), data))
			},
			Seen: func(at chat.Address) (seen []channeltest.Seen) {
				files, _ := filepath.Glob(filepath.Join(spool, "out/*.json"))
				for _, file := range files {
					var m spooled
					data, err := os.ReadFile(file)
					require.NoError(t, err)
					require.NoError(t, codec.Unmarshal(data, &m))
					if m.Chat == at.Chat && m.Thread == at.Thread {
						seen = append(seen, channeltest.Seen{Text: m.Text})
					}
				}
				return seen
			},
		}
	})
}
