package socket

import (
	"bytes"
	"context"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/codec"
)

// sharedBytes is the size from which an event's payload is not copied for each client.
const sharedBytes = 16 << 10

// An outgoing frame is its body, between a head and a tail if other clients share the body.
type outgoing struct{ head, body, tail []byte }

func eventFrame(f framing, name string, payload codec.Raw, seq int) outgoing {
	if len(payload) < sharedBytes {
		return outgoing{body: encode(f.event(name, payload, seq))}
	}
	placeholder := codec.Raw(`["payload"]`)
	head, tail, _ := bytes.Cut(encode(f.event(name, placeholder, seq)), placeholder)
	return outgoing{head, payload, tail}
}

func (o outgoing) writeTo(ctx context.Context, ws *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if o.head == nil {
		return ws.Write(ctx, websocket.MessageText, o.body)
	}
	w, err := ws.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for _, part := range [][]byte{o.head, o.body, o.tail} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return w.Close()
}
