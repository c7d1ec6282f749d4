package irc

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
)

// onTrial returns the bot of a further account, whose server reads and says nothing.
func onTrial(t *testing.T) *Bot {
	c := &Config{Host: "127.0.0.1", Nick: "chela"}
	c.SetDefaults()
	bot, err := c.Connect(channel.Link{Account: "work", Trial: true, Secrets: &secret.Redactor{}, Dial: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, theirs) }()
		return ours, nil
	}})
	require.NoError(t, err)
	return bot.(*Bot)
}

func TestAPlainPortIsSoonTakenForOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := onTrial(t).Check(t.Context())
		require.ErrorContains(t, err, "--set tls=false")
		require.Equal(t, 8*time.Second, time.Since(began))
	})
}

func TestTheBotAnswersInTheChannelThatSetUpNames(t *testing.T) {
	var said string
	s := &channel.Setup{Values: map[string]string{}, Owner: "login:Ana", Say: func(line string) { said += line }}
	require.NoError(t, onTrial(t).Guide(t.Context(), s))
	require.Contains(t, said, "/join #chela\n  /msg chela login ana "+s.Values["logins.ana"])
	require.JSONEq(t, `{"#chela": {"requireMention": false}}`, s.Values["groups"])
}

func TestAnOwnerIsSavedAsTheirMessagesNameThem(t *testing.T) {
	id, err := onTrial(t).FindUser(t.Context(), "Account:Ana")
	require.NoError(t, err)
	require.Equal(t, "account:ana@work", id)
	for written, want := range map[string]string{"ana": "proves nothing", "account:": "proves nothing", "login:ana": "has no password"} {
		_, err := onTrial(t).FindUser(t.Context(), written)
		require.ErrorContains(t, err, want)
	}
}
