package whatsapp_test

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
)

// This test changes a variable, and so does not run beside the others.
func TestSetUpSaysThatItConnectsAndGivesUpOnASilentServer(t *testing.T) {
	defer func(usual time.Duration) { *whatsapp.FirstCodeWait = usual }(*whatsapp.FirstCodeWait)
	*whatsapp.FirstCodeWait = time.Millisecond
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, silent.Close()) }()
	a := newAccount(t, true)
	a.config.WebSocketURL = "ws://" + silent.Addr().String()
	var said []string
	answers := []string{"perhaps", "y"}
	err = a.device().Guide(t.Context(), &channel.Setup{
		Values: map[string]string{}, Say: func(line string) { said = append(said, line) },
		Ask: func(string) (answer string, _ error) {
			answer, answers = answers[0], answers[1:]
			return answer, nil
		},
	})
	require.ErrorContains(t, err, "offered no QR code in time")
	require.Equal(t, []string{`"perhaps" is neither yes nor no`, "Connecting to WhatsApp for a QR code."}, said)
}

func TestAnOwnerIsANumberThatCanWriteToTheBot(t *testing.T) {
	t.Parallel()
	d := newAccount(t, false).scan().device()
	id, err := d.FindUser(t.Context(), "+1 (555) 123-4567")
	require.NoError(t, err)
	require.Equal(t, ana, id)
	for written, want := range map[string]string{"07700 900123": "country code", "*": "country code", fakewhatsapp.Number: "the bot's number"} {
		_, err := d.FindUser(t.Context(), written)
		require.ErrorContains(t, err, want)
	}
}
