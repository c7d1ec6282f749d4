package openclaw

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

const configName = "openclaw.json"

// An agent is one of the source's. The default one comes first.
type agent struct {
	id string
	// workspace is where its folder is now.
	workspace string
}

func (im *importer) readConfig(context.Context) (err error) {
	if err := Check(im.Source, im.Home); err != nil {
		return err
	}
	im.theirs = &json5.Node{Kind: json5.Object}
	if file := im.path(configName); exists(file) {
		if im.theirs, err = config.ReadTree(file); err != nil {
			return fmt.Errorf("%w\nNothing was imported. Repair the file, and try again", err)
		} else if im.theirs.Kind != json5.Object {
			return fmt.Errorf("%s holds %s; it must be an object", file, im.theirs.Kind)
		}
	}
	if err := im.readVariables(); err != nil {
		return err
	}
	im.findAgents()
	im.mainKey = strings.ToLower(cmp.Or(textAt(take(im.theirs, "session", "mainKey")), turn.MainSession))
	im.sharedMain = cmp.Or(textAt(im.theirs, "session", "dmScope"), "main") == "main"
	return nil
}

// includedFiles returns the names in the source folder that the config was read from.
func (im *importer) includedFiles() (names []string) {
	walk(im.theirs, func(object *json5.Node) {
		for _, m := range object.Members {
			if relative, err := filepath.Rel(im.Source, m.File); err == nil {
				name, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
				names = append(names, name)
			}
		}
	})
	return names
}

// findAgents takes the workspaces out of the config, so that Chela uses its own copies.
func (im *importer) findAgents() {
	var ids []string
	nodes := map[string]*json5.Node{}
	entries := membersAt(im.theirs, "agents", "entries")
	for _, item := range itemsAt(im.theirs, "agents", "list") {
		entries = append(entries, json5.Member{Key: textAt(item, "id"), Value: item})
	}
	chosen := textAt(take(im.theirs, "agents", "defaults", "systemAgent", "agentId"))
	for _, entry := range entries {
		id := strings.ToLower(entry.Key)
		ids, nodes[id] = append(ids, id), entry.Value
	}
	if len(ids) == 0 {
		ids = []string{"main"}
	}
	first := slices.IndexFunc(ids, func(id string) bool { return textAt(nodes[id], "default") == "true" })
	if first < 0 {
		first = max(0, slices.Index(ids, strings.ToLower(chosen)))
	}
	ids[0], ids[first] = ids[first], ids[0]
	if len(ids) > 1 {
		put(nodes[ids[0]], boolean("true"), "default")
	}
	shared := cmp.Or(textAt(take(im.theirs, "agents", "defaults", "workspace")), im.path("workspace"))
	folders := map[string]string{}
	for i, id := range ids {
		folder, usual := "workspace-"+id, im.path("workspace-"+id)
		if i == 0 {
			folder, usual = "workspace", shared
		}
		a := agent{id, im.locate(cmp.Or(textAt(take(nodes[id], "workspace")), usual))}
		if earlier, sharing := folders[a.workspace]; sharing {
			put(nodes[id], text(earlier), "workspace")
		} else {
			folders[a.workspace] = folder
		}
		if textAt(nodes[id], "name") == "" {
			put(nodes[id], take(nodes[id], "identity", "name"), "name")
		}
		im.agents, im.Agents = append(im.agents, a), append(im.Agents, id)
	}
}

// locate finds what a path of the config names, though the folder may have been moved.
func (im *importer) locate(path string) string {
	path, _ = config.Expand(im.vars.all, path)
	path = setting.Host{Home: im.Source, Vars: im.vars.all}.Path(path)
	if contains(im.Source, path) {
		return path
	}
	parts := strings.Split(filepath.ToSlash(path), "/")
	// What is beside the config counts first: the old place may hold another copy.
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, ".openclaw") }); i >= 0 && i < len(parts)-1 {
		if moved := im.path(parts[i+1:]...); exists(moved) {
			return moved
		}
	}
	if moved := im.path(filepath.Base(path)); !exists(path) && exists(moved) {
		return moved
	}
	return path
}

// translate rewrites the keys that Chela names or means differently. The schema decides the rest.
func (im *importer) translate() {
	root := im.theirs
	for _, bookkeeping := range [][]string{{"meta"}, {"wizard"}, {"$schema"}, {"auth"}, {"agents", "ownership"}} {
		take(root, bookkeeping...)
	}
	put(root, take(root, "memory", "search"), "agents", "defaults", "memorySearch")
	put(root, take(root, "tools", "exec", "timeoutSeconds"), "tools", "exec", "timeoutSec")
	if im.sharedMain {
		put(root, text(string(turn.ScopeOwnerMain)), "session", "dmScope")
	}
	if textAt(root, "messages", "queue", "mode") == "queue" {
		put(root, text(string(turn.Steer)), "messages", "queue", "mode")
	}
	for _, dir := range itemsAt(root, "skills", "load", "extraDirs") {
		dir.Text = im.locate(dir.Text)
	}
	walk(root, func(object *json5.Node) {
		if exec := at(object, "tools", "exec"); textAt(exec, "security") == "deny" || textAt(exec, "mode") == "deny" {
			extend(object, []*json5.Node{text("exec"), text("process")}, "tools", "deny")
			take(object, "tools", "exec", "security")
			take(object, "tools", "exec", "mode")
		}
	})
	im.translateSignal()
	im.translateMattermost()
	im.translateIRC()
	walk(at(root, "channels"), func(object *json5.Node) {
		if streaming := at(object, "streaming"); at(streaming, "mode") != nil && len(streaming.Members) == 1 {
			*streaming = *at(streaming, "mode")
		}
		// Earlier versions of OpenClaw kept these keys under "dm" for Discord and Slack.
		for old, key := range map[string]string{"policy": "dmPolicy", "allowFrom": "allowFrom"} {
			if at(object, key) == nil {
				put(object, take(object, "dm", old), key)
			}
		}
		if textAt(object, "dm", "enabled") == "false" {
			put(object, text("disabled"), "dmPolicy")
		}
		take(object, "dm", "enabled")
		if file := textAt(object, "tokenFile"); file != "" {
			if token, err := textfile.Read(im.locate(file)); err == nil {
				take(object, "tokenFile")
				put(object, text(strings.TrimSpace(token)), "botToken")
			} else {
				put(object, boolean("false"), "enabled")
				im.warn("A channel is turned off, since its token cannot be read: %v.", err)
			}
		}
	})
}
