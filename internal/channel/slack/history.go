package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/chat"
)

const pageSize = 200

// catchUp takes what was sent while the bot was away, oldest first. Slack itself repeats
// an event for only a few minutes.
func (b *Bot) catchUp(ctx context.Context, receive chat.Receiver) error {
	began := time.Now().UnixMicro()
	missed, err := b.missed(ctx)
	if err != nil {
		return fmt.Errorf("read what was missed: %w", err)
	}
	slices.SortFunc(missed, func(a, b slack.Message) int { return cmp.Compare(position(a.Timestamp), position(b.Timestamp)) })
	for _, m := range missed {
		if err := b.take(ctx, &m.Msg, false, receive); err != nil {
			return err
		}
		// What came after the start may have older ones behind it, still to come live.
		if err := b.marks.Advance(min(position(m.Timestamp), began)); err != nil {
			return err
		}
	}
	b.caughtUp.Store(true)
	return nil
}

func (b *Bot) missed(ctx context.Context) (missed []slack.Message, err error) {
	since, err := b.marks.Since()
	if err != nil {
		return nil, err
	}
	threads, err := b.marks.Places()
	if err != nil {
		return nil, err
	}
	channels, err := pages(ctx, func(cursor string) ([]slack.Channel, string, error) {
		return b.api.GetConversationsForUserContext(ctx, &slack.GetConversationsForUserParameters{
			Cursor: cursor, Limit: pageSize, ExcludeArchived: true, Types: []string{"public_channel", "private_channel", "mpim", "im"},
		})
	})
	if err != nil {
		return nil, err
	}
	oldest := fmt.Sprintf("%d.%06d", since/1e6, since%1e6)
	keep := func(channel string, messages []slack.Message) {
		for _, m := range messages {
			m.Channel = channel
			// Slack always includes a thread's first message, however old it is.
			if position(m.Timestamp) > since {
				missed = append(missed, m)
			}
			if thread := channel + "/" + m.Timestamp; m.ReplyCount > 0 && !slices.Contains(threads, thread) {
				threads = append(threads, thread)
			}
		}
	}
	for _, channel := range channels {
		messages, err := pages(ctx, func(cursor string) ([]slack.Message, string, error) {
			page, err := b.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{ChannelID: channel.ID, Cursor: cursor, Oldest: oldest, Limit: pageSize})
			if err != nil {
				return nil, "", err
			}
			return page.Messages, page.ResponseMetaData.NextCursor, nil
		})
		keep(channel.ID, messages)
		if err != nil {
			return nil, err
		}
	}
	for _, thread := range threads {
		channel, first, _ := strings.Cut(thread, "/")
		messages, err := pages(ctx, func(cursor string) ([]slack.Message, string, error) {
			page, _, next, err := b.api.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{ChannelID: channel, Timestamp: first, Cursor: cursor, Oldest: oldest, Limit: pageSize})
			return page, next, err
		})
		keep(channel, messages)
		if err != nil {
			return nil, err
		}
	}
	return missed, nil
}

func pages[T any](ctx context.Context, get func(cursor string) ([]T, string, error)) (all []T, err error) {
	for cursor := ""; ; {
		var page []T
		var next string
		err := backlog.Read(ctx, func() (err error) {
			page, next, err = get(cursor)
			return classify(err, botTokenFix)
		})
		all, cursor = append(all, page...), next
		if err != nil || next == "" {
			return all, err
		}
	}
}
