package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/chela-agent/chela/internal/base/codec"
)

// ErrEndOfStream is what an event handler returns for the protocol's last event.
var ErrEndOfStream = errors.New("end of stream")

// Events passes the data of each server-sent event to handle.
func Events(resp *http.Response, handle func(data []byte) error) error {
	events := ssestream.NewDecoder(resp)
	for events.Next() {
		if err := handle(bytes.TrimSpace(events.Event().Data)); errors.Is(err, ErrEndOfStream) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return events.Err()
}

// Decode reads one event.
func Decode[Event any](data []byte) (event Event, err error) {
	if err := codec.Unmarshal(data, &event); err != nil {
		return event, fmt.Errorf("unreadable event: %w", err)
	}
	return event, nil
}
