package dashboard

import (
	"cmp"
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// MeMethod says whom the dashboard is shown to.
var MeMethod = rpc.Method[rpc.None, Me]{Name: "dashboard.me", Scope: rpc.Read, AnyPerson: true, Summary: "Say who the caller is, and what they may use"}

// Me is whoever has signed in.
type Me struct {
	User string    `json:"user"`
	Name string    `json:"name,omitzero"`
	Role turn.Role `json:"role"`
	Zone string    `json:"zone"`
	// Home is the name of the session that Chat opens with. Prefix starts the names of the caller's further ones.
	Home   string `json:"home"`
	Prefix string `json:"prefix"`
	// These say which pages have anything for the caller.
	Schedules   bool `json:"schedules"`
	Lists       bool `json:"lists"`
	Memory      bool `json:"memory"`
	Connections bool `json:"connections"`
}

func (l linker) me(_ context.Context, caller rpc.Caller, _ rpc.None) (Me, error) {
	profile, rights := l.env.ProfileOf(l.env.DB.Reader, caller.User()), l.Policy.Roles[caller.Role]
	main := turn.NewSessionKey(l.env.Agents[0].ID, turn.MainSession)
	req := &turn.Request{Authority: caller.Authority(cmp.Or(caller.From.Session, main))}
	me := Me{
		User: caller.User(), Name: cmp.Or(profile.Name, feature.PlainName(profile.ChatName)), Role: caller.Role, Zone: l.env.ZoneIn(profile).String(), Home: turn.MainSession,
		Schedules: rights.MayUse("cron"), Lists: l.Policy.Gives(req, "list"), Memory: rights.Memory == policy.Own || rights.Memory == policy.All,
		Connections: caller.Role == turn.Owner || l.Policy.Gives(req, "connect"),
	}
	if caller.Role == turn.Owner {
		return me, nil
	}
	agent := turn.NewSessionKey(req.Agent())
	nameOf := func(key turn.SessionKey) string { return strings.TrimPrefix(string(key), string(agent)+":") }
	me.Prefix = nameOf(agent.Below(turn.APIChannel, caller.ID)) + ":"
	if me.Home = nameOf(req.Session); me.Home == turn.MainSession {
		me.Home = me.Prefix + turn.MainSession
	}
	return me, nil
}
