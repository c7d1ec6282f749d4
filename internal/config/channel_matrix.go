package config

// Matrix configures an account on a Matrix homeserver.
type Matrix struct {
	Channel
	Several[Matrix]
	Homeserver  string `json:"homeserver" format:"url"`
	AccessToken Secret `json:"accessToken"`
}

func (m *Matrix) defaults() { m.Channel.defaults() }
