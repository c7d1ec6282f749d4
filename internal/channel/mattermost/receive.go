package mattermost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	maxEventBytes = 16 << 20
	// queuedPosts may wait while history is read.
	queuedPosts = 1024
	// settleTime is how long the cursor lags, since posts do not come quite in the order of their times.
	settleTime = 5 * time.Second
)

// An event without a name is the answer to a request.
type event struct {
	Name   string    `json:"event"`
	Number int64     `json:"seq"`
	Data   codec.Raw `json:"data"`
}

// An arrival is a post that is new, or else has been edited.
type arrival struct {
	post   *post
	edited bool
}

func readEvent(ctx context.Context, socket *websocket.Conn) (e event, err error) {
	_, data, err := socket.Read(ctx)
	if err == nil {
		err = codec.Unmarshal(data, &e)
	}
	return e, err
}

// dial returns a socket on which the server has said hello, and so sends each further post.
func (b *Bot) dial(ctx context.Context) (_ *websocket.Conn, hello event, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, b.api.root+"/websocket", &websocket.DialOptions{HTTPClient: b.api.http}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, hello, fmt.Errorf("open the socket, which any proxy before the server must pass on: %w", err)
	}
	socket.SetReadLimit(maxEventBytes)
	token, err := codec.Marshal(b.api.token)
	if err == nil {
		err = socket.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"seq":1,"action":"authentication_challenge","data":{"token":%s}}`, token))
	}
	for err == nil && hello.Name != "hello" {
		hello, err = readEvent(ctx, socket)
	}
	if err != nil {
		_ = socket.CloseNow()
		return nil, hello, fmt.Errorf("sign in on the socket: %w", err)
	}
	return socket, hello, nil
}

// Listen implements [chat.Channel].
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	// Names may have changed.
	b.users.Clear()
	b.rooms.Clear()
	since, err := b.marks.Since()
	if err == nil {
		_, err = b.self(ctx)
	}
	if err != nil {
		return untried(err)
	}
	socket, hello, err := b.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = socket.CloseNow() }()
	arrivals := make(chan arrival, queuedPosts)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.read(ctx, socket, hello.Number, arrivals) })
	group.Go(func() error { return wire.KeepAlive(ctx, socket) })
	group.Go(func() error {
		latest, err := b.catchUp(ctx, since, receive)
		if err != nil {
			return err
		}
		return b.follow(ctx, latest, arrivals, receive)
	})
	return group.Wait()
}

func (b *Bot) read(ctx context.Context, socket *websocket.Conn, last int64, arrivals chan<- arrival) error {
	for {
		e, err := readEvent(ctx, socket)
		switch {
		case err != nil:
			return err
		case e.Name == "":
			continue
		case e.Number != last+1:
			return errors.New("the server has left out events, which catching up will find")
		}
		last = e.Number
		switch e.Name {
		case "user_updated":
			b.users.Clear()
		case "channel_updated":
			b.rooms.Clear()
		}
		if e.Name != "posted" && e.Name != "post_edited" {
			continue
		}
		// The post is JSON within a string.
		var data struct {
			Post string `json:"post"`
		}
		var p post
		if err := errors.Join(codec.Unmarshal(e.Data, &data), codec.Unmarshal([]byte(data.Post), &p)); err != nil {
			b.log.Error("a post on Mattermost cannot be read", "error", err)
			continue
		}
		select {
		case arrivals <- arrival{&p, e.Name == "post_edited"}:
		case <-ctx.Done():
		}
	}
}

// follow takes posts as they come. latest is the time of the newest so far.
func (b *Bot) follow(ctx context.Context, latest int64, arrivals <-chan arrival, receive chat.Receiver) error {
	// The cursor moves to next when settled fires.
	var next int64
	var settled <-chan time.Time
	for {
		if settled == nil && latest > next {
			next, settled = latest, time.After(settleTime)
		}
		select {
		case a := <-arrivals:
			if err := b.take(ctx, a.post, a.edited, receive); err != nil {
				return err
			}
			// An admin's import may date a post far ahead, and the cursor must not follow it.
			if !a.edited && a.post.Created < time.Now().Add(time.Hour).UnixMilli() {
				latest = max(latest, a.post.Created)
			}
		case <-settled:
			if len(arrivals) > 0 {
				settled = time.After(settleTime)
				continue
			}
			settled = nil
			if err := b.marks.Advance(next); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
