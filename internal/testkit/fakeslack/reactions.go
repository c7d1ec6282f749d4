package fakeslack

import "slices"

// react knows one emoji, and that by its second name, so that a client must go on after the first.
func (s *Server) react(add bool, arg func(string) string) string {
	i := slices.IndexFunc(s.messages, func(m *message) bool { return m.TS == arg("timestamp") && m.Channel == arg("channel") })
	switch {
	case i < 0:
		return refuse("message_not_found")
	case arg("name") != "thumbsup":
		return refuse("invalid_name")
	case add && s.messages[i].thumbsUp:
		return refuse("already_reacted")
	case !add && !s.messages[i].thumbsUp:
		return refuse("no_reaction")
	}
	s.messages[i].thumbsUp = add
	return `"ok":true`
}

// Reactions returns the bot's emojis on the message with a text.
func (s *Server) Reactions(text string) []string {
	defer s.lock()()
	if slices.ContainsFunc(s.messages, func(m *message) bool { return m.Text == text && m.thumbsUp }) {
		return []string{"👍"}
	}
	return nil
}
