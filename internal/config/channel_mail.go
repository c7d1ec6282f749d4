package config

// Mail configures a mailbox.
type Mail struct {
	Channel
	Several[Mail]
	Address  string `json:"address"`
	Username string `json:"username"`
	Password Secret `json:"password"`
	IMAP     string `json:"imap"`
	SMTP     string `json:"smtp"`
	// AuthServer is how the mailbox's own server names itself in Authentication-Results.
	AuthServer string `json:"authServer"`
}

func (m *Mail) defaults() { m.Channel.defaults() }
