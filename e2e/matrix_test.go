//go:build goolm

package e2e

import (
	"bufio"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/testkit/matrixtest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

func TestAnEncryptedMatrixChatSurvivesAKill(t *testing.T) {
	in := newInstall(t, "")
	url := matrixtest.URL(services.Start(t, "synapse"))
	bot, person, stranger := matrixtest.Register(t, url), matrixtest.Register(t, url), matrixtest.Register(t, url)
	person.Encrypt()
	add := []string{"channels", "add", "matrix", "--set", "homeserver=" + url, "--token"}
	require.Contains(t, in.fail(append(add, "not-the-token")...), "log in again")

	cmd := in.command(append(add, bot.AccessToken)...)
	cmd.Stdin = strings.NewReader("\n")
	prompts, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var room id.RoomID
	for lines := bufio.NewScanner(prompts); lines.Scan(); {
		if code := regexp.MustCompile(`Send the bot (\w{8})`).FindStringSubmatch(lines.Text()); code != nil {
			room = person.Room(true, bot.UserID)
			person.AwaitJoin(room, bot.UserID)
			person.Say(room, code[1])
		}
	}
	require.NoError(t, cmd.Wait())
	require.Contains(t, in.run("channels", "status"), "works, as "+bot.UserID)

	gateway := in.gateway()
	unwanted := stranger.Room(false, bot.UserID)
	person.AwaitJoin(person.Room(true, bot.UserID), bot.UserID) // by when the gateway has synced
	person.Say(room, "one")
	require.Equal(t, []string{"echo: one"}, person.Await(room, bot.UserID, 1))
	gateway.kill()
	person.Say(room, "two")
	in.gateway()
	require.Equal(t, []string{"echo: one", "echo: two"}, person.Await(room, bot.UserID, 2))
	require.False(t, stranger.Has(unwanted, bot.UserID))
}
