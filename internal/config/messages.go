package config

import (
	"github.com/chela-agent/chela/internal/automation/quiet"
	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/speech"
)

// Messages says how messages wait, when replies are spoken, and when notices wait.
type Messages struct {
	inbox.Config
	TTS        speech.TTS   `json:"tts"`
	QuietHours quiet.Config `json:"quietHours"`
}
