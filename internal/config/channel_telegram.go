package config

import "errors"

// Telegram configures a Telegram bot.
type Telegram struct {
	Channel
	Several[Telegram]
	BotToken       Secret `json:"botToken"`
	APIRoot        string `json:"apiRoot" format:"url"`
	TextChunkLimit int    `json:"textChunkLimit" min:"100" max:"4096"`
	// WebhookURL is where Telegram reaches the gateway. Without it, the bot polls.
	WebhookURL    string `json:"webhookUrl" format:"url"`
	WebhookSecret Secret `json:"webhookSecret"`
}

func (t *Telegram) defaults() {
	t.Channel.defaults()
	t.APIRoot, t.TextChunkLimit = "https://api.telegram.org", 4000
}

func (t *Telegram) check() error {
	if t.WebhookSecret != "" && t.WebhookURL == "" {
		return errors.New("webhookSecret needs webhookUrl; set that, or remove the secret to poll")
	}
	return t.Channel.check()
}

// NewTelegram returns the settings of a bot that is about to be added.
func NewTelegram() *Telegram {
	t := &Telegram{}
	t.defaults()
	return t
}
