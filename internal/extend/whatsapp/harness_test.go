package whatsapp_test

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
	"github.com/chela-agent/chela/internal/testkit/need"
)

const (
	ana, anaPhone, anaLID = "+15551234567", "15551234567@s.whatsapp.net", "70000000001@lid"
	family                = "120363001234567890@g.us"
)

// An account is a home folder with the stand-in for Baileys, and the server that it talks to.
type account struct {
	*testing.T
	*fakewhatsapp.Server
	config whatsapp.Config
	link   channel.Link
}

func newAccount(t *testing.T, selfChat bool) *account {
	need.Program(t, "node")
	a := &account{T: t, Server: fakewhatsapp.Start(t)}
	a.config.SetDefaults()
	a.config.SelfChatMode, a.config.WebSocketURL = &selfChat, a.URL
	a.link = channel.Link{
		Host: setting.Host{Home: t.TempDir(), Vars: setting.Vars{"PATH": os.Getenv("PATH")}}, Account: chat.DefaultAccount, HTTP: http.DefaultClient,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Admits: func(string, string, bool) (bool, error) { return true, nil },
	}
	fakewhatsapp.Install(t, a.link.Home)
	return a
}

func (a *account) device() *whatsapp.Device { return whatsapp.New(new(a.config), a.link) }

func (a *account) scan() *account {
	number, err := a.device().Link(a.Context(), func(string) error {
		a.Scan()
		return nil
	})
	require.NoError(a, err)
	require.Equal(a, fakewhatsapp.Number, number)
	return a
}

// A listener is one call of Listen.
type listener struct {
	*whatsapp.Device
	t        *testing.T
	messages chan chat.Message
	done     chan struct{}
	err      error
}

func (a *account) listen() *listener {
	l := &listener{Device: a.device(), t: a.T, messages: make(chan chat.Message, 100), done: make(chan struct{})}
	go func() {
		defer close(l.done)
		l.err = l.Listen(a.Context(), func(_ context.Context, m chat.Message) error {
			l.messages <- m
			return nil
		})
	}()
	a.Cleanup(func() { <-l.done })
	return l
}

func (l *listener) next() (m chat.Message) {
	l.t.Helper()
	select {
	case m = <-l.messages:
	case <-l.done:
		l.t.Fatalf("Listen has returned: %v", l.err)
	case <-time.After(time.Minute):
		l.t.Fatal("no message came")
	}
	return m
}

func (l *listener) end() error {
	l.t.Helper()
	select {
	case <-l.done:
	case <-time.After(time.Minute):
		l.t.Fatal("Listen goes on")
	}
	return l.err
}

func (a *account) await(what string, holds func() bool) {
	a.Helper()
	require.Eventually(a, holds, time.Minute, 5*time.Millisecond, what)
}
