package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// A pluginChannel is a chat service that a plugin translates for.
type pluginChannel struct {
	host *Host
	ref  ref
	markdown.Format
}

// Channel returns one of a plugin's channels.
func (h *Host) Channel(plugin, id string, maxLength int) chat.Channel {
	return pluginChannel{h, ref{plugin, id}, markdown.Unstyled(maxLength)}
}

type incoming struct {
	Channel   string `json:"channel"`
	ID        string `json:"id"`
	User      string `json:"user"`
	UserName  string `json:"userName"`
	Group     string `json:"group"`
	Thread    string `json:"thread"`
	Mentioned bool   `json:"mentioned"`
	Bot       bool   `json:"bot"`
	Text      string `json:"text"`
}

func (c pluginChannel) Listen(ctx context.Context, receive chat.Receiver) error {
	c.host.receivers.Store(c.ref.Name, &receive)
	defer c.host.receivers.CompareAndDelete(c.ref.Name, &receive)
	return cmp.Or(c.host.call(ctx, "listen", c.ref, nil), errors.New("the plugin's listen has returned"))
}

func (h *Host) receive(ctx context.Context, m incoming) error {
	receive, listening := h.receivers.Load(m.Channel)
	if !listening {
		return fmt.Errorf("the channel %s is not listening", m.Channel)
	} else if m.ID == "" || m.User == "" {
		return errors.New("a message needs an id and a user")
	}
	return (*receive.(*chat.Receiver))(ctx, chat.Message{
		ID: m.ID, Address: chat.Address{Chat: cmp.Or(m.Group, m.User), Thread: m.Thread}, Sender: chat.Sender{ID: m.User, Name: m.UserName},
		Group: m.Group != "", Mentioned: m.Mentioned, Bot: m.Bot, Text: m.Text, Time: time.Now(),
	})
}

func (c pluginChannel) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	type outgoing struct {
		Chat   string `json:"chat"`
		Thread string `json:"thread"`
		Text   string `json:"text"`
		Key    string `json:"key"`
	}
	if down := c.host.Trouble(); down != nil {
		return "", &chat.RetryError{Err: down}
	}
	if chunk.Repeat {
		chunk.Plain = chat.RepeatNote + chunk.Plain
	}
	err := c.host.callWithin(ctx, callTime, "send", struct {
		ref
		Message outgoing `json:"message"`
	}{c.ref, outgoing{to.Chat, to.Thread, chunk.Plain, chunk.Key}}, nil)
	if thrown, ok := errors.AsType[*thrownError](err); ok && thrown.Code == jsonrpc.PermanentFailure {
		err = &chat.PermanentError{Err: err}
	}
	return "", err
}
