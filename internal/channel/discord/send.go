package discord

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/chela-agent/chela/internal/chat"
)

// post is a message on its way out. discordgo's own type has no nonce.
type post struct {
	Content    string                           `json:"content,omitempty"`
	Mentions   discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags      discordgo.MessageFlags           `json:"flags"`
	Components []discordgo.MessageComponent     `json:"components,omitzero"`
	Nonce      string                           `json:"nonce,omitempty"`
	Enforce    bool                             `json:"enforce_nonce,omitempty"`
	Voice      []voice                          `json:"attachments,omitzero"`
	RepliesTo  *discordgo.MessageReference      `json:"message_reference,omitzero"`
}

// voice describes the file of a voice message.
type voice struct {
	ID      int     `json:"id"`
	Name    string  `json:"filename"`
	Seconds float64 `json:"duration_secs"`
	// Waveform is only drawn, but must be there.
	Waveform []byte `json:"waveform"`
}

// newPost pings nobody, and keeps Discord from fetching any address that the model writes.
func newPost(content string) *post {
	return &post{Content: content, Flags: discordgo.MessageFlagsSuppressEmbeds, Mentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}}
}

// Send implements [chat.Channel]. Discord removes a repeat only for a few minutes, so
// one is marked as well.
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return "", err
	}
	p := newPost(chunk.Markup)
	p.Nonce, p.Enforce = chunk.Key, chunk.Key != ""
	if chunk.Repeat {
		p.Content = chat.RepeatNote + p.Content
	}
	for buttons := range slices.Chunk(chunk.Buttons, buttonsInRow) {
		var row discordgo.ActionsRow
		for _, button := range buttons {
			row.Components = append(row.Components, discordgo.Button{Label: button.Label, CustomID: button.Command, Style: discordgo.SecondaryButton})
		}
		p.Components = append(p.Components, row)
	}
	if chunk.ReplyTo != "" {
		p.RepliesTo = &discordgo.MessageReference{MessageID: string(chunk.ReplyTo), FailIfNotExists: new(false)}
	}
	var sent message
	err = b.call(ctx, http.MethodPost, channel+"/messages", p, &sent)
	// A quote takes the permission to read history.
	if _, refused := errors.AsType[*chat.PermanentError](err); refused && p.RepliesTo != nil {
		p.RepliesTo = nil
		err = b.call(ctx, http.MethodPost, channel+"/messages", p, &sent)
	}
	return chat.MessageID(sent.ID), err
}

// buttonsInRow is the most that Discord takes.
const buttonsInRow = 5

// ShowsButtons implements [chat.Keypad].
func (*Bot) ShowsButtons() {}

func (b *Bot) callIn(ctx context.Context, to chat.Address, method, path string, body any) error {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	return b.call(ctx, method, channel+path, body, nil)
}

// Edit implements [chat.Editor].
func (b *Bot) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	p := newPost(chunk.Markup)
	// Discord keeps the buttons of a message unless its edit has an empty list of them.
	p.Components = []discordgo.MessageComponent{}
	return b.callIn(ctx, to, http.MethodPatch, "/messages/"+string(id), p)
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	return b.callIn(ctx, to, http.MethodDelete, "/messages/"+string(id), nil)
}

// React implements [chat.Reactor].
func (b *Bot) React(ctx context.Context, to chat.Address, id chat.MessageID, emoji string, remove bool) error {
	method := http.MethodPut
	if remove {
		method = http.MethodDelete
	}
	return b.callIn(ctx, to, method, "/messages/"+string(id)+"/reactions/"+url.PathEscape(emoji)+"/@me", nil)
}

// EditPause implements [chat.Previewer]. A channel takes about five edits in five seconds.
func (*Bot) EditPause(chat.Address) time.Duration { return 1200 * time.Millisecond }

// Typing implements [chat.Typist].
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	return b.callIn(ctx, to, http.MethodPost, "/typing", nil)
}

// Upload implements [chat.Uploader]. How large a file may be depends on the server.
func (b *Bot) Upload(ctx context.Context, to chat.Address, file chat.File, key string) error {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	p := newPost("")
	p.Nonce, p.Enforce = key, key != ""
	if file.VoiceMs > 0 {
		spoken := *p
		spoken.Flags = discordgo.MessageFlagsIsVoiceMessage
		spoken.Voice = []voice{{Name: file.Name, Seconds: float64(file.VoiceMs) / 1000, Waveform: bytes.Repeat([]byte{128}, 64)}}
		err := b.upload(ctx, channel, &spoken, file)
		// Voice messages take a permission of their own, and without it the file may still go.
		if _, refused := errors.AsType[*chat.PermanentError](err); !refused {
			return err
		}
	}
	return b.upload(ctx, channel, p, file)
}

func (b *Bot) upload(ctx context.Context, channel string, p *post, file chat.File) error {
	contentType, body, err := discordgo.MultipartBodyWithJSON(p, []*discordgo.File{{Name: file.Name, ContentType: file.MIME, Reader: bytes.NewReader(file.Data)}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	return b.request(ctx, http.MethodPost, channel+"/messages", contentType, body, nil)
}

// Fetch implements [chat.Fetcher]. The address is signed by Discord and needs no token.
func (b *Bot) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, file.Ref, nil)
	if err != nil {
		return nil, err
	}
	answer, err := b.api.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		_ = answer.Body.Close()
		return nil, fmt.Errorf("the file is deleted or its link has expired (%s); send it again", answer.Status)
	}
	return answer.Body, nil
}
