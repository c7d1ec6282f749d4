package app

import (
	"slices"

	"github.com/chela-agent/chela/internal/toolbox"
	"github.com/chela-agent/chela/internal/toolbox/files"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) buildGate() (*toolbox.Gate, error) {
	shellTools, err := a.shellTools()
	if err != nil {
		return nil, err
	}
	maxResult := a.Config.Tools.MaxResultBytes
	return toolbox.New(toolbox.Options{
		DB: a.db, Log: a.log, Secrets: a.secrets, MaxResultBytes: maxResult,
		Allowed: func(t *turn.Turn, _ string) bool { return t.Role == turn.Owner },
	}, slices.Concat(
		files.Tools(maxResult*8/10),
		shellTools,
	)...)
}
