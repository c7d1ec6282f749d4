package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestTheCLIWorksWithAndWithoutAGateway(t *testing.T) {
	in := newInstall(t, "")
	in.model.Script(fakemodel.Say("plain\x1b[2J text"))
	require.Equal(t, "plain[2J text\n", in.run("agent", "one"))
	require.Contains(t, in.run("status"), "not running")

	in.gateway()
	require.Contains(t, in.run("agent", "--json", "two"), `"text": "echo: two"`)
	require.Len(t, in.model.LastRequest().Messages, 3)
	require.Contains(t, in.run("gateway", "call", "agent.run", "--params", `{"message": "three", "session_id": "x"}`), `"session_id": "agent:main:x"`)
	require.Contains(t, in.fail("gateway", "call", "nonsense"), "unknown method: nonsense")
	require.Equal(t, in.read("gateway.token"), in.run("gateway", "token"))
}

func TestABadConfigStopsTheStartWithItsLine(t *testing.T) {
	in := newInstall(t, "\ngateway: { prot: 1 }")
	require.Contains(t, in.fail("gateway"), `chela.json:2: gateway.prot: unknown key; did you mean "port"?`)
}

func TestAMistypedCommandFailsAndSaysWhatToWrite(t *testing.T) {
	in := newInstall(t, "")
	require.Contains(t, in.fail("sessions", "delte", "main"), `did you mean "delete"?`)
	require.Contains(t, in.fail("audit", "verfy"), `did you mean "verify"?`)
	require.Contains(t, in.fail("sessions", "rename", "main"), "write: chela sessions rename KEY LABEL\n")
	require.Contains(t, in.fail("pairing", "revoke", "telegram", "7"), `"7" is neither paired nor waiting`)
	require.Contains(t, in.run("sessions"), "Available Commands")
	require.Contains(t, in.run("audit", "--kind", "nonsense"), "No records match")
	require.Regexp(t, `^chela version \S+\n$`, in.run("--version"))
}

func TestStatusNamesAnUnusableModelAndAMisspeltDenial(t *testing.T) {
	in := newInstall(t, `agents: {defaults: {utilityModel: "anthropic/x"}}, tools: {deny: ["exce", "group:wbe", "bash", "mcp__*", "acme_deploy"]}`)
	status := in.run("status")
	require.Regexp(t, `anthropic/x cannot be used.*ANTHROPIC_API_KEY`, status)
	require.Contains(t, status, `"exce" names no tool; did you mean "exec"?`)
	require.Contains(t, status, `did you mean "group:web"?`)
	require.Equal(t, 3, strings.Count(status, "Problem"), status)
}

func TestPairingApprovalAndAuditFromTheCommandLine(t *testing.T) {
	const user = 7
	in := newInstall(t, "")
	gateway := in.gateway()
	in.telegram.Say(user, "hello")
	in.replies(user, 1)
	code := regexp.MustCompile(`[A-Z2-9]{8}`)
	in.run("pairing", "approve", "telegram", code.FindString(in.run("pairing", "list")), "--role", "owner")
	require.Contains(t, in.run("policy", "explain", "--sender", "7"), "As owner")

	in.model.Script(fakemodel.Call("write", `{"path":"SOUL.md","content":"new"}`))
	in.telegram.Push(user, `"text":"Change it.","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"x"}`)
	require.Contains(t, in.replies(user, 3)[2], "May I")
	gateway.kill()

	in.gateway()
	in.run("approvals", "approve", code.FindString(in.run("approvals")))
	in.await("the turn to resume", func() bool { return strings.Contains(strings.Join(in.replies(user, 0), ""), "Wrote 3 bytes") })
	require.Regexp(t, `(?s)pairing.requested.*pairing.approved +api:owner.*approval.asked.*approval.allowed.*tool.call +telegram:7.*approved as`, in.run("audit"))
	require.Contains(t, in.run("audit", "verify"), "records are intact")
	require.Regexp(t, `telegram:7 +2 `, in.run("usage", "--by", "user"))
}
