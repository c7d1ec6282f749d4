//go:build goolm

package e2e

import (
	"bufio"
	"os"
	"regexp"
	"slices"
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
	// Once the bot has joined this room, the gateway has synced.
	person.AwaitJoin(person.Room(true, bot.UserID), bot.UserID)
	person.Say(room, "one")
	require.Equal(t, []string{"echo: one"}, person.Await(room, bot.UserID, 1))
	gateway.kill()
	person.Say(room, "two")
	gateway = in.gateway()
	require.Equal(t, []string{"echo: one", "echo: two"}, person.Await(room, bot.UserID, 2))
	require.False(t, stranger.Has(unwanted, bot.UserID))

	// Among several nodes, one without the keys leaves the account to the one with them.
	require.NoError(t, gateway.Process.Signal(os.Interrupt))
	require.NoError(t, gateway.Wait())
	in.env = append(in.env, "CHELA__CHECKPOINTER__POSTGRES__DSN="+services.Start(t, "postgres").PostgresDSN())
	in.run("store", "migrate")
	in.env = append(in.env, "CHELA__CHECKPOINTER__BACKEND=postgres")
	keyless := new(*in)
	keyless.home = t.TempDir()
	keyless.env = append(slices.Clip(in.env), "CHELA_HOME="+keyless.home)
	for _, name := range []string{"base.json", "chela.json", ".env"} {
		keyless.write(name, in.read(name))
	}
	keyless.gateway()
	in.await("its complaint", func() bool { return strings.Contains(keyless.run("status", "--json"), "keys that Chela does not hold") })
	person.Say(room, "three")
	in.gateway()
	require.Equal(t, []string{"echo: one", "echo: two", "echo: three"}, person.Await(room, bot.UserID, 3))
}
