package slack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/emoji"
)

// locate returns the channel that an address means, which for a person is their direct one.
func (b *Bot) locate(ctx context.Context, to chat.Address) (string, error) {
	if !strings.HasPrefix(to.Chat, "U") && !strings.HasPrefix(to.Chat, "W") {
		return b.options.Moves.Latest(to.Chat)
	}
	if known, ok := b.directs.Load(to.Chat); ok {
		return fmt.Sprint(known), nil
	}
	channel, _, _, err := b.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{to.Chat}})
	if err != nil {
		return "", classify(err, botTokenFix)
	}
	b.directs.Store(to.Chat, channel.ID)
	return channel.ID, nil
}

// write posts a chunk as mrkdwn, and as plain text without buttons if Slack refuses that.
// Slack is kept from finding mentions in it, and from fetching its addresses.
func write(chunk chat.Chunk, post func(...slack.MsgOption) error) error {
	inert := slack.MsgOptionCompose(slack.MsgOptionParse(false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	options := []slack.MsgOption{inert, slack.MsgOptionText(chunk.Markup, false)}
	var buttons []slack.BlockElement
	for i, button := range chunk.Buttons {
		buttons = append(buttons, slack.NewButtonBlockElement(strconv.Itoa(i), button.Command, slack.NewTextBlockObject(slack.PlainTextType, button.Label, false, false)))
	}
	if len(buttons) > 0 {
		const verbatim = true
		text := slack.NewTextBlockObject(slack.MarkdownType, chunk.Markup, false, verbatim)
		options = append(options, slack.MsgOptionBlocks(slack.NewSectionBlock(text, nil, nil), slack.NewActionBlock("", buttons...)))
	}
	err := post(options...)
	if strings.HasPrefix(codeOf(err), "invalid_blocks") {
		err = post(inert, slack.MsgOptionText(entities.Replace(chunk.Plain), false), slack.MsgOptionDisableMarkdown())
	}
	return classify(err, botTokenFix)
}

// ShowsButtons implements [chat.Keypad].
func (*Bot) ShowsButtons() {}

// Send implements [chat.Channel].
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return "", err
	}
	if chunk.Repeat {
		chunk.Markup, chunk.Plain = chat.RepeatNote+chunk.Markup, chat.RepeatNote+chunk.Plain
	}
	var ts string
	err = write(chunk, func(options ...slack.MsgOption) (err error) {
		if to.Thread != "" {
			options = append(options, slack.MsgOptionTS(to.Thread))
		}
		_, ts, err = b.api.PostMessageContext(ctx, channel, options...)
		return err
	})
	return chat.MessageID(ts), err
}

// Edit implements [chat.Editor].
func (b *Bot) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	return write(chunk, func(options ...slack.MsgOption) error {
		// An empty list of blocks takes away those that the message had, and so its buttons.
		options = append([]slack.MsgOption{slack.MsgOptionBlocks()}, options...)
		_, _, _, err := b.api.UpdateMessageContext(ctx, channel, string(id), options...)
		return err
	})
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	_, _, err = b.api.DeleteMessageContext(ctx, channel, string(id))
	return classify(err, botTokenFix)
}

// React implements [chat.Reactor]. Slack knows an emoji by one of its names.
func (b *Bot) React(ctx context.Context, to chat.Address, id chat.MessageID, symbol string, remove bool) error {
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	change := b.api.AddReactionContext
	if remove {
		change = b.api.RemoveReactionContext
	}
	for _, name := range emoji.Names(symbol) {
		switch err := change(ctx, name, slack.NewRefToMessage(channel, string(id))); codeOf(err) {
		case "invalid_name":
		case "already_reacted", "no_reaction":
			return nil
		default:
			return classify(err, botTokenFix)
		}
	}
	return &chat.PermanentError{Err: errors.New("that emoji is unknown to Slack")}
}

// EditPause implements [chat.Previewer]. Slack takes about 50 edits a minute in a workspace.
func (*Bot) EditPause(chat.Address) time.Duration { return 2 * time.Second }

// Upload implements [chat.Uploader].
func (b *Bot) Upload(ctx context.Context, to chat.Address, file chat.File, _ string) error {
	if len(file.Data) == 0 {
		return &chat.PermanentError{Err: errors.New("an empty file cannot be sent to Slack")}
	}
	channel, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	_, err = b.files.UploadFileContext(ctx, slack.UploadFileParameters{
		Reader: bytes.NewReader(file.Data), FileSize: len(file.Data), Filename: file.Name, Title: file.Name, Channel: channel, ThreadTimestamp: to.Thread,
	})
	return classify(err, botTokenFix)
}

// Fetch implements [chat.Fetcher].
func (b *Bot) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	info, _, _, err := b.api.GetFileInfoContext(ctx, file.Ref, 0, 0)
	if err != nil {
		return nil, classify(err, botTokenFix)
	}
	if info.IsExternal {
		// An external file's host must not be sent the token.
		return nil, errors.New("the file is kept outside Slack; upload it instead")
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(b.files.GetFileContext(ctx, info.URLPrivateDownload, writer)) }()
	return reader, nil
}
