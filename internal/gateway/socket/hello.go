package socket

import (
	"time"

	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/base/version"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

type hello struct {
	Type     string `json:"type"`
	Protocol int    `json:"protocol"`
	Server   struct {
		Version string `json:"version"`
		ConnID  string `json:"connId"`
	} `json:"server"`
	Features struct {
		Methods []string `json:"methods"`
		Events  []string `json:"events"`
	} `json:"features"`
	Snapshot struct {
		Presence     []struct{}           `json:"presence"`
		Health       gateway.HealthReport `json:"health"`
		StateVersion struct {
			Presence int `json:"presence"`
			Health   int `json:"health"`
		} `json:"stateVersion"`
		UptimeMs        int64  `json:"uptimeMs"`
		ConfigPath      string `json:"configPath,omitzero"`
		StateDir        string `json:"stateDir,omitzero"`
		AuthMode        string `json:"authMode"`
		SessionDefaults struct {
			Agent          string          `json:"defaultAgentId"`
			MainKey        string          `json:"mainKey"`
			MainSessionKey turn.SessionKey `json:"mainSessionKey"`
			Scope          string          `json:"scope"`
		} `json:"sessionDefaults"`
	} `json:"snapshot,omitzero"`
	Auth struct {
		DeviceToken string     `json:"deviceToken,omitzero"`
		Role        string     `json:"role"`
		Scopes      rpc.Scopes `json:"scopes"`
		IssuedAtMs  int64      `json:"issuedAtMs,omitzero"`
	} `json:"auth"`
	Policy struct {
		MaxPayload       int   `json:"maxPayload"`
		MaxBufferedBytes int   `json:"maxBufferedBytes"`
		TickIntervalMs   int64 `json:"tickIntervalMs"`
	} `json:"policy"`
}

// newHello returns what every client is told.
func newHello(protocol int, role, deviceToken string) hello {
	h := hello{Type: "hello-ok", Protocol: protocol}
	h.Server.Version, h.Server.ConnID, h.Auth.Role = "chela/"+version.String(), uuid.NewString(), role
	if deviceToken != "" {
		h.Auth.DeviceToken, h.Auth.IssuedAtMs = deviceToken, time.Now().UnixMilli()
	}
	h.Policy.MaxPayload, h.Policy.MaxBufferedBytes, h.Policy.TickIntervalMs = maxFrameBytes, maxBufferedBytes, tickInterval.Milliseconds()
	return h
}

func (c *conn) hello(protocol int, deviceToken string) hello {
	s, h := c.hub.server(), newHello(protocol, device.Operator, deviceToken)
	h.Features.Methods, h.Features.Events = s.Methods.Offered(c.caller), eventNames()
	// After an error, the report's ok is false.
	h.Snapshot.Health, _ = s.Health(c.caller)
	h.Snapshot.UptimeMs, h.Snapshot.AuthMode = time.Since(c.hub.started).Milliseconds(), "token"
	if owners(rpc.Read)(c) {
		h.Snapshot.ConfigPath, h.Snapshot.StateDir = s.ConfigPath, s.Home
	}
	d := &h.Snapshot.SessionDefaults
	d.Agent, d.MainKey, d.Scope = s.Intake.Agents[0], turn.MainSession, gateway.SessionScope
	// A role that may not use the default agent has no main session.
	d.MainSessionKey, _ = s.SessionKey(c.caller, "", "")
	h.Auth.Scopes = c.caller.Scopes
	return h
}
