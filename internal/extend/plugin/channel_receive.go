package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// These are Incoming, Quote and Attachment of chela.d.ts.
type (
	incoming struct {
		Channel     string         `json:"channel"`
		ID          string         `json:"id"`
		User        string         `json:"user"`
		UserName    string         `json:"userName"`
		Group       string         `json:"group"`
		Title       string         `json:"title"`
		Thread      string         `json:"thread"`
		Mentioned   bool           `json:"mentioned"`
		Bot         bool           `json:"bot"`
		Text        string         `json:"text"`
		Handle      chat.MessageID `json:"handle"`
		Deletable   bool           `json:"deletable"`
		Time        float64        `json:"time"`
		Edited      bool           `json:"edited"`
		Forwarded   bool           `json:"forwarded"`
		Partial     bool           `json:"partial"`
		Embedded    string         `json:"embedded"`
		Unread      []string       `json:"unread"`
		Attachments []attachment   `json:"attachments"`
		Quote       *quote         `json:"quote"`
		Position    *struct {
			Latitude  float64 `json:"latitude"`
			Longitude float64 `json:"longitude"`
		} `json:"position"`
	}
	quote struct {
		User        string         `json:"user"`
		UserName    string         `json:"userName"`
		Own         bool           `json:"own"`
		Handle      chat.MessageID `json:"handle"`
		Text        string         `json:"text"`
		Attachments []attachment   `json:"attachments"`
	}
	// An attachment lacks the fields of a [chat.Attachment] that only Chela may set.
	attachment struct {
		Name  string `json:"name,omitzero"`
		MIME  string `json:"mime,omitzero"`
		Size  int64  `json:"size,omitzero"`
		Ref   string `json:"ref,omitzero"`
		Data  []byte `json:"data,omitempty"`
		Voice bool   `json:"voice,omitzero"`
	}
)

func (h *Host) receive(ctx context.Context, in incoming) error {
	receive, listening := h.receivers.Load(in.Channel)
	if !listening {
		return fmt.Errorf("the channel %s is not listening", in.Channel)
	} else if in.ID == "" || in.User == "" {
		return errors.New("a message needs an id and a user")
	}
	m := chat.Message{
		ID: in.ID, Address: chat.Address{Chat: cmp.Or(in.Group, in.User), Thread: in.Thread}, Sender: chat.Sender{ID: in.User, Name: in.UserName},
		Group: in.Group != "", Title: in.Title, Mentioned: in.Mentioned, Bot: in.Bot, Time: time.Now(),
		Handle: channel.UsableHandle(in.Handle), Deletable: in.Deletable, Edited: in.Edited, Forwarded: in.Forwarded, Partial: in.Partial,
		Text: in.Text, Embedded: in.Embedded, Unread: in.Unread, Attachments: attachments(in.Attachments), Position: (*chat.Position)(in.Position),
	}
	if in.Time > 0 {
		m.Time = time.UnixMilli(int64(in.Time))
	}
	if q := in.Quote; q != nil {
		m.Quote = &chat.Quote{
			Sender: chat.Sender{ID: q.User, Name: q.UserName}, Own: q.Own, Handle: channel.UsableHandle(q.Handle), Text: q.Text, Attachments: attachments(q.Attachments),
		}
	}
	return (*receive.(*chat.Receiver))(ctx, m)
}

func attachments(given []attachment) (files []chat.Attachment) {
	for _, a := range given {
		files = append(files, chat.Attachment{Name: a.Name, MIME: a.MIME, Size: a.Size, Ref: a.Ref, Data: a.Data, Voice: a.Voice})
	}
	return files
}
