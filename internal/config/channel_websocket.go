package config

// WebSocket configures the chat channel for people's own front ends.
type WebSocket struct {
	Channel
	Several[WebSocket]
	// Token stands for User, and Tokens for further users, by id.
	Token        Secret            `json:"token"`
	User         string            `json:"user"`
	Tokens       map[string]Secret `json:"tokens"`
	AllowOrigins []string          `json:"allowOrigins"`
}

func (w *WebSocket) defaults() {
	w.Channel.defaults()
	w.User = "me"
}
