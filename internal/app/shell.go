package app

import (
	"time"

	"github.com/chela-agent/chela/internal/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/toolbox/shell"
)

func (a *App) shellTools() ([]*tool.Tool, error) {
	return shell.Tools(shell.Options{
		Sandbox: &sandbox.Sandbox{Path: "/usr/local/bin:/usr/bin:/bin"},
		Timeout: time.Duration(a.Config.Tools.Exec.TimeoutSec) * time.Second,
	}), nil
}
