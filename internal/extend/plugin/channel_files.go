package plugin

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// fileTime bounds the sending or fetching of one file.
const fileTime = 10 * time.Minute

// A piece is a part of a file, or the wish for one. A whole file need not fit in a line.
type piece struct {
	Transfer string `json:"transfer"`
	Length   int    `json:"length"`
	Data     []byte `json:"data"`
}

var errTransferOver = errors.New("the file is no longer wanted")

// readPiece returns the next piece of a file that is being sent, and an empty one after the last.
func (h *Host) readPiece(p piece) (any, error) {
	found, _ := h.transfers.Load(p.Transfer)
	if rest, ok := found.(*bytes.Buffer); ok {
		return rest.Next(max(p.Length, 0)), nil
	}
	return nil, errTransferOver
}

// writePiece returns once a piece of a fetched file has been read.
func (h *Host) writePiece(p piece) (any, error) {
	found, _ := h.transfers.Load(p.Transfer)
	if w, ok := found.(*io.PipeWriter); ok {
		return w.Write(p.Data)
	}
	return nil, errTransferOver
}

// transfer makes a call during which the sidecar may read or write a file.
func (c *Channel) transfer(ctx context.Context, method string, message, file any) error {
	id := rand.Text()
	c.host.transfers.Store(id, file)
	defer c.host.transfers.Delete(id)
	return c.call(ctx, method, channelCall{Message: message, Transfer: id}, nil)
}

// Upload implements [chat.Uploader].
func (c *Channel) Upload(ctx context.Context, to chat.Address, file chat.File, key string) error {
	return c.transfer(ctx, "sendFile", struct {
		place
		chat.File
		Key string `json:"key"`
	}{place{Chat: to.Chat, Thread: to.Thread}, file, key}, bytes.NewBuffer(file.Data))
}

// Fetch implements [chat.Fetcher]. The plugin gets no further than the caller reads.
func (c *Channel) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(c.transfer(ctx, "fetchFile", attachment{Name: file.Name, MIME: file.MIME, Size: file.Size, Ref: file.Ref, Voice: file.Voice}, w))
	}()
	body := fetched{bufio.NewReader(r), cancel}
	if _, err := body.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, body.Close())
	}
	return body, nil
}

type fetched struct {
	*bufio.Reader
	cancel context.CancelFunc
}

func (f fetched) Close() error {
	f.cancel()
	return nil
}
