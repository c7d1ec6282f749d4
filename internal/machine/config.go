package machine

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/machine/wire"
)

// Config is the section `gateway.nodes`.
type Config struct {
	Commands struct {
		// Allow adds to the commands that may be used, and Deny wins over everything.
		Allow []string `json:"allow"`
		Deny  []string `json:"deny"`
	} `json:"commands"`
}

// usual are the commands that need no entry in the config. The gate still judges each call.
var usual = []string{
	wire.Run, wire.Notify, wire.Fetch, wire.List, wire.Photo, wire.Clip, wire.Snapshot, wire.Record, wire.Locate,
	"system.which", "camera.list", "device.info", "device.status", "device.permissions", "device.health", "device.apps",
	"photos.latest", "contacts.search", "calendar.events", "reminders.list", "notifications.list", "callLog.search",
	"motion.activity", "motion.pedometer",
}

// setPolicy is the command by which a gateway would rewrite the policy of one of OpenClaw's nodes.
const setPolicy = "system.execApprovals.set"

// refusal says why the config keeps a command from being used, or nothing.
func (c Config) refusal(command string) string {
	names := func(entry string) bool { return strings.EqualFold(strings.TrimSpace(entry), command) }
	switch {
	case command == setPolicy:
		return "a node's own policy is changed only on that machine"
	case slices.ContainsFunc(c.Commands.Deny, names):
		return "gateway.nodes.commands.deny lists it"
	case !slices.Contains(usual, command) && !slices.ContainsFunc(c.Commands.Allow, names):
		return "it must be listed in gateway.nodes.commands.allow first"
	}
	return ""
}
