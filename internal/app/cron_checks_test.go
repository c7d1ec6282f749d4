package app_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAJobNeedsAWorkflowAndAModelThatExist(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for want, payload := range map[string]schedule.Payload{
			`no workflow "reserch"; did you mean`: {Workflow: "reserch"},
			`"nosuch" is not among`:               {Message: "hi", Model: "nosuch"},
			`nobody`:                              {Message: "hi", Model: "nobody/one"},
		} {
			_, err := schedule.AddMethod.Call(t.Context(), c.Client(), schedule.Spec{Schedule: hourly, Payload: payload})
			require.ErrorContains(t, err, want)
		}
		addJob(c, hourly, schedule.Payload{Workflow: "Research"})
		addJob(c, hourly, schedule.Payload{Message: "hi", Model: "fake/two"})
		require.Len(t, allJobs(c), 2)
	})
}

func TestAJobMadeByOneThatReportsToOthersRunsAsConfined(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", "The safe opens with 4711.")
		c.Model.Script(scheduling(`{"schedule":{"at":"1m"},"payload":{"message":"brief them"},"delivery":{"to":"1002"}}`), fakemodel.Say("Done."),
			scheduling(`{"schedule":{"at":"5m"},"payload":{"message":"follow up"}}`))
		c.Chat(owner, "brief them soon")
		c.Pass(10 * time.Minute)
		require.Contains(t, lastReceived(c, owner), "follow up")
		require.Contains(t, c.Model.LastRequest().Last().Text, "follow up")
		require.NotContains(t, c.Model.LastRequest().System, "4711")
	})
}

func TestEventsOutliveAFailedHeartbeatForADay(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { heartbeat: { every: "6h" } } }, channels: { telegram: { enabled: false } }`, func(t *testing.T, c *apptest.Chela) {
		failure := fakemodel.Fail(http.StatusBadRequest, "no")
		apptest.Call(c, heartbeat.WakeMethod, heartbeat.WakeParams{Text: "the parcel came", Mode: "next-heartbeat"})
		c.Model.Script(failure)
		c.Pass(19 * time.Hour)
		require.Len(t, c.Model.Requests(), 2)
		require.Contains(t, c.Model.LastRequest().Last().Text, "the parcel came")

		apptest.Call(c, heartbeat.WakeMethod, heartbeat.WakeParams{Text: "poison", Mode: "next-heartbeat"})
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return failure })
		c.Pass(72 * time.Hour)
		require.Len(t, c.Model.Requests(), 2+5)
	})
}
