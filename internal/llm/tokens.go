package llm

const (
	// messageTokens is what a message's framing takes.
	messageTokens = 4
	// imageTokens is about what the large services charge for a photo.
	imageTokens = 1600
)

// EstimateTokens guesses the size of text: four ASCII characters to a token, and
// one token for each other character. Reported usage is the truth.
func EstimateTokens(text string) int {
	quarters := 0
	for _, r := range text {
		quarters++
		if r > 0x7f {
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}

// Tokens estimates the size of a message in a request.
func (m *Message) Tokens() int {
	n := messageTokens + EstimateTokens(m.Text) + EstimateTokens(m.Commentary) + imageTokens*len(m.Images)
	for _, call := range m.Calls {
		n += messageTokens + EstimateTokens(call.Name) + EstimateTokens(call.Args)
	}
	for _, thought := range m.Thoughts {
		n += EstimateTokens(thought.Text)
	}
	return n
}

// Tokens estimates the size of a tool's description in a request.
func (s *ToolSpec) Tokens() int {
	return 3*messageTokens + EstimateTokens(s.Name) + EstimateTokens(s.Description) + len(s.Schema)/4
}

// Tokens estimates the size of a request.
func (r *Request) Tokens() int {
	n := EstimateTokens(r.System)
	for i := range r.Tools {
		n += r.Tools[i].Tokens()
	}
	for i := range r.Messages {
		n += r.Messages[i].Tokens()
	}
	return n
}
