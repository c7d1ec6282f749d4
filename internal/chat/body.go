package chat

import (
	"fmt"
	"slices"
	"strings"
)

// A Body is all that a message shows. An adapter gathers it part by part, and so every
// service's polls, lists and tables read alike to the model.
type Body struct {
	Text string
	// Embedded and Unread are as in a [Message].
	Embedded    string
	Unread      []string
	Attachments []Attachment
	Position    *Position
}

// Say adds lines to the text.
func (b *Body) Say(lines ...string) { b.Text = Lines(b.Text, Lines(lines...)) }

// Embed adds lines that the sender did not write.
func (b *Body) Embed(lines ...string) { b.Embedded = Lines(b.Embedded, Lines(lines...)) }

// Miss notes a kind of content that cannot be read, by the service's name for it.
func (b *Body) Miss(kind string) {
	if len(b.Unread) < maxUnread && !slices.Contains(b.Unread, kind) {
		b.Unread = append(b.Unread, kind)
	}
}

// maxUnread is how many such kinds are named for one message.
const maxUnread = 5

// Empty reports whether the body has nothing at all, not even something unread.
func (b *Body) Empty() bool { return b.Text+b.Embedded == "" && len(b.Unread)+len(b.Attachments) == 0 }

// Fill makes the body that of a message.
func (b *Body) Fill(m *Message) {
	m.Text, m.Embedded, m.Unread, m.Attachments = b.Text, b.Embedded, b.Unread, b.Attachments
	m.Position = b.Position
}

// FillQuote makes the body that of a quoted message.
func (b *Body) FillQuote(q *Quote) {
	q.Text, q.Attachments = Lines(b.Text, b.Embedded, UnreadNote(b.Unread)), b.Attachments
	q.Embeds = b.Embedded != ""
}

// UnreadNote tells the model of the kinds that a message has and Chela cannot read.
func UnreadNote(kinds []string) string {
	if len(kinds) == 0 {
		return ""
	}
	return fmt.Sprintf("[A part of this message cannot be read: %.200q. Tell the sender.]", strings.Join(kinds, ", "))
}

// Lines joins those of some texts that are not empty, each on a line of its own.
func Lines(texts ...string) string { return Join("\n", texts...) }

// Join joins those of some texts that are not empty.
func Join(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), separator)
}

// Link writes a label with the address that it hides. Either may be empty.
func Link(label, address string) string {
	switch {
	case address == "", address == label:
		return label
	case label == "":
		return address
	}
	return label + " (" + address + ")"
}

// Item writes an entry of a list, whose further lines are indented.
func Item(marker, text string) string {
	return marker + " " + strings.ReplaceAll(text, "\n", "\n  ")
}

// Checkbox is the marker of a task.
func Checkbox(done bool) string {
	if done {
		return "- [x]"
	}
	return "- [ ]"
}

// Row writes a row of a table.
func Row(cells []string) string {
	return "| " + strings.ReplaceAll(strings.Join(cells, " | "), "\n", " ") + " |"
}

// SetOff writes a quotation, so that none of its lines can pass for the text around it.
func SetOff(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }

// CutQuote splits a composed message into what its sender wrote, and the message that it replies
// to with all that follows.
func CutQuote(message string) (own, quoted string) {
	own, _, _ = strings.Cut(message, "\n\n"+QuoteNote)
	return own, message[len(own):]
}

// A Poll is a question with answers to choose from.
type Poll struct {
	Question        string
	Options         []PollOption
	Several, Closed bool
}

// A PollOption is one answer of a [Poll].
type PollOption struct {
	Text    string
	Votes   int
	Correct bool
}

func (p Poll) String() string {
	kind := "a poll"
	if p.Closed {
		kind = "a closed poll"
	}
	if p.Several {
		kind += ", in which several answers may be chosen"
	}
	lines := []string{"[" + kind + "] " + p.Question}
	for _, option := range p.Options {
		if option.Votes > 0 {
			option.Text += fmt.Sprintf(" (votes: %d)", option.Votes)
		}
		if option.Correct {
			option.Text += " (correct)"
		}
		lines = append(lines, Item("-", option.Text))
	}
	return Lines(lines...)
}
