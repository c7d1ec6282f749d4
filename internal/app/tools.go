package app

import (
	"time"

	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addShell() error {
	tools, err := a.shellTools()
	a.tools = append(a.tools, tools...)
	return err
}

func (a *App) buildGate() (err error) {
	a.approvals = &approval.Desk{DB: a.db, Log: a.log, Owners: a.owners, Timeout: time.Duration(a.Config.Approvals.TimeoutMinutes) * time.Minute}
	a.gate, err = gate.New(gate.Options{
		DB: a.db, Log: a.log, Secrets: a.secrets, Ask: a.approvals.Ask, Files: a.files(), Sources: a.toolSources, MaxResultBytes: a.Config.Tools.MaxResultBytes,
	}, a.tools...)
	return err
}

// granted reports whether the owner has given a turn's conversation a grant.
func (a *App) granted(t *turn.Turn, grant string) bool {
	granted, err := a.db.Granted(t.Agent(), t.Claim.Conversation, grant)
	if err != nil {
		a.log.Error("cannot read a grant, so it counts as not given", "error", err)
	}
	return granted
}
