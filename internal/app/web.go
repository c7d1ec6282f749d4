package app

func (a *App) addWeb() error { return nil }
