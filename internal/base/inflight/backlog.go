package inflight

import "sync"

const (
	// ClientBytes may wait for one client, behind the frame that it is being sent.
	ClientBytes = 8 << 20
	// allClientsBytes may wait for all clients of a server together.
	allClientsBytes = 64 << 20
	// maxFrameWeight is the most that one frame counts for, so that a very large answer
	// does not by itself cost other clients their connection.
	maxFrameWeight = allClientsBytes / 4
	// frameOverhead is what a frame takes beside its payload.
	frameOverhead = 256
)

// Backlogs holds the frames that wait for the clients of one server. A payload that
// several wait for counts once. When all together are over their bound, the client that
// has been stuck the longest is dropped. The zero value is ready.
type Backlogs[Frame any] struct {
	mu    sync.Mutex
	bytes int
	// pushed counts all frames ever, which gives each its age.
	pushed  int
	holders map[*byte]int
	waiting map[*Backlog[Frame]]bool
}

// A Backlog is the frames that wait for one client.
type Backlog[Frame any] struct {
	all    *Backlogs[Frame]
	drop   func()
	frames []waitingFrame[Frame]
	bytes  int
	closed bool
}

type waitingFrame[Frame any] struct {
	frame   Frame
	payload []byte
	number  int
}

// Open returns the backlog of a new client. drop cuts the client off, and must not block.
func (all *Backlogs[Frame]) Open(drop func()) *Backlog[Frame] {
	return &Backlog[Frame]{all: all, drop: drop}
}

// Push queues a frame, whose bulk is payload. It never blocks.
func (b *Backlog[Frame]) Push(frame Frame, payload []byte) {
	all := b.all
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(b.frames) > 0 && b.bytes-len(b.frames[0].payload) > ClientBytes {
		b.close()
	}
	if b.closed {
		return
	}
	if all.waiting == nil {
		all.waiting, all.holders = map[*Backlog[Frame]]bool{}, map[*byte]int{}
	}
	all.pushed++
	all.waiting[b] = true
	b.frames = append(b.frames, waitingFrame[Frame]{frame, payload, all.pushed})
	b.count(payload, 1)
	for all.bytes > allClientsBytes {
		oldest := b
		for other := range all.waiting {
			if oldest.closed || other.frames[0].number < oldest.frames[0].number {
				oldest = other
			}
		}
		oldest.close()
	}
}

// count books a frame that comes, with a sign of 1, or goes, with -1.
func (b *Backlog[Frame]) count(payload []byte, sign int) {
	b.bytes += sign * (len(payload) + frameOverhead)
	b.all.bytes += sign * frameOverhead
	if len(payload) == 0 {
		return
	}
	id := &payload[0]
	before := b.all.holders[id]
	b.all.holders[id] += sign
	if before == 0 || before+sign == 0 {
		b.all.bytes += sign * min(len(payload), maxFrameWeight)
	}
	if before+sign == 0 {
		delete(b.all.holders, id)
	}
}

// Next returns the oldest frame, which counts until [Backlog.Sent].
func (b *Backlog[Frame]) Next() (frame Frame, ok bool) {
	b.all.mu.Lock()
	defer b.all.mu.Unlock()
	if len(b.frames) == 0 {
		return frame, false
	}
	return b.frames[0].frame, true
}

// Sent removes the oldest frame.
func (b *Backlog[Frame]) Sent() {
	b.all.mu.Lock()
	defer b.all.mu.Unlock()
	if len(b.frames) > 0 {
		b.pop()
	}
}

// Bytes returns how much waits.
func (b *Backlog[Frame]) Bytes() int {
	b.all.mu.Lock()
	defer b.all.mu.Unlock()
	return b.bytes
}

// Close drops the client, and all that waits for it.
func (b *Backlog[Frame]) Close() {
	b.all.mu.Lock()
	defer b.all.mu.Unlock()
	b.close()
}

func (b *Backlog[Frame]) close() {
	for len(b.frames) > 0 {
		b.pop()
	}
	b.closed = true
	b.drop()
}

func (b *Backlog[Frame]) pop() {
	b.count(b.frames[0].payload, -1)
	b.frames[0] = waitingFrame[Frame]{}
	b.frames = b.frames[1:]
	if len(b.frames) == 0 {
		delete(b.all.waiting, b)
	}
}
