package app

import "github.com/chela-agent/chela/internal/llm"

func (a *App) meter(m llm.Model) llm.Model { return m }
