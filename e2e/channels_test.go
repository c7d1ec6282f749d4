package e2e

import (
	"bufio"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

func TestChannelsAreCheckedAddedPairedAndRemoved(t *testing.T) {
	in := firstRun(t).withKey()
	add := []string{"channels", "add", "telegram", "--set", "apiRoot=" + in.telegramURL}
	refusal := in.fail(append(add, "--token", "999:wrong-secret")...)
	require.Contains(t, refusal, "@BotFather")
	require.NotContains(t, refusal, "wrong-secret")
	require.Empty(t, in.read(".env")+in.read("chela.json"))

	cmd := in.command(add...)
	cmd.Stdin = strings.NewReader(faketelegram.Token + "\n\n")
	prompts, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(prompts); lines.Scan(); {
		if code := regexp.MustCompile(`Send the bot (\w{8})`).FindStringSubmatch(lines.Text()); code != nil {
			in.telegram.Say(666, "a guess")
			in.telegram.Say(42, code[1])
		}
	}
	require.NoError(t, cmd.Wait())
	require.NotContains(t, in.read("chela.json"), faketelegram.Token)
	require.Regexp(t, `(?s)telegram +default +pairing +42 +works, as @fake_bot.*Privacy mode is on`, in.run("channels", "status"))

	work := &faketelegram.Server{Token: "777:SECOND-bot-token-0123456789"}
	in.run("channels", "add", "telegram", "--account", "work", "--token", work.Token, "--set", "apiRoot="+serve(t, work), "--owner", "43")
	in.run("channels", "remove", "telegram")
	require.Regexp(t, `(?s)default .* off\n.*work +pairing +43 +on`, in.run("channels", "list"))
	in.run("channels", "add", "telegram")

	in.gateway()
	in.telegram.Say(42, "one")
	work.Say(43, "two")
	require.Equal(t, []string{"echo: one"}, in.replies(42, 1))
	require.Equal(t, []string{"echo: two"}, faketelegram.Texts(work.Await(43, 1, waitTimeout)))
	in.run("channels", "remove", "telegram", "--account", "work")
	in.run("channels", "remove", "telegram")
	require.Contains(t, in.run("channels", "list"), "There are none")
}
