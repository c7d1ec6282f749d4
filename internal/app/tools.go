package app

import (
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/approval"
	"github.com/chela-agent/chela/internal/toolbox"
	"github.com/chela-agent/chela/internal/toolbox/files"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) buildGate() error {
	shellTools, err := a.shellTools()
	if err != nil {
		return err
	}
	a.approvals = &approval.Desk{DB: a.db, Log: a.log, Owners: a.owners, Timeout: time.Duration(a.Config.Approvals.TimeoutMinutes) * time.Minute}
	maxResult := a.Config.Tools.MaxResultBytes
	a.gate, err = toolbox.New(toolbox.Options{DB: a.db, Log: a.log, Secrets: a.secrets, Ask: a.approvals.Ask, MaxResultBytes: maxResult}, slices.Concat(
		files.Tools(maxResult*8/10),
		shellTools,
	)...)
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
