package app

func (a *App) startLocalModel() error { return nil }
