package app

import (
	"github.com/chela-agent/chela/internal/backend"
	"github.com/chela-agent/chela/internal/toolbox/files"
)

func (a *App) files() backend.Backend {
	if a.Extras.Files != nil {
		return backend.Backend{Kind: backend.Store, DB: a.db, Own: a.Extras.Files}
	}
	return backend.Backend{Kind: backend.Kind(a.Config.Agents.Backend.Backend), DB: a.db, Checkouts: a.checkouts}
}

func (a *App) addFiles() error {
	a.tools = append(a.tools, files.Tools(a.files(), &a.skills, a.Config.Tools.MaxResultBytes)...)
	return nil
}
