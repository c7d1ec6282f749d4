package chela

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakechat"
)

// A plainChannel has only the two methods that every channel needs.
type plainChannel struct{ service *fakechat.Service }

func (c plainChannel) ask(ctx context.Context, do string, m fakechat.Message) (fakechat.Message, error) {
	switch answer := c.service.Ask(ctx, fakechat.Request{Do: do, Message: m}); {
	case answer.PauseMs > 0:
		return m, &RetryError{After: time.Duration(answer.PauseMs) * time.Millisecond, Err: errors.New("too many requests")}
	case answer.Gone:
		return m, ErrUndeliverable
	default:
		return answer.Message, nil
	}
}

func (c plainChannel) do(ctx context.Context, do string, m fakechat.Message) error {
	_, err := c.ask(ctx, do, m)
	return err
}

func (c plainChannel) Listen(ctx context.Context, receive func(Incoming) error) error {
	for {
		m, err := c.ask(ctx, "next", fakechat.Message{})
		if err != nil {
			return ctx.Err()
		}
		in := Incoming{ID: m.ID, Handle: m.ID, User: fakechat.Person, Thread: m.Thread, Mentioned: m.Mention, Bot: m.Bot, Edited: m.Edited, Text: m.Text}
		if m.Group {
			in.Group = m.Chat
		}
		if m.Quoted != "" {
			in.Quote = &Quote{User: fakechat.Person, Text: m.Quoted}
		}
		if m.Name != "" {
			in.Attachments = []Attachment{{Name: m.Name, MIME: m.MIME, Ref: m.ID}}
		}
		if err := receive(in); err != nil {
			return err
		}
		if err := c.do(ctx, "ack", m); err != nil {
			return err
		}
	}
}

func onTheWire(handle string, m Outgoing) fakechat.Message {
	wire := fakechat.Message{ID: handle, Chat: m.Chat, Thread: m.Thread, Text: m.Text, ReplyTo: m.ReplyTo}
	for _, b := range m.Buttons {
		wire.Buttons = append(wire.Buttons, chat.Button{Label: b.Label, Command: b.Command})
	}
	return wire
}

func (c plainChannel) Send(ctx context.Context, m Outgoing) error {
	return c.do(ctx, "send", onTheWire("", m))
}

type fullChannel struct{ plainChannel }

func (fullChannel) ShowsButtons()            {}
func (fullChannel) EditPause() time.Duration { return time.Second }

func (c fullChannel) SendEditable(ctx context.Context, m Outgoing) (string, error) {
	sent, err := c.ask(ctx, "send", onTheWire("", m))
	return sent.ID, err
}

func (c fullChannel) EditMessage(ctx context.Context, handle string, m Outgoing) error {
	return c.do(ctx, "edit", onTheWire(handle, m))
}

func (c fullChannel) DeleteMessage(ctx context.Context, _ Place, handle string) error {
	return c.do(ctx, "delete", fakechat.Message{ID: handle})
}

func (c fullChannel) ShowTyping(ctx context.Context, at Place) error {
	return c.do(ctx, "typing", fakechat.Message{Chat: at.Chat})
}

func (c fullChannel) SetReaction(ctx context.Context, _ Place, handle, emoji string, remove bool) error {
	if remove {
		emoji = ""
	}
	return c.do(ctx, "react", fakechat.Message{ID: handle, Text: emoji})
}

func (c fullChannel) SendFile(ctx context.Context, f OutgoingFile) error {
	return c.do(ctx, "send", fakechat.Message{Chat: f.Chat, Thread: f.Thread, Name: f.Name, MIME: f.MIME, Data: f.Data, VoiceMs: int(f.Voice.Milliseconds())})
}

func (c fullChannel) FetchFile(ctx context.Context, file Attachment) (io.ReadCloser, error) {
	m, err := c.ask(ctx, "fetch", fakechat.Message{ID: file.Ref})
	return io.NopCloser(bytes.NewReader(m.Data)), err
}

func TestAChannelWithEveryAbilityPassesTheSuite(t *testing.T) {
	channeltest.RequireAbilities(t, adapt(ChannelInfo{}, fullChannel{}), true)
	channeltest.RunFake(t, func(*testing.T) channeltest.Driver {
		service := &fakechat.Service{}
		return service.Driver(adapt(ChannelInfo{}, fullChannel{plainChannel{service}}))
	})
}

func TestAChannelThatOnlyListensAndSendsPassesTheSuite(t *testing.T) {
	channeltest.RequireAbilities(t, adapt(ChannelInfo{}, plainChannel{}), false)
	channeltest.RunFake(t, func(*testing.T) channeltest.Driver {
		service := &fakechat.Service{}
		driver := service.Driver(adapt(ChannelInfo{}, plainChannel{service}))
		driver.Has, driver.Press = driver.Has&^channeltest.Files, nil
		return driver
	})
}
