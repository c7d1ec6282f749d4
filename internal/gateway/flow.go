package gateway

import (
	"context"
	"net/http"
	"slices"
	"time"
)

type releaseKey struct{}

// Holding returns the context of a call whose request has a share of the requests in
// flight. release is called once a message in it is stored, so that no other request has
// to wait for its turn to end.
func Holding(ctx context.Context, release func()) context.Context {
	return context.WithValue(ctx, releaseKey{}, release)
}

func releaseRequest(ctx context.Context) {
	if release, ok := ctx.Value(releaseKey{}).(func()); ok {
		release()
	}
}

// A caller is cut off that does not take writeChunk bytes within writeTimeout.
const (
	writeChunk   = 64 << 10
	writeTimeout = 30 * time.Second
)

// A timedWriter gives up on a caller that has stopped reading, which frees what was held for it.
type timedWriter struct{ http.ResponseWriter }

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w timedWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		stop := w.arm()
		n, err := w.ResponseWriter.Write(chunk)
		stop()
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w timedWriter) Flush() {
	defer w.arm()()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // The next write reports a caller that has left.
}

// arm sets a deadline for one write, since a stream may rightly pause for any time.
func (w timedWriter) arm() (stop func()) {
	// A writer that has no deadlines has no network either.
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return func() { _ = control.SetWriteDeadline(time.Time{}) }
}
