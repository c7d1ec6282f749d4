package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/slack-go/slack"
	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	maxPayload = 4 << 20
	// queuedEvents may wait while history is read.
	queuedEvents = 1024
)

type envelope struct {
	ID      string          `json:"envelope_id"`
	Type    string          `json:"type"`
	Reason  string          `json:"reason"`
	Payload json.RawMessage `json:"payload"`
}

var errRefresh = errors.New("the connection is due to be renewed")

// Listen implements [chat.Channel].
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	defer b.caughtUp.Store(false) // Another node may listen next, and catch up.
	if _, err := b.identity(ctx); err != nil {
		return err
	}
	if b.options.AppToken == "" {
		if err := b.catchUp(ctx, receive); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}
	for {
		if err := b.listenToSocket(ctx, receive); !errors.Is(err, errRefresh) {
			return err
		}
	}
}

func (b *Bot) dial(ctx context.Context) (*websocket.Conn, error) {
	if _, err := b.marks.Since(); err != nil {
		// On a first start, Since records the time.
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, address, err := b.api.StartSocketModeContext(ctx)
	if err != nil {
		return nil, classify(err, appTokenFix)
	}
	socket, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: b.http}) //nolint:bodyclose // Dial closes it
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("open the socket: %w", failed.Err) // The address is left out, since it holds a ticket.
	}
	return socket, err
}

func (b *Bot) listenToSocket(ctx context.Context, receive chat.Receiver) error {
	socket, err := b.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(maxPayload)
	envelopes := make(chan envelope, queuedEvents)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(envelopes)
		for {
			var e envelope
			if err := wsjson.Read(ctx, socket, &e); err != nil {
				return err
			}
			select {
			case envelopes <- e:
			case <-ctx.Done():
			}
		}
	})
	group.Go(func() error { return wire.KeepAlive(ctx, socket) })
	group.Go(func() error {
		if err := b.catchUp(ctx, receive); err != nil {
			return err
		}
		for e := range envelopes {
			if err := b.open(ctx, socket, e, receive); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// open acknowledges an envelope once what it holds is stored.
func (b *Bot) open(ctx context.Context, socket *websocket.Conn, e envelope, receive chat.Receiver) error {
	switch {
	case e.Type == "disconnect" && e.Reason == "link_disabled":
		return &chat.PermanentError{Err: errors.New("the app has Socket Mode off; switch it on in the app's settings, and restart Chela")}
	case e.Type == "disconnect" && (e.Reason == "warning" || e.Reason == "refresh_requested"):
		return errRefresh
	case e.Type == "disconnect":
		return fmt.Errorf("the socket was closed: %s", e.Reason)
	case e.ID == "":
		return nil
	}
	var p payload
	// An event of another kind is acknowledged unread.
	if codec.Unmarshal(e.Payload, &p) == nil {
		if err := b.handle(ctx, &p, receive); err != nil {
			return err
		}
	}
	return wsjson.Write(ctx, socket, struct {
		ID string `json:"envelope_id"`
	}{e.ID})
}

// ServeWebhook implements [chat.Webhook], for events, buttons and the slash command alike.
func (b *Bot) ServeWebhook(w http.ResponseWriter, r *http.Request, receive chat.Receiver) {
	if b.options.AppToken != "" {
		http.NotFound(w, r)
		return
	}
	body, err := b.signedBody(w, r)
	if err != nil {
		http.Error(w, "The request is not signed with signingSecret, or is over five minutes old.", http.StatusUnauthorized)
		return
	}
	var p payload
	if form, _ := url.ParseQuery(string(body)); codec.IsObject(string(body)) {
		err = codec.Unmarshal(body, &p)
	} else if form.Has("payload") {
		err = codec.Unmarshal([]byte(form.Get("payload")), &p)
	} else {
		p = payload{
			Command: form.Get("command"), Text: form.Get("text"), Trigger: form.Get("trigger_id"),
			UserID: form.Get("user_id"), ChannelID: form.Get("channel_id"),
		}
	}
	switch {
	case err != nil:
		// An event of another kind is ignored.
	case p.Type == "url_verification":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, p.Challenge) //nolint:gosec // signed, and sent as plain text
	case b.handle(r.Context(), &p, receive) != nil:
		b.caughtUp.Store(false) // This keeps the cursor before the message.
		http.Error(w, "The message was not stored. Send it again.", http.StatusServiceUnavailable)
	}
}

func (b *Bot) signedBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	verifier, err := slack.NewSecretsVerifier(r.Header, b.options.SigningSecret)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxPayload), &verifier))
	if err != nil {
		return nil, err
	}
	return body, verifier.Ensure()
}
