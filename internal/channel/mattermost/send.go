package mattermost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/emoji"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// A draft is a post that the bot makes or replaces.
type draft struct {
	ID      string   `json:"id,omitzero"`
	Room    string   `json:"channel_id"`
	Root    string   `json:"root_id,omitzero"`
	Text    string   `json:"message"`
	FileIDs []string `json:"file_ids,omitzero"`
	// Key has the server drop a repeat, although only for half a minute.
	Key   string `json:"pending_post_id,omitzero"`
	Props struct {
		// UnsafeLinks keeps the server from fetching the post's addresses for previews.
		UnsafeLinks string   `json:"unsafe_links"`
		Keypads     []keypad `json:"attachments,omitzero"`
	} `json:"props"`
}

func (b *Bot) compose(ctx context.Context, to chat.Address, chunk chat.Chunk) (d draft, err error) {
	if d.Room, err = b.locate(ctx, to); err != nil {
		return d, err
	}
	d.Root, d.Text, d.Key, d.Props.UnsafeLinks = to.Thread, chunk.Markup, chunk.Key, "true"
	if chunk.Repeat {
		d.Text = chat.RepeatNote + d.Text
	}
	switch {
	case len(chunk.Buttons) == 0:
	case b.callback != "":
		d.Props.Keypads = []keypad{b.keypad(d.Room, to.Thread, chunk.Buttons)}
	case strings.Contains(chunk.Plain, chunk.Buttons[0].Command):
		self, err := b.self(ctx)
		if err != nil {
			return d, untried(err)
		}
		d.Text += fmt.Sprintf("\n\nBegin with %s, or Mattermost keeps the command to itself.", markdown.Literal("@"+self.Username))
	}
	return d, nil
}

// create posts a draft, in the channel itself if its thread has been deleted.
func (b *Bot) create(ctx context.Context, d draft) (chat.MessageID, error) {
	var made post
	err := b.api.call(ctx, http.MethodPost, "/posts", d, &made)
	if status := statusOf(err); d.Root != "" && isPermanent(err) && (status == http.StatusBadRequest || status == http.StatusNotFound) {
		d.Root = ""
		return b.create(ctx, d)
	}
	return handle(&made), err
}

// Send implements [chat.Channel]. Mattermost has no quotes, so a reply to a post joins its thread.
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	d, err := b.compose(ctx, to, chunk)
	if err != nil {
		return "", err
	}
	quoted, thread, _ := strings.Cut(string(chunk.ReplyTo), "/")
	d.Root = cmp.Or(d.Root, thread, quoted)
	return b.create(ctx, d)
}

// postID returns the id in a handle. It goes into a path, and may come from a model.
func postID(id chat.MessageID) (string, error) {
	post, _, _ := strings.Cut(string(id), "/")
	if !anID().MatchString(post) {
		return "", &chat.PermanentError{Err: errors.New("that is no post on Mattermost")}
	}
	return post, nil
}

// Edit implements [chat.Editor]. It replaces the post's buttons too.
func (b *Bot) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	d, err := b.compose(ctx, to, chunk)
	if err == nil {
		d.ID, err = postID(id)
	}
	if err != nil {
		return err
	}
	d.Key, d.Root = "", ""
	return b.api.call(ctx, http.MethodPut, "/posts/"+d.ID, d, nil)
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, _ chat.Address, id chat.MessageID) error {
	post, err := postID(id)
	if err != nil {
		return err
	}
	return b.api.call(ctx, http.MethodDelete, "/posts/"+post, nil, nil)
}

// EditPause implements [chat.Previewer].
func (*Bot) EditPause(chat.Address) time.Duration { return time.Second }

// Typing implements [chat.Typist].
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	id, err := b.locate(ctx, to)
	if err != nil {
		return err
	}
	return b.api.call(ctx, http.MethodPost, "/users/me/typing", struct {
		Room   string `json:"channel_id"`
		Thread string `json:"parent_id"`
	}{id, to.Thread}, nil)
}

type reaction struct {
	User string `json:"user_id"`
	Post string `json:"post_id"`
	Name string `json:"emoji_name"`
}

// React implements [chat.Reactor]. The server knows only some of an emoji's names.
func (b *Bot) React(ctx context.Context, _ chat.Address, id chat.MessageID, symbol string, remove bool) error {
	post, err := postID(id)
	if err != nil {
		return err
	}
	self, err := b.self(ctx)
	if err != nil {
		return err
	}
	var present []reaction
	if err := b.api.get(ctx, "/posts/"+post+"/reactions", &present); err != nil {
		return err
	}
	names := emoji.Names(symbol)
	i := slices.IndexFunc(present, func(r reaction) bool { return r.User == self.ID && slices.Contains(names, r.Name) })
	if i >= 0 && remove {
		return b.api.call(ctx, http.MethodDelete, "/users/"+self.ID+"/posts/"+post+"/reactions/"+url.PathEscape(present[i].Name), nil, nil)
	} else if i >= 0 || remove {
		return nil
	}
	for _, name := range names {
		err := b.api.call(ctx, http.MethodPost, "/reactions", reaction{self.ID, post, name}, nil)
		if status := statusOf(err); !isPermanent(err) || status != http.StatusBadRequest && status != http.StatusNotFound {
			return err
		}
	}
	return &chat.PermanentError{Err: errors.New("this Mattermost does not take that emoji; try 👍, ❤️, 🎉 or 👀")}
}

// Upload implements [chat.Uploader].
func (b *Bot) Upload(ctx context.Context, to chat.Address, file chat.File, key string) error {
	if len(file.Data) == 0 {
		return &chat.PermanentError{Err: errors.New("an empty file cannot be sent to Mattermost")}
	}
	d, err := b.compose(ctx, to, chat.Chunk{Key: key})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	var stored struct {
		Files []struct {
			ID string `json:"id"`
		} `json:"file_infos"`
	}
	query := url.Values{"channel_id": {d.Room}, "filename": {cmp.Or(file.Name, "file")}}
	answer, err := b.api.open(ctx, http.MethodPost, "/files?"+query.Encode(), "application/octet-stream", file.Data)
	if err == nil {
		err = decode(answer, &stored)
	}
	if err != nil {
		return untried(err)
	}
	for _, f := range stored.Files {
		d.FileIDs = append(d.FileIDs, f.ID)
	}
	_, err = b.create(ctx, d)
	return err
}

// Fetch implements [chat.Fetcher].
func (b *Bot) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	if !anID().MatchString(file.Ref) {
		return nil, errors.New("that is no file on Mattermost")
	}
	return b.api.open(ctx, http.MethodGet, "/files/"+file.Ref, "", nil)
}
