package app

import "github.com/chela-agent/chela/internal/toolbox/files"

func (a *App) addFiles() error {
	a.tools = append(a.tools, files.Tools(a.Config.Tools.MaxResultBytes)...)
	return nil
}
