// Package mattermost connects a bot account on a Mattermost server.
package mattermost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/chat"
)

const idPattern = `^[a-z0-9]{26}$`

var anID, aUsername = lazy.Regexp(idPattern), lazy.Regexp(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// A Bot is a [chat.Channel] that previews, reacts, types and has files.
type Bot struct {
	api        *api
	chunkLimit int
	log        *slog.Logger
	// callback is the address that buttons call, if there are any.
	callback string
	// marks' places are the threads in which the bot was addressed.
	marks backlog.Marks
	// users and rooms hold what the server has said of an id. places holds the channel that a chat's id means.
	users, rooms, places sync.Map
}

type user struct {
	ID        string `json:"id"`
	Username  string `json:"username"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Bot       bool   `json:"is_bot"`
}

// A room is what Mattermost calls a channel.
type room struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Title    string `json:"display_name"`
	Team     string `json:"team_id"`
	LastPost int64  `json:"last_post_at"`
}

func (r room) direct() bool { return r.Type == "D" }

func newBot(a *api, chunkLimit int, state chat.State, log *slog.Logger) *Bot {
	return &Bot{api: a, chunkLimit: chunkLimit, log: log, marks: backlog.Marks{State: state, At: time.Time.UnixMilli}}
}

// lookUp gets what is at a path, once.
func lookUp[T any](ctx context.Context, a *api, known *sync.Map, path string) (found T, err error) {
	if value, ok := known.Load(path); ok {
		return value.(T), nil
	}
	if err = a.get(ctx, path, &found); err == nil {
		known.Store(path, found)
	}
	return found, err
}

func (b *Bot) self(ctx context.Context) (user, error) {
	return lookUp[user](ctx, b.api, &b.users, "/users/me")
}

func (b *Bot) room(ctx context.Context, id string) (room, error) {
	return lookUp[room](ctx, b.api, &b.rooms, "/channels/"+id)
}

// locate returns the channel that an address means, which for a person is their direct one.
// The id of a person looks like that of a channel.
func (b *Bot) locate(ctx context.Context, to chat.Address) (string, error) {
	if known, ok := b.places.Load(to.Chat); ok {
		return known.(string), nil
	}
	if !anID().MatchString(to.Chat) {
		return "", &chat.PermanentError{Err: errors.New("that is no chat on Mattermost; give the id of a user or a channel, which has 26 characters")}
	}
	self, err := b.self(ctx)
	if err != nil {
		return "", untried(err)
	}
	place, err := b.room(ctx, to.Chat)
	if statusOf(err) == http.StatusNotFound {
		err = b.api.call(ctx, http.MethodPost, "/channels/direct", []string{self.ID, to.Chat}, &place)
	}
	if err != nil {
		return "", untried(err)
	}
	b.places.Store(to.Chat, place.ID)
	return place.ID, nil
}

// untried is for the failure of a step that comes before a post, which therefore has not been made.
func untried(err error) error {
	if isPermanent(err) || errors.As(err, new(*chat.RetryError)) {
		return err
	}
	return &chat.RetryError{Err: err}
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	self, err := b.self(ctx)
	if statusOf(err) == http.StatusNotFound {
		return chat.Identity{}, errors.New("no Mattermost server answers at that baseUrl (404); give its address without a team or a channel, such as https://chat.example.com")
	} else if err != nil {
		return chat.Identity{}, err
	}
	found := chat.Identity{Name: "@" + self.Username}
	var teams []struct{}
	if b.api.get(ctx, "/users/me/teams", &teams) == nil && len(teams) == 0 {
		found.Problems = append(found.Problems, "The bot is in no team, so nobody finds it: choose Invite People in the team's menu, and add it.")
	}
	socket, _, err := b.dial(ctx)
	if err == nil {
		_ = socket.CloseNow()
	}
	return found, err
}

// FindUser implements [channel.UserFinder]. It looks a username up, and takes an id as it is.
func (b *Bot) FindUser(ctx context.Context, written string) (string, error) {
	if anID().MatchString(written) {
		return written, nil
	}
	name := strings.ToLower(strings.TrimPrefix(written, "@"))
	nobody := fmt.Errorf("%q is nobody on this server; give the username that your profile shows, such as @ana", written)
	if !aUsername().MatchString(name) {
		return "", nobody
	}
	var found user
	switch err := b.api.get(ctx, "/users/username/"+name, &found); {
	case statusOf(err) == http.StatusNotFound:
		return "", nobody
	case err != nil:
		return "", fmt.Errorf("look up %q: %w", written, err)
	case found.Bot:
		return "", fmt.Errorf("%q is a bot; give your own username", written)
	}
	return found.ID, nil
}
