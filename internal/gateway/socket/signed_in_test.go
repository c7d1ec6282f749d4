package socket_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func TestASignedInPersonGetsOnlyTheEventsOfTheirPresentRole(t *testing.T) {
	apptest.Run(t, `gateway: { publicOrigin: "https://chela.example" }`, func(t *testing.T, c *apptest.Chela) {
		c.Chat(apptest.Stranger, "hello")
		pairing := accounts.PairingParams{Code: apptest.Call(c, accounts.PairingList, accounts.PairingFilter{})[0].Code, Role: turn.Owner}
		apptest.Call(c, accounts.PairingApprove, pairing)
		member, demoted, owner := connect(t, c, c.SignIn(apptest.Member).Token), connect(t, c, c.SignIn(apptest.Stranger).Token), connect(t, c, apptest.Token)
		for _, k := range []*client{member, demoted, owner} {
			k.must("sessions.subscribe", "{}")
		}
		pairing.Role = turn.Member
		apptest.Call(c, accounts.PairingApprove, pairing)
		names := func(k *client) (all []string) {
			for _, frame := range k.received() {
				if name := frame.text("event"); frame.text("type") == "event" && name != "tick" && name != "connect.challenge" {
					all = append(all, name)
				}
			}
			return all
		}

		c.Chat(apptest.Owner, "/cron remind in 1 minute rhubarb")
		c.Pass(2 * time.Minute)
		c.Model.Script(fakemodel.Call("exec", `{"command":"echo rhubarb","elevated":true}`), fakemodel.Say("rhubarb"))
		c.Chat(apptest.Owner, "rhubarb")
		c.Chat(apptest.Owner, "/deny")
		dial(t, c, "/", nil).asDevice("phone", "")
		require.Subset(t, names(owner), []string{"chat", "agent", "cron", "sessions.changed", "exec.approval.requested", "exec.approval.resolved", "device.pair.requested"})
		require.Empty(t, names(member))
		require.Empty(t, names(demoted))

		c.Chat(apptest.Member, "mine")
		require.Contains(t, member.events("chat", finalText), "echo: mine")
		require.NotEmpty(t, member.events("sessions.changed", "sessionKey"))
		require.NotContains(t, strings.ToLower(fmt.Sprint(member.received())), "rhubarb")
	})
}
