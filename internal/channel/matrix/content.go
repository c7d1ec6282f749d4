package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"maunium.net/go/mautrix/event"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

// automated marks a program's message that, unlike a notice, notifies (MSC3955).
const automated = "org.matrix.msc1767.automated"

// A message is any event that someone has posted for others to read, in the form of an
// m.room.message. One of a type that is not known has that type as its MsgType.
type message struct {
	*event.MessageEventContent
	byProgram, forwarded bool
	// author is who wrote a forwarded message.
	author string
}

// extensible is the content of an event other than an m.room.message or a sticker.
type extensible struct {
	text
	Body       string           `json:"body"`
	Poll       *poll            `json:"m.poll"`
	OlderPoll  *poll            `json:"org.matrix.msc3381.poll.start"`
	RelatesTo  *event.RelatesTo `json:"m.relates_to"`
	Mentions   *event.Mentions  `json:"m.mentions"`
	NewContent *extensible      `json:"m.new_content"`
}

// text is in either form of MSC1767.
type text struct {
	Older string `json:"org.matrix.msc1767.text"`
	Forms []struct {
		MIME string `json:"mimetype"`
		Body string `json:"body"`
	} `json:"m.text"`
}

func (t text) plain() string {
	for _, form := range t.Forms {
		if form.MIME == "" || form.MIME == "text/plain" {
			return form.Body
		}
	}
	return t.Older
}

type poll struct {
	Question      text   `json:"question"`
	Answers       []text `json:"answers"`
	MaxSelections int    `json:"max_selections"`
}

// signals are parts of the types of events that clients act on, and do not show as messages.
var signals = []string{"m.reaction", "m.room.redaction", "m.key.verification.", ".call.", ".rtc.", ".poll.response", ".poll.end", "m.room.encrypted"}

// messageIn returns the message of an event that is not encrypted, or nil if it holds none.
func messageIn(e *event.Event) *message {
	content, _ := e.Content.Parsed.(*event.MessageEventContent)
	switch {
	case len(e.Content.Raw) == 0:
		return nil
	case content != nil && e.Type.Type == event.EventSticker.Type:
		content.MsgType = event.CapMsgSticker
	case content == nil || content.MsgType == "":
		content = otherContent(e)
	}
	if content == nil || content.MsgType == event.MsgVerificationRequest {
		return nil
	}
	content.RemoveReplyFallback()
	m := &message{MessageEventContent: content, byProgram: content.MsgType == event.MsgNotice || e.Content.Raw[automated] == true}
	// Some clients say what they forward (MSC2723).
	var marks struct {
		Stable *forward `json:"m.forwarded"`
		Older  *forward `json:"com.famedly.app.forwarded"`
	}
	_ = codec.Unmarshal(e.Content.VeryRaw, &marks) // A mark in another form still counts.
	if mark := cmp.Or(marks.Stable, marks.Older); mark != nil {
		m.forwarded, m.author = true, mark.Sender
	}
	return m
}

// liveLocation returns the start of one, which alone of a room's state shows as a message, or else nil.
func liveLocation(e *event.Event) *message {
	if !strings.HasSuffix(e.Type.Type, ".beacon_info") || e.Content.Raw["live"] != true {
		return nil
	}
	return &message{MessageEventContent: &event.MessageEventContent{MsgType: event.MessageType(e.Type.Type)}}
}

type forward struct {
	Sender string `json:"sender"`
}

func otherContent(e *event.Event) *event.MessageEventContent {
	var c extensible
	_ = codec.Unmarshal(e.Content.VeryRaw, &c) // What is malformed is reported as unread.
	isSignal := slices.ContainsFunc(signals, func(part string) bool { return strings.Contains(e.Type.Type, part) })
	if isSignal || c.RelatesTo.GetReferenceID() != "" || c.RelatesTo.GetAnnotationID() != "" {
		return nil
	}
	return c.asMessage(e.Type.Type)
}

func (c *extensible) asMessage(kind string) *event.MessageEventContent {
	content := &event.MessageEventContent{MsgType: event.MessageType(kind), Body: cmp.Or(c.plain(), c.Body), RelatesTo: c.RelatesTo, Mentions: c.Mentions}
	if p := cmp.Or(c.Poll, c.OlderPoll); p != nil && len(p.Answers) > 0 {
		shown := chat.Poll{Question: p.Question.plain(), Several: p.MaxSelections > 1}
		for _, answer := range p.Answers {
			shown.Options = append(shown.Options, chat.PollOption{Text: answer.plain()})
		}
		content.MsgType, content.Body = event.MsgText, shown.String()
	}
	if c.NewContent != nil {
		content.NewContent = c.NewContent.asMessage(kind)
	}
	return content
}

// bodyOf returns all that a message shows.
func bodyOf(c *event.MessageEventContent) (b chat.Body) {
	switch c.MsgType {
	case event.MsgText, event.MsgNotice:
		b.Say(c.Body)
	case event.MsgEmote:
		b.Say("[an action] " + c.Body)
	case event.MsgLocation:
		b.Say(chat.Join(" ", "[a location: "+c.GeoURI+"]", c.Body))
		var at chat.Position
		if _, err := fmt.Sscanf(c.GeoURI, "geo:%f,%f", &at.Latitude, &at.Longitude); err == nil {
			b.Position = &at
		}
	case event.CapMsgSticker:
		b.Say("[a sticker]")
		b.Embed(c.Body)
		b.Attachments = append(b.Attachments, fileOf(c))
	case event.MsgImage, event.MsgVideo, event.MsgAudio, event.MsgFile:
		b.Say(c.GetCaption())
		b.Attachments = append(b.Attachments, fileOf(c))
	case event.MsgUnstableGallery, "m.gallery":
		b.Say(c.Body)
		for _, item := range slices.Concat(c.UnstableGalleryItems, c.GalleryItems) {
			if item != nil {
				b.Attachments = append(b.Attachments, fileOf(item))
			}
		}
	default:
		// The body is what a client shows in place of a type that it does not know.
		b.Say(c.Body)
		b.Miss(string(c.MsgType))
	}
	b.Say(hiddenLinks(c)...)
	return b
}

// hiddenLinks returns the links that only a message's HTML has, other than mentions of people.
func hiddenLinks(c *event.MessageEventContent) (links []string) {
	var address string
	var label strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(c.FormattedBody)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			label.WriteString(token.Data)
		case token.Type == html.StartTagToken && token.Data == "a":
			address = ""
			label.Reset()
			if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); i >= 0 {
				address = token.Attr[i].Val
			}
		case token.Type == html.EndTagToken && token.Data == "a":
			mention := strings.HasPrefix(address, "https://matrix.to/#/@") || strings.HasPrefix(address, "https://matrix.to/#/%40") || strings.HasPrefix(address, "matrix:u/")
			if !mention && !strings.Contains(c.Body, address) {
				links = append(links, "[a link in the text: "+chat.Link(label.String(), address)+"]")
			}
			address = ""
		}
	}
	return links
}
