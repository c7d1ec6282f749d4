// Package lanes runs work that is ordered within a key and parallel across keys.
package lanes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A Step does the next piece of a key's work. It returns when to look at the key
// again: [Now], after a pause, or [Idle].
type Step[K comparable] func(key K) time.Duration

// What a [Step] may return besides a pause.
const (
	// Now sends the key to the back of the line.
	Now time.Duration = 0
	// Idle leaves the key alone until it is woken.
	Idle time.Duration = -1
)

// Lanes runs one step at a time for each key, and at most a fixed number in all.
// Only a running step holds a goroutine; an idle key holds nothing.
type Lanes[K comparable] struct {
	step Step[K]

	mu      sync.Mutex
	limit   int
	closed  bool
	lanes   map[K]*lane
	ready   []K
	running int
	// idle is closed when no step runs. It is nil if nobody waits for that.
	idle chan struct{}
}

type lane struct {
	running bool
	// woken says that the lane was woken while its step ran.
	woken bool
	// timer ends the lane's pause.
	timer *time.Timer
}

// New returns lanes that run up to limit steps at once.
func New[K comparable](limit int, step Step[K]) *Lanes[K] {
	return &Lanes[K]{step: step, limit: limit, lanes: map[K]*lane{}}
}

// Wake makes sure that a step for key starts after this call, cutting any pause
// short. It never blocks.
func (l *Lanes[K]) Wake(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch state := l.lanes[key]; {
	case l.closed:
	case state == nil:
		l.enqueue(key)
	case state.running:
		state.woken = true
	case state.timer != nil:
		state.timer.Stop()
		l.enqueue(key)
	}
	l.launch()
}

// SetLimit changes how many steps run at once. None that runs is cut short.
func (l *Lanes[K]) SetLimit(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = limit
	l.launch()
}

// WakeAll cuts every pause short.
func (l *Lanes[K]) WakeAll() {
	l.mu.Lock()
	keys := slices.Collect(maps.Keys(l.lanes))
	l.mu.Unlock()
	for _, key := range keys {
		l.Wake(key)
	}
}

func (l *Lanes[K]) enqueue(key K) {
	l.lanes[key] = &lane{}
	l.ready = append(l.ready, key)
}

func (l *Lanes[K]) launch() {
	for !l.closed && l.running < l.limit && len(l.ready) > 0 {
		key := l.ready[0]
		l.ready = l.ready[1:]
		l.lanes[key].running = true
		l.running++
		go func() { l.settle(key, l.step(key)) }()
	}
}

func (l *Lanes[K]) settle(key K, next time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case next == Now || l.lanes[key].woken:
		l.enqueue(key)
	case next == Idle || l.closed:
		delete(l.lanes, key)
	default:
		l.lanes[key] = &lane{timer: time.AfterFunc(next, func() { l.Wake(key) })}
	}
	l.running--
	l.launch()
	if l.running == 0 && l.idle != nil {
		close(l.idle)
		l.idle = nil
	}
}

// Drain waits until no step is running or ready, or until ctx ends. Keys that are
// pausing do not count.
func (l *Lanes[K]) Drain(ctx context.Context) {
	l.mu.Lock()
	if l.running == 0 {
		l.mu.Unlock()
		return
	}
	if l.idle == nil {
		l.idle = make(chan struct{})
	}
	idle := l.idle
	l.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// Close starts no more steps, calls interrupt, and waits for those that run.
func (l *Lanes[K]) Close(interrupt func()) {
	l.mu.Lock()
	l.closed = true
	for _, state := range l.lanes {
		if state.timer != nil {
			state.timer.Stop()
		}
	}
	l.mu.Unlock()
	interrupt()
	l.Drain(context.Background())
}
