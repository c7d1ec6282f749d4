// Package config reads, checks and edits chela.json. [Config] is its schema: each section
// is a struct of the feature that it configures, written as package setting describes.
package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/webhook"
	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/logfile"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/speech/local"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/browser"
	"github.com/chela-agent/chela/internal/tools/canvas"
)

// Config is the whole of chela.json, with defaults applied.
type Config struct {
	Env          EnvBlock              `json:"env"`
	Gateway      gateway.Config        `json:"gateway"`
	Models       models.Config         `json:"models"`
	Agents       Agents                `json:"agents"`
	Bindings     []route.BindingConfig `json:"bindings"`
	Session      Session               `json:"session"`
	Cron         schedule.Config       `json:"cron"`
	Hooks        webhook.Config        `json:"hooks"`
	Interpreter  script.Config         `json:"interpreter"`
	Workflows    workflow.Config       `json:"workflows"`
	Messages     Messages              `json:"messages"`
	Channels     Channels              `json:"channels"`
	Connections  connection.Configs    `json:"connections"`
	Tools        Tools                 `json:"tools"`
	Permissions  policy.Permissions    `json:"permissions"`
	Browser      browser.Config        `json:"browser"`
	Canvas       canvas.Config         `json:"canvasHost"`
	Approvals    approval.Config       `json:"approvals"`
	Budget       budget.Config         `json:"budget"`
	Skills       skill.Config          `json:"skills"`
	MCP          mcp.Config            `json:"mcp"`
	PastedMCP    mcp.ServerConfigs     `json:"mcpServers"`
	Plugins      plugin.Config         `json:"plugins"`
	LocalModel   localmodel.Config     `json:"localModel"`
	LocalSpeech  local.Config          `json:"localSpeech"`
	Bus          bus.Config            `json:"bus"`
	Checkpointer store.Config          `json:"checkpointer"`
	Logging      logfile.Config        `json:"logging"`
	Backup       backup.Config         `json:"backup"`
	Undo         undo.Config           `json:"undo"`

	setting.Host
	// Secrets holds the value of every [setting.Secret] in the config.
	Secrets []string
	// Files holds the text of each file that was read, by its path.
	Files map[string]string
	// Warnings are about keys that are passed over, and files that are not UTF-8.
	Warnings []string
	// Digests maps each key that was set to a hash of its value, by which a change shows.
	Digests map[string]string
	// References holds the texts in which variables were filled in.
	References []Reference
	// fetched holds each secret that came from a source, by its path and that source.
	fetched map[string]string
}

// AllMCPServers returns those of mcpServers and, over them, those of mcp.servers.
func (c *Config) AllMCPServers() mcp.ServerConfigs { return c.MCP.With(c.PastedMCP) }

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	var ids []string
	for _, agent := range c.AgentList() {
		ids = append(ids, agent.ID)
	}
	for _, b := range c.Bindings {
		if !slices.Contains(ids, b.AgentID) {
			return fmt.Errorf("a binding names the agent %q, which does not exist; %s", b.AgentID, suggest.Choice(b.AgentID, ids))
		}
	}
	if c.Gateway.ACME.Enabled && c.Checkpointer.OnPostgres() {
		return errors.New("gateway.acme is for one machine, since a certificate's check may reach any node; put a proxy with TLS in front of the nodes")
	}
	return c.checkBackupCopies()
}
