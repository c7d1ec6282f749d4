package config

// Slack configures a Slack app.
type Slack struct {
	Channel
	Several[Slack]
	// Mode is by default "socket" if there is an AppToken, and else "http".
	Mode           string `json:"mode" enum:"socket,http"`
	BotToken       Secret `json:"botToken"`
	AppToken       Secret `json:"appToken"`
	SigningSecret  Secret `json:"signingSecret"`
	APIRoot        string `json:"apiRoot" format:"url"`
	TextChunkLimit int    `json:"textChunkLimit" min:"100" max:"4000"`
	// Channels are those in which the bot answers, by id, or "*" for all others.
	Channels map[string]Room `json:"channels"`
}

// Common returns the shared keys, with the channels among the groups.
func (s *Slack) Common() *Channel {
	common := s.withOwnGroups()
	others := s.Channels["*"].over(Group{RequireMention: true})
	others.Closed = false
	for id, room := range s.Channels {
		common.Groups[id] = room.over(others)
	}
	return common
}

func (s *Slack) defaults() {
	s.Channel.defaults()
	s.APIRoot, s.TextChunkLimit = "https://slack.com/api", 3000
}
