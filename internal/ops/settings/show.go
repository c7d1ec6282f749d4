package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/turn"
)

// maxListed is how many values one look at the config returns.
const maxListed = 120

func (d *desk) show(ctx context.Context, t *turn.Turn, key string) (string, error) {
	if key == "" {
		return d.overview(ctx, t)
	}
	lines, err := d.Config().Listed(key)
	switch {
	case err != nil:
		return "", err
	case len(lines) == 0:
		return key + " is not set.", nil
	case len(lines) > maxListed:
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more; give a longer key", len(lines)-maxListed))
	}
	return strings.Join(lines, "\n"), nil
}

func (d *desk) overview(ctx context.Context, t *turn.Turn) (string, error) {
	c := d.Config()
	choice, err := d.Models().Choice(d.env.DB.Reader, &t.Request)
	waiting, waitingErr := d.visitors()
	list := func(items ...string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	var hosts []string
	for _, host := range c.Tools.Exec.Network.AllowHosts {
		hosts = append(hosts, string(host))
	}
	lines := slices.Concat([]string{"Model in this chat: " + choice.Model}, d.caps(ctx), []string{
		d.quietHours(),
		"Folders to read: " + list(c.Tools.Exec.Folders.Read...),
		"Folders to write: " + list(c.Tools.Exec.Folders.Write...),
		"Hosts: " + list(hosts...),
		"MCP servers (mcp.servers): " + list(slices.Sorted(maps.Keys(c.AllMCPServers()))...),
		"Connections (connections): " + list(slices.Sorted(maps.Keys(c.Connections))...),
		"Address for phones: " + cmp.Or(string(c.Gateway.PublicOrigin), "none"),
		fmt.Sprintf("Waiting to be let in: %d", len(waiting)),
	})
	return strings.Join(lines, "\n"), errors.Join(err, waitingErr)
}

func (d *desk) quietHours() string {
	c := d.Config()
	if !c.Messages.QuietHours.On() {
		return "Quiet hours: none"
	}
	return fmt.Sprintf("Quiet hours: %s to %s", c.At("messages.quietHours.start"), c.At("messages.quietHours.end"))
}

// caps says how the budget stands, or nothing if that cannot be read.
func (d *desk) caps(ctx context.Context) (lines []string) {
	report, _ := budget.StatusMethod.Call(ctx, d.Client, rpc.None{})
	for _, c := range report.Caps {
		lines = append(lines, c.String())
	}
	return lines
}

func (d *desk) describeAddress(ctx context.Context) (string, error) {
	report, err := address.CheckMethod.Call(ctx, d.Client, address.CheckParams{})
	switch {
	case err != nil:
		return "", err
	case report.Origin != "" && report.Problem == "":
		return fmt.Sprintf("The address is %s, and it works. /dashboard sends a link.", report.Origin), nil
	case report.Origin != "":
		return fmt.Sprintf("The address is %s, but %s.\n\n%s", report.Origin, report.Problem, report.Guide), nil
	}
	return report.Guide + "\n\nHelp the user choose one. Once they have the address, call this again with it as value, and with the name acme for the third way.", nil
}
