package turn

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
)

// A SessionKey names a line of conversation, as "agent:<agent>:<rest>".
type SessionKey string

// MainSession is the rest of the key of an agent's main session.
const MainSession = "main"

// NewSessionKey joins parts into a key of the agent. Different parts always make
// different keys: keys are lower case and split at colons, so capitals and
// colons inside a part are percent-encoded.
func NewSessionKey(agent string, parts ...string) SessionKey {
	return SessionKey("agent:" + agent).Below(parts...)
}

// Below returns k with more parts, encoded as by [NewSessionKey].
func (k SessionKey) Below(parts ...string) SessionKey {
	var key strings.Builder
	key.WriteString(string(k))
	for _, part := range parts {
		key.WriteByte(':')
		for _, b := range []byte(part) {
			if b == ':' || b == '%' || b < ' ' || b > '~' || 'A' <= b && b <= 'Z' {
				fmt.Fprintf(&key, "%%%02x", b)
			} else {
				key.WriteByte(b)
			}
		}
	}
	return SessionKey(key.String())
}

// ParseSessionKey reads a key as a person types it. A bare name belongs to
// agent, and an empty one is that agent's main session.
func ParseSessionKey(text, agent string) SessionKey {
	text = strings.ToLower(strings.TrimSpace(text))
	if parts := strings.SplitN(text, ":", 3); len(parts) == 3 && parts[0] == "agent" && parts[2] != "" {
		return SessionKey(text)
	}
	if text == "" {
		text = MainSession
	}
	return SessionKey("agent:" + agent + ":" + text)
}

// Agent returns the id of the agent that holds the session.
func (k SessionKey) Agent() string {
	agent, _, _ := strings.Cut(strings.TrimPrefix(string(k), "agent:"), ":")
	return agent
}

// IsGroup reports whether the session is that of a chat with several people.
func (k SessionKey) IsGroup() bool {
	parts := strings.Split(string(k), ":")
	return len(parts) > 4 && parts[2] != APIChannel && (parts[3] == "group" || parts[3] == "channel")
}

// Of returns the same line of conversation with another agent.
func (k SessionKey) Of(agent string) SessionKey {
	return SessionKey("agent:" + agent + strings.TrimPrefix(string(k), "agent:"+k.Agent()))
}

// A DMScope says which direct messages share a session.
type DMScope string

// The scopes, from widest to narrowest.
const (
	ScopeMain DMScope = "main"
	// ScopeOwnerMain is ScopeMain for owners, and ScopeChannelPeer for all others.
	ScopeOwnerMain          DMScope = "owner-main"
	ScopePeer               DMScope = "per-peer"
	ScopeChannelPeer        DMScope = "per-channel-peer"
	ScopeAccountChannelPeer DMScope = "per-account-channel-peer"
)

// Key returns the session of a direct message from peer.
func (s DMScope) Key(agent string, at chat.Address, peer string) SessionKey {
	switch s {
	case ScopeMain:
		return NewSessionKey(agent, MainSession)
	case ScopePeer:
		return NewSessionKey(agent, "direct", peer)
	case ScopeAccountChannelPeer:
		return NewSessionKey(agent, at.Channel, at.Account, "direct", peer)
	default:
		return NewSessionKey(agent, at.Channel, "direct", peer)
	}
}

// The first parts of the keys of sessions in which no person writes.
const (
	CronSession      = "cron"
	HeartbeatSession = "heartbeat"
	HookSession      = "hook"
	SubagentSession  = "subagent"
	WorkflowSession  = "workflow"
)
