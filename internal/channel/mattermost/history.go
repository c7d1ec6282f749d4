package mattermost

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/chat"
)

const pageSize = 200

// catchUp takes what was posted while the bot was away, oldest first, and returns the time of the last.
func (b *Bot) catchUp(ctx context.Context, since int64, receive chat.Receiver) (latest int64, err error) {
	var rooms []room
	if err := b.readHistory(ctx, "/users/me/channels", &rooms); err != nil {
		return 0, err
	}
	var missed []*post
	for _, r := range rooms {
		if r.LastPost > since {
			posts, err := b.postsSince(ctx, r.ID, since)
			if err != nil {
				return 0, err
			}
			missed = append(missed, posts...)
		}
	}
	slices.SortFunc(missed, func(a, b *post) int { return cmp.Compare(a.Created, b.Created) })
	for _, p := range missed {
		if err := b.take(ctx, p, false, receive); err != nil {
			return 0, err
		}
		latest = p.Created
	}
	return latest, nil
}

// postsSince pages back through a channel with its threads. The server's own parameter `since`
// would give any thousand of the posts, and leave out the rest.
func (b *Bot) postsSince(ctx context.Context, id string, since int64) (posts []*post, err error) {
	for before := ""; ; {
		var page struct {
			// Order is newest first. Posts also has the rest of their threads.
			Order []string         `json:"order"`
			Posts map[string]*post `json:"posts"`
		}
		if err := b.readHistory(ctx, fmt.Sprintf("/channels/%s/posts?per_page=%d&before=%s", id, pageSize, before), &page); err != nil {
			return nil, err
		}
		for _, id := range page.Order {
			if p := page.Posts[id]; p != nil && p.Created <= since {
				return posts, nil
			} else if p != nil {
				posts = append(posts, p)
			}
		}
		if len(page.Order) == 0 || page.Order[len(page.Order)-1] == before {
			return posts, nil
		}
		before = page.Order[len(page.Order)-1]
	}
}

func (b *Bot) readHistory(ctx context.Context, path string, result any) error {
	err := backlog.Read(ctx, func() error {
		err := b.api.get(ctx, path, result)
		if isPermanent(err) {
			b.log.Warn("cannot read what was missed on Mattermost", "path", path, "error", err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("read what was missed: %w", err)
	}
	return nil
}
