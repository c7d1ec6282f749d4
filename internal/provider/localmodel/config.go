package localmodel

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures the Ollama that Chela runs as its child, for models named
// "local/NAME".
type Config struct {
	// Model is what set-up offers to download: a name in Ollama's library, or a
	// Hugging Face repository of safetensors as "owner/name".
	Model string `json:"model"`
	// Command is Ollama's path. Empty means that Chela looks for it.
	Command string `json:"command"`
	// Mirror is an address to download Ollama from, with the layout of its releases.
	Mirror string `json:"mirror"`
	// SHA256 is the sum of the mirror's archive, if that is not the makers' own.
	SHA256        string `json:"sha256"`
	ContextWindow int    `json:"contextWindow" min:"2048"`
	// KeepAliveMinutes is how long a model stays in memory after its last request.
	KeepAliveMinutes int `json:"keepAliveMinutes" min:"1" max:"525600"`
}

// SetDefaults implements [setting.Defaulter].
func (l *Config) SetDefaults() {
	l.Model, l.ContextWindow, l.KeepAliveMinutes = DefaultModel, 16384, 60
}

// Validate implements [setting.Validator].
func (l *Config) Validate() error {
	if u, err := url.Parse(l.Mirror); l.Mirror != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("mirror must be an address that starts with https:// or http://")
	}
	if sum, err := hex.DecodeString(l.SHA256); l.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
		return errors.New("sha256 must be the 64 hexadecimal digits that sha256sum prints, with no file name")
	}
	return nil
}

// DefaultModel calls tools well for its size, runs in 8 GB of memory without a
// graphics card, does not think aloud first, and is under the Apache licence.
const DefaultModel = "qwen3:4b-instruct"

// Server returns the child that the config describes, not yet started.
func (l Config) Server(host setting.Host) *Server {
	return &Server{
		Dir: filepath.Join(host.Home, "local"), Command: host.Program(l.Command), Mirror: l.Mirror, SHA256: l.SHA256,
		Window: l.ContextWindow, KeepAlive: time.Duration(l.KeepAliveMinutes) * time.Minute, Getenv: host.Vars.Get,
	}
}
