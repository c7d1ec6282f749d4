package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/turn"
)

func (d *desk) planModel(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	c := d.Config()
	ref, err := d.Models().Pick(a.one(), turn.Owner)
	if ref == "" {
		return nil, fmt.Errorf(`%w; any other is written as "provider/model"`, err)
	}
	p := &plan{Action: "Change the model", Title: "the model"}
	changes := []config.Change{config.SetString(ref, c.ModelPath(t.Agent())...)}
	name, _, _ := strings.Cut(ref, "/")
	for _, vendor := range provider.Vendors() {
		// A vendor needs nothing but a key, so that is what it lacks.
		if vendor.Name == name && err != nil {
			variable := c.FreeVariable(vendor.KeyVar)
			p.Secret = &wantedSecret{What: "your API key for " + name, Variables: []string{variable}}
			changes = append(changes, config.SetString("${"+variable+"}", "models", "providers", name, "apiKey"))
		}
	}
	return d.withProposed(t, p, changes...)
}

// withProposed is [desk.withChanges] for changes that hold a model's own words.
func (d *desk) withProposed(t *turn.Turn, p *plan, changes ...config.Change) (*plan, error) {
	for _, change := range changes {
		if err := config.CheckProposed(change); err != nil {
			return nil, err
		}
	}
	return d.withChanges(t, p, changes...)
}

var amount = lazy.Regexp(`^\$?\s*(\d+(?:\.\d+)?)\s*(?:\$|usd|dollars?)?$`)

func (d *desk) planBudget(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	period, number := strings.ToLower(a.Name), amount().FindStringSubmatch(strings.ToLower(a.Value))
	key, title := "dailyUsd", "the daily budget"
	switch {
	case number == nil:
		return nil, errors.New(`give the dollars as value, such as "20" or "7.50"`)
	case strings.Contains(period, "month"):
		key, title = "monthlyUsd", "the monthly budget"
	case period != "" && period != "budget" && !strings.Contains(period, "day") && !strings.Contains(period, "daily"):
		return nil, errors.New(`a budget is for a "day" or a "month"; give one of them as name`)
	}
	dollars, _ := strconv.ParseFloat(number[1], 64) // One that is too large is refused by the config.
	p := &plan{Action: "Change " + title + ", in dollars", Title: title}
	if dollars == 0 {
		p.Notes = []string{"0 means that there is no cap at all."}
	}
	return d.withChanges(t, p, config.Change{Path: []string{"budget", key}, Literal: strconv.FormatFloat(dollars, 'f', -1, 64)})
}

var hours = lazy.Regexp(`^(?:from )?(\d\d?)(?:[:.](\d\d))? ?([ap]m)? ?(?:-|–|—|to|until) ?(\d\d?)(?:[:.](\d\d))? ?([ap]m)?$`)

func (d *desk) planQuietHours(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	p := &plan{Action: "Switch the quiet hours off", Title: "the quiet hours"}
	start, end := "00:00", "00:00"
	if given := strings.ToLower(a.one()); given != "off" && given != "none" {
		match := hours().FindStringSubmatch(given)
		if match == nil || (match[3] == "") != (match[6] == "") {
			return nil, errors.New(`give the hours as value on a 24-hour clock, such as "22:00-07:00", or "off"`)
		}
		start, end = clock(match[1:4]), clock(match[4:7])
		if start == end {
			return nil, errors.New("the quiet hours must end at another time than they start")
		}
		p.Action = "Set the quiet hours"
		p.Notes = []string{fmt.Sprintf("They count in each person's own time zone; yours is %s. Heartbeats and notices wait. Reminders, jobs and answers still come.", d.zoneName(t))}
	}
	return d.withChanges(t, p, config.SetString(start, "messages", "quietHours", "start"), config.SetString(end, "messages", "quietHours", "end"))
}

// clock writes an hour, its minutes and "am" or "pm" as the config does.
func clock(parts []string) string {
	hour, _ := strconv.Atoi(parts[0])
	if parts[2] != "" && hour <= 12 {
		hour = hour%12 + map[string]int{"pm": 12}[parts[2]]
	}
	return fmt.Sprintf("%02d:%s", hour, cmp.Or(parts[1], "00"))
}

func (d *desk) zoneName(t *turn.Turn) string {
	zone := d.env.ZoneOf(d.env.DB.Reader, t.User())
	if zone == time.Local {
		return "that of this machine, " + time.Now().Format("MST")
	}
	return zone.String()
}

func (d *desk) planFolder(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	path, access := a.Name, strings.ToLower(a.Value)
	if !strings.ContainsAny(path, `/\~`) {
		path, access = a.Value, strings.ToLower(a.Name)
	}
	c := d.Config()
	key, verb, granted := "read", "read", slices.Concat(c.Tools.Exec.Folders.Read, c.Tools.Exec.Folders.Write)
	if strings.Contains(access, "write") {
		key, verb, granted = "write", "read and change", c.Tools.Exec.Folders.Write
	}
	dir := paths.Resolve(c.Path(path))
	info, err := os.Stat(dir)
	switch {
	case !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/"):
		return nil, errors.New("give the folder's whole path as name, such as ~/Documents")
	case err != nil || !info.IsDir():
		return nil, fmt.Errorf("there is no folder %s on Chela's machine; ask the user for its exact path", c.Path(path))
	case paths.Within(paths.Resolve(c.Home), dir):
		return nil, errors.New("that is in Chela's own folder, which stays hidden; commands have the workspace already")
	case slices.Contains(c.Paths(granted), c.Path(path)):
		return nil, errors.New("that folder is granted already")
	}
	change, err := d.adding(path, "tools", "exec", "folders", key)
	if err != nil {
		return nil, err
	}
	p := &plan{Action: fmt.Sprintf("Let the owners' tools and commands %s all that is in %s", verb, dir), Title: "the granted folders"}
	return d.withChanges(t, p, change)
}

// adding checks only the new item, since those that the list has are the owner's own.
func (d *desk) adding(item string, path ...string) (config.Change, error) {
	if err := config.CheckProposed(config.SetString(item, path...)); err != nil {
		return config.Change{}, err
	}
	return d.Config().Adding(item, path...)
}

func (d *desk) planHost(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	host, network := strings.ToLower(a.one()), d.Config().Tools.Exec.Network
	if at, err := url.Parse(host); err == nil && at.Host != "" {
		host = at.Hostname()
	} else if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	p := &plan{Action: "Let commands reach " + host + " without asking", Title: "the granted hosts"}
	var keys []string
	if !slices.Contains(network.AllowHosts, netguard.HostPattern(host)) {
		keys = append(keys, "allowHosts")
	}
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsPrivate() || ip.IsLoopback()) && !slices.Contains(network.AllowRanges, netguard.AddressRange(host)) {
		keys, p.Notes = append(keys, "allowRanges"), []string{"That is a private address. The owners' commands, web_fetch and the browser then reach every port of it."}
	}
	var changes []config.Change
	for _, key := range keys {
		change, err := d.adding(host, "tools", "exec", "network", key)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return d.withChanges(t, p, changes...)
}

func (d *desk) planAddress(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	given, acme := a.one(), strings.EqualFold(a.Name, "acme")
	p := &plan{Action: "Give the gateway an address for phones", Title: "the public address", Address: true}
	p.Notes = []string{"Links that sign in or take a secret will lead there. I keep it only if it reaches me."}
	if strings.EqualFold(given, "off") {
		given, acme, p = "", false, &plan{Action: "Remove the gateway's public address", Title: p.Title}
	} else if acme {
		directory, _ := url.Parse(d.Config().Gateway.ACME.Directory) // The config has checked it.
		p.Notes = append(p.Notes, "This opens the gateway to the internet, and accepts the terms of the certificate authority at "+directory.Host+".")
	}
	changes, err := d.Config().AddressChanges(given, acme)
	if err != nil {
		return nil, err
	}
	return d.withProposed(t, p, changes...)
}
