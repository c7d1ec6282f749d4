package e2e

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const addressQuestion = "gives up): "

var authorizeAddress = regexp.MustCompile(`http://\S+/api/accounts/authorize\?\S+`)

// withChatGPT puts the fake in ChatGPT's place.
func (in *install) withChatGPT() *fakechatgpt.Server {
	plan := fakechatgpt.New(in.model)
	address := serve(in.t, plan)
	in.env = append(in.env, "CHELA__MODELS__CHATGPT__AUTH_URL="+address, "CHELA__MODELS__CHATGPT__API_URL="+address+"/v1")
	in.t.Cleanup(func() { require.Empty(in.t, plan.Refusals()) })
	return plan
}

// browse opens an address, and follows its redirects as a browser on this machine would.
func browse(t *testing.T, address string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.Equal(t, http.StatusOK, resp.StatusCode)
}

// chooseChatGPT takes the second way, and returns the address that is printed.
func (term *terminal) chooseChatGPT() string {
	term.expect("Continue with ChatGPT")
	term.answer(firstQuestion, "2\r")
	printed := authorizeAddress.FindAllString(term.expect(addressQuestion), -1)
	return printed[len(printed)-1]
}

// logInToChatGPT runs the command with no input at all, and returns all that it prints.
func (in *install) logInToChatGPT() string {
	var stdout, stderr strings.Builder
	cmd := in.command("models", "login", "chatgpt")
	cmd.Stdout = &stdout
	screen, err := cmd.StderrPipe()
	require.NoError(in.t, err)
	require.NoError(in.t, cmd.Start())
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		stderr.WriteString(lines.Text() + "\n")
		if authorizeAddress.MatchString(lines.Text()) {
			browse(in.t, lines.Text())
		}
	}
	require.NoError(in.t, cmd.Wait(), stderr.String())
	return stderr.String() + stdout.String()
}

func TestOneCommandLeadsToAReplyByChatGPTInABrowser(t *testing.T) {
	in, programs := firstRun(t), t.TempDir()
	plan, opened := in.withChatGPT(), filepath.Join(programs, "opened")
	for _, opener := range []string{"xdg-open", "open"} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, opener), []byte("#!/bin/sh\necho \"$1\" > '"+opened+"'\n"), 0o700))
	}
	in.env = append(in.env, "PATH="+programs, "DISPLAY=:0")
	term := in.terminal()
	address := term.chooseChatGPT()
	in.await("the browser to open", func() bool {
		got, _ := os.ReadFile(opened)
		return string(got) == address+"\n"
	})
	term.answer("", "half a line")
	term.expect("half a line")
	browse(t, address)
	term.expect("Signed in to ChatGPT as " + fakechatgpt.Email)
	term.expect("Chela, with chatgpt/" + fakechatgpt.DefaultModel)
	screen := term.chatAndLeave()

	in.requirePrivate("chatgpt.json")
	for _, token := range plan.Stats().Tokens {
		require.NotContains(t, screen+in.read("chela.json")+in.read("chat.log"), token)
	}
	require.Equal(t, "echo: back\n", in.mustPipe("back"))
}

func TestOneCommandLeadsToAReplyByChatGPTWithNoBrowser(t *testing.T) {
	in := firstRun(t)
	plan := in.withChatGPT()
	term := in.terminal()
	elsewhere := func(address string) string { return fakechatgpt.Authorize(t, http.DefaultClient, address).String() }

	term.chooseChatGPT()
	term.answer("", "cancel\r")
	plan.Behave(fakechatgpt.Behavior{APIError: fakechatgpt.NotEligible})
	earlier := elsewhere(term.chooseChatGPT())
	term.answer("", paste(earlier))
	term.expect("https://chatgpt.com/settings/usage\r\nCause:")

	plan.Behave(fakechatgpt.Behavior{})
	address := term.chooseChatGPT()
	require.Empty(t, in.read("chela.json"))
	term.answer("", paste(address))
	term.expect("not the address that the browser ended on")
	term.answer(addressQuestion, paste(earlier))
	term.expect("from an earlier attempt")
	term.answer(addressQuestion, paste(elsewhere(address)))
	term.chatAndLeave()
	require.Equal(t, 1, plan.Stats().Registrations)
	require.Equal(t, "hello\n", in.read("chat.history"))
}

func TestARunningGatewayFollowsTheSignInToChatGPT(t *testing.T) {
	in := firstRun(t)
	plan := in.withChatGPT()
	in.write("chela.json", `{ budget: { dailyUsd: 0.0001 } }`)
	in.gateway()
	require.Contains(t, in.logInToChatGPT(), "chatgpt/"+fakechatgpt.OtherModel)
	require.Equal(t, "echo: hi\n", in.run("agent", "hi"), "no dollar cap holds a plan back")
	var usage budget.UsageReport
	require.NoError(t, codec.Unmarshal([]byte(in.run("usage", "--json")), &usage))
	require.Positive(t, usage.Rows[0].Tokens.Total())
	require.Zero(t, usage.Rows[0].Dollars)
	require.Zero(t, usage.Rows[0].Unpriced)

	plan.Disconnect()
	require.Contains(t, in.fail("agent", "hi"), "Run `chela models login chatgpt`")
	require.Contains(t, in.run("doctor"), "has expired or was revoked")
	in.logInToChatGPT()
	require.Equal(t, "echo: again\n", in.run("agent", "again"))

	in.run("models", "logout", "chatgpt")
	require.Equal(t, 1, plan.Stats().Revocations)
	require.Contains(t, in.fail("agent", "hi"), "not signed in to ChatGPT")
	require.Contains(t, in.fail("models", "login", "anthropic"), "only chatgpt")
}

func TestTheTokensOfChatGPTAreSecretsLikeAnyKey(t *testing.T) {
	in := firstRun(t)
	plan := in.withChatGPT()
	in.env = append(in.env, "PATH="+os.Getenv("PATH"))
	// The hardest case is a workspace that contains the home folder.
	in.write("chela.json", `{ agents: { defaults: { workspace: "~" } } }`)
	in.logInToChatGPT()
	running := in.gateway()
	plan.VoidAccessTokens()
	in.run("agent", "hi")
	require.Equal(t, 1, plan.Stats().Refreshes)

	result := func(call fakemodel.Reply) string {
		in.model.Script(call)
		in.run("agent", "Go.")
		return in.model.LastRequest().Last().Text
	}
	in.write("../leak.txt", strings.Join(plan.Stats().Tokens, " "))
	require.Equal(t, 4, strings.Count(result(fakemodel.Call("read", `{"path":"leak.txt"}`)), secret.Mask))
	require.Contains(t, in.read("chatgpt.json"), "oaiapp_")
	require.NotContains(t, result(fakemodel.Call("read", `{"path":".chela/chatgpt.json"}`)), "oaiapp_")
	if strings.Contains(in.run("doctor"), "Sandbox level: none") {
		t.Log("commands are not tried, since each would ask")
	} else {
		output := result(fakemodel.Exec("echo ran; cat " + filepath.Join(in.home, "chatgpt.json")))
		require.Contains(t, output, "ran")
		require.NotContains(t, output, "oaiapp_")
	}

	require.NoError(t, os.Chmod(filepath.Join(in.home, "chatgpt.json"), 0o644))
	require.Contains(t, in.run("doctor", "--fix"), "chatgpt.json is open to other users")
	in.requirePrivate("chatgpt.json")

	backup := strings.TrimSpace(in.run("backup"))
	running.kill()
	in.home = filepath.Join(t.TempDir(), "moved")
	in.env = append(in.env, "CHELA_HOME="+in.home)
	in.run("restore", backup)
	in.requirePrivate("chatgpt.json")
	require.Empty(t, in.read("chatgpt.host"), "each host has an id of its own")
	require.Equal(t, "echo: moved\n", in.run("agent", "moved"))
}
