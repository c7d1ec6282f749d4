package matrix

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/matrixtest"
)

// A world is a bot, and a person whom it admits.
type world struct {
	*testing.T
	url, keys   string
	bot, person *matrixtest.User
	encrypted   bool
	state       channel.MemoryState
	moves       recordedMoves
	admitAll    atomic.Bool
	throttle    atomic.Int64
	breakSync   atomic.Pointer[context.CancelFunc]
}

// recordedMoves maps each room that has moved to the next.
type recordedMoves struct{ sync.Map }

func (m *recordedMoves) Record(from, to string) error {
	m.Store(from, to)
	return nil
}

func (m *recordedMoves) Latest(room string) (string, error) {
	if to, moved := m.Load(room); moved {
		return fmt.Sprint(to), nil
	}
	return room, nil
}

func newWorld(t *testing.T, url string) *world {
	return &world{T: t, url: url, keys: t.TempDir(), bot: matrixtest.Register(t, url), person: matrixtest.Register(t, url)}
}

// RoundTrip answers as Synapse does to one who is too quick, since its limits are off.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	if pause := time.Duration(w.throttle.Load()); pause > 0 && strings.Contains(r.URL.Path, "/send/") {
		body := fmt.Appendf(nil, `{"errcode":"M_LIMIT_EXCEEDED","error":"Too Many Requests","retry_after_ms":%d}`, pause.Milliseconds())
		return &http.Response{StatusCode: http.StatusTooManyRequests, Body: io.NopCloser(bytes.NewReader(body)), Request: r}, nil
	}
	if strings.HasSuffix(r.URL.Path, "/sync") {
		ctx, cancel := context.WithCancel(r.Context())
		w.breakSync.Store(&cancel)
		r = r.WithContext(ctx)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (w *world) connect(state chat.State) *Bot {
	bot, err := New(Options{
		Homeserver: w.url, Token: w.bot.AccessToken, HTTP: &http.Client{Transport: w}, KeyFolder: w.keys, State: state, Moves: &w.moves,
		Log: slog.New(slog.NewTextHandler(w.Output(), nil)),
		Admits: func(user, _ string, _ bool) (bool, error) {
			return user == w.person.UserID.String() || w.admitAll.Load(), nil
		},
	})
	require.NoError(w, err)
	return bot
}

// listen runs the bot until stop.
func (w *world) listen(state chat.State) (bot *Bot, next func() chat.Message, stop func()) {
	bot = w.connect(state)
	ctx, cancel := context.WithCancel(w.Context())
	messages := make(chan chat.Message, 200)
	var running sync.WaitGroup
	running.Go(func() {
		if err := bot.Listen(ctx, func(_ context.Context, m chat.Message) error { messages <- m; return nil }); ctx.Err() == nil {
			w.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	w.Cleanup(stop)
	return bot, func() (m chat.Message) {
		select {
		case m = <-messages:
		case <-time.After(30 * time.Second):
			w.Fatal("no message came")
		}
		return m
	}, stop
}

func (w *world) room(others ...id.UserID) id.RoomID {
	room := w.person.Room(w.encrypted, append(others, w.bot.UserID)...)
	w.person.AwaitJoin(room, w.bot.UserID)
	return room
}

var tag = regexp.MustCompile(`<[^>]*>`)

func (w *world) driver() channeltest.Driver {
	direct := sync.OnceValue(func() id.RoomID { return w.room() })
	group := sync.OnceValue(func() id.RoomID { return w.room(matrixtest.Register(w, w.url).UserID) })
	root := sync.OnceValue(func() id.EventID { return w.person.Say(group(), "a topic") })
	posted := map[string]id.EventID{}
	return channeltest.Driver{
		VoiceMessages: true,
		Person:        w.person.UserID.String(),
		Has:           channeltest.Groups | channeltest.Threads | channeltest.Quotes | channeltest.Edits | channeltest.Bots | channeltest.Files | channeltest.Backlog | channeltest.Quoting,
		Connect:       func(state chat.State) chat.Channel { return w.connect(state) },
		Throttle:      func(pause time.Duration) { w.throttle.Store(int64(pause)) },
		Break:         func() { (*w.breakSync.Load())() },
		Reactions:     func(post string) []string { return w.person.Reactions(direct(), posted[post]) },
		Post: func(p channeltest.Post) {
			room, content := direct(), &event.MessageEventContent{MsgType: event.MsgText, Body: p.Text, Mentions: &event.Mentions{}}
			if p.Group {
				room = group()
			}
			if p.Mention {
				content.Body = w.bot.UserID.Localpart() + ": " + p.Text
				content.Mentions.Add(w.bot.UserID)
			}
			switch {
			case p.Bot:
				content.MsgType = event.MsgNotice
			case p.Thread:
				content.GetRelatesTo().SetThread(root(), root())
			case p.Quote != "":
				content.GetRelatesTo().SetReplyTo(posted[p.Quote])
			case p.Edit != "":
				content.SetEdit(posted[p.Edit])
			case p.File != nil:
				w.person.Attach(content, *p.File)
			}
			posted[p.Text] = w.person.Post(room, content)
		},
		Seen: func(at chat.Address) (all []channeltest.Seen) {
			room := id.RoomID(at.Chat)
			if at.Chat == w.person.UserID.String() {
				room = direct()
			}
			for _, content := range w.person.Read(room, w.bot.UserID) {
				seen := channeltest.Seen{Text: html.UnescapeString(tag.ReplaceAllString(strings.ReplaceAll(content.FormattedBody, "<br>", "\n"), ""))}
				for text, post := range posted {
					if post == content.RelatesTo.GetNonFallbackReplyTo() {
						seen.Quote = text
					}
				}
				if content.MsgType.IsMedia() {
					seen.File = w.person.File(content)
				}
				if content.RelatesTo.GetThreadParent().String() == at.Thread {
					all = append(all, seen)
				}
			}
			return all
		},
	}
}
