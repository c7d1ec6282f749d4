package app_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func problems(c *apptest.Chela) string {
	return strings.Join(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems, "\n")
}

func TestAnEditAppliesWhileATurnAndAJobGoOn(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		addJob(c, schedule.When{At: "5m"}, schedule.Payload{Message: "the job"})
		c.Model.Script(fakemodel.Reply{Text: "slow answer", Delay: time.Minute})
		c.Telegram.Say(owner, "first")
		c.Pass(time.Second)

		require.NoError(t, c.Reconfigure(`
		  agents: { defaults: { model: "fake/two" } }, tools: { deny: ["exec"] }, gateway: { port: 1 }, wizard: {},
		  channels: { telegram: { userRoles: { "1003": "viewer" } } }`))
		require.Equal(t, "echo: new here", c.Chat(apptest.Stranger, "new here"))
		c.Pass(10 * time.Minute)
		require.Len(t, c.Received(owner), 2)
		require.Equal(t, "slow answer", c.Received(owner)[0])
		require.Len(t, c.Model.Requests(), 3)
		require.Equal(t, "two", c.Model.LastRequest().Model)
		require.NotContains(t, c.Model.LastRequest().ToolNames(), "exec")
		require.Regexp(t, `wizard has no effect.*\nrestart the gateway to apply gateway.port`, problems(c))
		require.Len(t, auditKinds(c, "config.changed"), 2)
	})
}

func TestABadEditKeepsTheLastGoodConfig(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for settings, want := range map[string]string{
			"\nagents: { defaults: { maxConcurrent: 0 } }": "chela.json:2: agents.defaults.maxConcurrent",
			`permissions: { defaultRole: "nobody" }`:       `no role "nobody"`,
		} {
			require.ErrorContains(t, c.Reconfigure(settings), want)
			require.Contains(t, problems(c), want)
			require.Equal(t, "echo: still here", c.Chat(owner, "still here"))
		}
		require.NoError(t, c.Reconfigure(""))
		require.Empty(t, problems(c))
	})
}

func TestTheConfigIsWrittenThroughTheAPIWithoutLosingSecretsOrComments(t *testing.T) {
	const key = "brave-key-0123456789"
	apptest.Run(t, "// mine\n tools: { web: { search: { apiKey: '"+key+"' } } }, env: { PIN: 4711, LEVEL: 'warn' }, logging: { level: '${LEVEL}' }", func(t *testing.T, c *apptest.Chela) {
		file := func() string {
			data, err := os.ReadFile(filepath.Join(c.Home, config.FileName))
			require.NoError(t, err)
			return string(data)
		}
		before, got := file(), apptest.Call(c, config.GetMethod, rpc.None{})
		for _, secret := range []string{key, "4711", fakemodel.Key, apptest.Token} {
			require.NotContains(t, got.Raw+string(got.Config), secret)
		}
		require.Contains(t, string(got.Config), `"level":"${LEVEL}"`, "a variable may hold a secret")
		apptest.Call(c, config.SetMethod, config.Write{Raw: got.Raw + "// end\n", BaseHash: got.Hash})
		require.Equal(t, before+"// end\n", file())

		for want, write := range map[string]config.Write{
			"has changed since": {Raw: "{}", BaseHash: got.Hash},
			"no secret to keep": {Raw: `{ hooks: { token: "` + config.Mask + `" } }`},
			"did you mean":      {Raw: `{ gatway: {} }`},
			"no role":           {Raw: `{ permissions: { defaultRole: "nobody" } }`},
		} {
			_, err := config.PatchMethod.Call(t.Context(), c.Client(), write)
			require.ErrorContains(t, err, want)
			require.Equal(t, before+"// end\n", file())
		}
		apptest.Call(c, config.PatchMethod, config.Write{Raw: `{ agents: { defaults: { model: "fake/two" } }, env: { PIN: null } }`})
		c.Ask("hi")
		require.Equal(t, "two", c.Model.LastRequest().Model)
		require.Regexp(t, `(?s)// mine.*`+key+`.*env: \{ LEVEL.*\$\{LEVEL\}`, file())
	})
}
