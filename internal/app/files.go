package app

import (
	"path/filepath"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/tools/files"
)

func (a *App) files() backend.Backend {
	var credentials []string
	for _, name := range []string{config.EnvName, chatgpt.FileName, "gateway.token", "running.json"} {
		credentials = append(credentials, filepath.Join(a.Config.Home, name))
	}
	if a.Extras.Files != nil {
		return backend.Backend{Kind: backend.Store, DB: a.db, Own: a.Extras.Files, Credentials: credentials}
	}
	return backend.Backend{Kind: backend.Kind(a.Config.Agents.Backend.Backend), DB: a.db, Checkouts: a.checkouts, Credentials: credentials}
}

func (a *App) addFiles() error {
	a.tools = append(a.tools, files.Tools(a.files(), &a.skills, a.Config.Tools.MaxResultBytes)...)
	return nil
}
