package signal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

// An event is something that signal-cli has received.
type event struct {
	Account   string   `json:"account"`
	Envelope  envelope `json:"envelope"`
	Exception *struct {
		Message string `json:"message"`
		Type    string `json:"type"`
	} `json:"exception"`
}

type envelope struct {
	Number string   `json:"sourceNumber"`
	UUID   string   `json:"sourceUuid"`
	Name   string   `json:"sourceName"`
	Data   *content `json:"dataMessage"`
	Edit   *edit    `json:"editMessage"`
	Sync   struct {
		// Sent is what the number's phone has sent.
		Sent *struct {
			Number  string `json:"destinationNumber"`
			UUID    string `json:"destinationUuid"`
			Edit    *edit  `json:"editMessage"`
			content `json:",inline"`
		} `json:"sentMessage"`
	} `json:"syncMessage"`
}

type edit struct {
	Target int64   `json:"targetSentTimestamp"`
	Data   content `json:"dataMessage"`
}

type mention struct {
	Number string `json:"number"`
	UUID   string `json:"uuid"`
	Start  int    `json:"start"`
	Length int    `json:"length"`
}

type attachment struct {
	ID      string `json:"id"`
	MIME    string `json:"contentType"`
	Name    string `json:"filename"`
	Size    int64  `json:"size"`
	Caption string `json:"caption"`
	// Thumbnail is all that a quote has of a picture.
	Thumbnail *attachment `json:"thumbnail"`
}

type quote struct {
	Timestamp   int64        `json:"id"`
	Number      string       `json:"authorNumber"`
	UUID        string       `json:"authorUuid"`
	Text        string       `json:"text"`
	Mentions    []mention    `json:"mentions"`
	Attachments []attachment `json:"attachments"`
}

type value struct {
	Value string `json:"value"`
}

// content is what signal-cli calls a data message. One with none of these parts is a notice, such as a reaction.
type content struct {
	Timestamp   int64        `json:"timestamp"`
	Text        string       `json:"message"`
	Mentions    []mention    `json:"mentions"`
	Attachments []attachment `json:"attachments"`
	Quote       *quote       `json:"quote"`
	Group       struct {
		ID   string `json:"groupId"`
		Name string `json:"groupName"`
	} `json:"groupInfo"`
	Previews []struct {
		Title       string `json:"title"`
		Description string `json:"description"`
	} `json:"previews"`
	Contacts []struct {
		Name struct {
			Given    string `json:"given"`
			Family   string `json:"family"`
			Nickname string `json:"nickname"`
		} `json:"name"`
		Organization string  `json:"organization"`
		Phones       []value `json:"phone"`
		Emails       []value `json:"email"`
	} `json:"contacts"`
	Poll *struct {
		Question string   `json:"question"`
		Several  bool     `json:"allowMultiple"`
		Options  []string `json:"options"`
	} `json:"pollCreate"`
	Sticker codec.Raw `json:"sticker"`
	Payment codec.Raw `json:"payment"`
}

// longText is the type of the attachment that holds a long message, which signal-cli has put in its text.
const longText = "text/x-signal-plain"

// written returns what an envelope has for the bot, or nil.
func (b *Bot) written(e *envelope, sender string) (*content, *edit) {
	data, edited, own := e.Data, e.Edit, sender == b.SenderID(b.options.Number)
	if own != b.options.SelfChat {
		return nil, nil
	}
	if sent := e.Sync.Sent; own && sent != nil {
		if sent.Number != b.options.Number && (sent.UUID == "" || sent.UUID != e.UUID) {
			return nil, nil
		}
		data, edited = &sent.content, sent.Edit
	}
	if edited != nil {
		data = &edited.Data
	}
	if own && data != nil && data.Group.ID != "" {
		return nil, nil
	}
	return data, edited
}

func (b *Bot) take(ctx context.Context, e *event, receive chat.Receiver) error {
	from := &e.Envelope
	if e.Exception != nil {
		b.options.Log.Warn("signal-cli cannot read a message", "sender", cmp.Or(from.Number, from.UUID), "kind", e.Exception.Type, "error", e.Exception.Message)
	}
	if e.Account != "" && e.Account != b.options.Number {
		b.options.Log.Error("passed over a Signal message for another number; correct channels.signal.account", "number", e.Account)
		return nil
	}
	// Of the owner's own chats, not even who wrote is kept.
	if b.options.SelfChat && from.Number != b.options.Number || from.Number+from.UUID == "" {
		return nil
	}
	sender, err := b.people.identify(from.Number, from.UUID)
	if err != nil {
		return err
	}
	data, edited := b.written(from, sender)
	if data == nil {
		return nil
	}
	m := chat.Message{
		ID: fmt.Sprint(sender, ":", data.Timestamp), Handle: handle(data.Timestamp, sender), Time: time.UnixMilli(data.Timestamp),
		Address: chat.Address{Chat: cmp.Or(data.Group.ID, sender)}, Group: data.Group.ID != "", Title: data.Group.Name,
		Sender: chat.Sender{ID: sender, Name: cmp.Or(from.Name, sender)},
	}
	var body chat.Body
	body.Text, m.Mentioned = b.spell(data.Text, data.Mentions)
	data.addParts(&body)
	if body.Empty() && !m.Mentioned {
		return nil
	}
	body.Fill(&m)
	if edited != nil {
		m.Edited, m.Handle, m.Attachments = true, handle(edited.Target, sender), nil
	}
	if data.Quote != nil {
		m.Quote = b.quoted(data.Quote)
		m.Mentioned = m.Mentioned || m.Quote.Own
	}
	m.Mentioned = m.Mentioned && m.Group
	return receive(ctx, m)
}

// named returns the id of someone whom a message names. Unlike its sender, they are not remembered.
func (b *Bot) named(number, uuid string) string {
	if number == b.options.Number {
		return b.SenderID(number)
	}
	return b.SenderID(cmp.Or(uuid, number))
}

// quoted describes a quote. The sender's app has written all of it, its author too.
func (b *Bot) quoted(q *quote) *chat.Quote {
	author := b.named(q.Number, q.UUID)
	out := &chat.Quote{Sender: chat.Sender{ID: author, Name: cmp.Or(q.Number, author)}, Handle: handle(q.Timestamp, author)}
	out.Own = author == b.SenderID(b.options.Number)
	var body chat.Body
	body.Text, _ = b.spell(q.Text, q.Mentions)
	for _, file := range q.Attachments {
		if small := file.Thumbnail; small != nil && small.ID != "" {
			body.Attachments = append(body.Attachments, chat.Attachment{Name: file.Name, MIME: small.MIME, Size: small.Size, Ref: small.ID})
		} else {
			body.Miss("a quoted file: " + cmp.Or(file.Name, file.MIME))
		}
	}
	body.FillQuote(out)
	return out
}

// spell puts names in place of the characters that stand for mentions, and drops the bot's from the start.
func (b *Bot) spell(text string, mentions []mention) (_ string, mentioned bool) {
	units, self := utf16.Encode([]rune(text)), b.SenderID(b.options.Number)
	slices.SortFunc(mentions, func(a, b mention) int { return a.Start - b.Start })
	var out strings.Builder
	at, leads := 0, false
	for _, m := range mentions {
		if m.Start < at || m.Length < 0 || m.Length > len(units)-m.Start {
			continue
		}
		who := b.named(m.Number, m.UUID)
		mentioned = mentioned || who == self
		out.WriteString(string(utf16.Decode(units[at:m.Start])))
		if who == self && m.Start == 0 {
			leads = true
		} else {
			out.WriteString("@" + cmp.Or(m.Number, who))
		}
		at = m.Start + m.Length
	}
	out.WriteString(string(utf16.Decode(units[at:])))
	if leads {
		return strings.TrimLeft(out.String(), ",: \u00a0\n"), true
	}
	return out.String(), mentioned
}

// addParts adds all that a message has beside its text.
func (c *content) addParts(body *chat.Body) {
	for _, file := range c.Attachments {
		if file.MIME == longText && len(c.Text) >= int(file.Size) {
			continue
		}
		if file.ID == "" {
			body.Miss("a file that was not downloaded")
			continue
		}
		body.Say(file.Caption)
		// signal-cli does not pass on the mark of a voice note. A recording has no name, as a file of music has.
		voice := strings.HasPrefix(file.MIME, "audio/") && file.Name == ""
		body.Attachments = append(body.Attachments, chat.Attachment{Name: file.Name, MIME: file.MIME, Size: file.Size, Ref: file.ID, Voice: voice})
	}
	for _, preview := range c.Previews {
		body.Embed(preview.Title, preview.Description)
	}
	for _, contact := range c.Contacts {
		parts := []string{chat.Join(" ", "[a contact]", contact.Name.Given, contact.Name.Family, contact.Name.Nickname), contact.Organization}
		for _, way := range slices.Concat(contact.Phones, contact.Emails) {
			parts = append(parts, way.Value)
		}
		body.Embed(chat.Join(", ", parts...))
	}
	if c.Poll != nil {
		poll := chat.Poll{Question: c.Poll.Question, Several: c.Poll.Several}
		for _, option := range c.Poll.Options {
			poll.Options = append(poll.Options, chat.PollOption{Text: option})
		}
		body.Say(poll.String())
	}
	if c.Sticker.Kind() == '{' {
		body.Miss("sticker")
	}
	if c.Payment.Kind() == '{' {
		body.Miss("payment")
	}
}
