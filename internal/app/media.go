package app

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/media"
)

func (a *App) addMedia() error {
	c := a.Config.Tools.Media
	o := media.Options{
		DB: a.db, Log: a.log, Files: a.files(), Redact: a.secrets.Redact, Fetcher: a.fetcher,
		MaxBytes: int64(c.MaxMB) << 20, KeepBytes: int64(c.KeepMB) << 20, KeepFor: time.Duration(c.KeepDays) * 24 * time.Hour,
	}
	if audio := c.Audio; audio.BaseURL != "" {
		o.Transcribe = media.Service{HTTP: a.http, BaseURL: audio.BaseURL, Key: string(audio.APIKey), Model: audio.Model, Language: audio.Language}.Transcribe
	} else if len(audio.Command) > 0 {
		o.Transcribe = media.Command{Args: audio.Command, Env: []string{"PATH=" + a.Config.Vars.Get("PATH"), "HOME=" + a.Config.Vars.Get("HOME")}}.Transcribe
	}
	a.media = media.New(o)
	a.sections, a.clocks = append(a.sections, media.Section), append(a.clocks, a.media.CleanUp)
	return nil
}

func (a *App) fetcher(at chat.Address) (fetcher chat.Fetcher) {
	if account := a.account(at); account != nil {
		fetcher, _ = account.Channel.(chat.Fetcher)
	}
	return fetcher
}
