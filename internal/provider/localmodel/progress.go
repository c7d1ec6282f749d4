package localmodel

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"
)

// Progress hears how many bytes of a job are done. The total may grow.
type Progress func(done, total int64)

// A Display shows a step, such as "Downloading qwen3:4b", until done is called. A step
// that cannot be measured never calls update.
type Display func(step string) (update Progress, done func())

func (d Display) during(step string, work func(Progress) error) error {
	update, done := d(step)
	defer done()
	return work(update)
}

// A progressReader reports what passes through it, and fails once ctx has ended.
type progressReader struct {
	ctx         context.Context
	reader      io.Reader
	done, total int64
	progress    Progress
}

func (r *progressReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n, err := r.reader.Read(p)
	r.done += int64(n)
	r.progress(r.done, r.total)
	return n, err
}

func inBytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }
