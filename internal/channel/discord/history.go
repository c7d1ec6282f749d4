package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/bwmarrin/discordgo"

	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/chat"
)

const pageSize = 100

func (b *Bot) read(ctx context.Context, path string, result any) error {
	return backlog.Read(ctx, func() error { return b.get(ctx, path, result) })
}

// catchUp takes what was sent while the bot had no session, oldest first.
func (b *Bot) catchUp(ctx context.Context, receive chat.Receiver) error {
	defer clear(b.members)
	since, err := b.marks.Since()
	if err != nil {
		return err
	}
	channels, err := b.activeSince(ctx, since)
	if err != nil {
		return err
	}
	var missed []*message
	for _, channel := range channels {
		for after := since; ; {
			var page []*message
			if err := b.read(ctx, fmt.Sprintf("/channels/%s/messages?limit=%d&after=%d", channel, pageSize, after), &page); err != nil {
				return err
			}
			missed = append(missed, page...)
			if len(page) < pageSize {
				break
			}
			after = slices.MaxFunc(page, byAge).position()
		}
	}
	slices.SortFunc(missed, byAge)
	for _, m := range missed {
		if err := b.take(ctx, m, false, receive); err != nil {
			return err
		}
		// What came later than the session may have older ones behind it, still to come live.
		if err := b.marks.Advance(min(m.position(), b.marks.At(b.session.began))); err != nil {
			return err
		}
	}
	return nil
}

func byAge(a, b *message) int { return cmp.Compare(a.position(), b.position()) }

// activeSince returns the channels that may have messages after a position.
func (b *Bot) activeSince(ctx context.Context, since int64) ([]string, error) {
	ids, err := b.marks.Places()
	if err != nil {
		return nil, err
	}
	var guilds []discordgo.UserGuild
	if err := b.read(ctx, "/users/@me/guilds", &guilds); err != nil {
		return nil, err
	}
	for _, guild := range guilds {
		var channels []place
		var active struct {
			Threads []place `json:"threads"`
		}
		if err := b.read(ctx, "/guilds/"+guild.ID+"/channels", &channels); err != nil {
			return nil, err
		}
		if err := b.read(ctx, "/guilds/"+guild.ID+"/threads/active", &active); err != nil {
			return nil, err
		}
		for _, c := range append(channels, active.Threads...) {
			if last, _ := strconv.ParseInt(c.LastMessage, 10, 64); last > since {
				ids = append(ids, c.ID)
			}
		}
	}
	return ids, nil
}
