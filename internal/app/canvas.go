package app

func (a *App) addCanvas() error { return nil }
