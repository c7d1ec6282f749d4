package dispatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A remoteEvent shows other nodes a turn in progress: its start, or one of its events.
type remoteEvent struct {
	Run   turn.RunID    `json:"run"`
	Root  turn.RunID    `json:"root,omitzero"`
	Start *turn.Request `json:"start,omitzero"`
	Event turn.Event    `json:"event,omitzero"`
	// Call and Args are the parts of the event that its JSON lacks.
	Call string `json:"call,omitzero"`
	Args string `json:"args,omitzero"`
}

var remoteEvents = store.NewTopic[remoteEvent]("glimpse")

// otherNodes is what a dispatcher knows of the turns on other nodes.
type otherNodes struct {
	mu        sync.Mutex
	observers map[turn.RunID]func(turn.Event)
	rescans   *lanes.Lanes[struct{}]
}

// Share makes the dispatcher one of several on its database. A worker also takes up
// turns that others have accepted or left.
func (d *Dispatcher) Share(worker bool) {
	e := &d.otherNodes
	e.observers = map[turn.RunID]func(turn.Event){}
	e.rescans = lanes.New(1, func(struct{}) time.Duration {
		if err := d.rescan(worker); err != nil {
			d.Log.Warn("cannot look for work that was missed", "error", err)
		}
		return lanes.Idle
	})
	d.DB.Subscribe(store.Rescan.On(e.rescans.Wake))
	d.DB.Subscribe(store.RunEnded.On(func(r turn.Result) { e.forget(r.Run) }))
	d.DB.Subscribe(store.Evicted.On(func(struct{}) {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, cancel := range d.cancels {
			cancel(turn.ErrShutdown)
		}
	}))
	d.DB.Subscribe(remoteEvents.On(func(g remoteEvent) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if g.Start != nil {
			e.observers[g.Run] = d.observer(g.Start)
			return
		}
		g.Event.Call, g.Event.Args = g.Call, g.Args
		if observe := e.observers[g.Run]; observe != nil {
			observe(g.Event)
		}
		d.show(g)
	}))
}

func (e *otherNodes) forget(run turn.RunID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.observers, run)
}

func (d *Dispatcher) observer(req *turn.Request) func(turn.Event) {
	if s := d.settings.Load(); s != nil && s.Observe != nil {
		return s.Observe(req)
	}
	return func(turn.Event) {}
}

// show passes an event to those who wait for its turn, or for the turn that it works for.
func (d *Dispatcher) show(g remoteEvent) {
	d.watchers.emit(g.Run, g.Event)
	if g.Root != "" && (g.Event.Kind == turn.EventApproval || g.Event.Kind == turn.EventNotice) {
		d.watchers.emit(g.Root, g.Event)
	}
}

// emitter returns the receiver of the events of a request that starts or resumes here.
func (d *Dispatcher) emitter(req *turn.Request) func(turn.Event) {
	run, observe := req.Run(), d.observer(req)
	if d.DB.Shared() {
		light := *req
		light.Images, light.Seed = nil, nil
		remoteEvents.Broadcast(d.DB, remoteEvent{Run: run, Start: &light})
	}
	return func(e turn.Event) {
		g := remoteEvent{Run: run, Root: req.Delegation.Root, Event: e, Call: e.Call, Args: e.Args}
		observe(e)
		d.show(g)
		remoteEvents.Broadcast(d.DB, g)
	}
}

// rescan does what announcements would have had done, if none were lost.
func (d *Dispatcher) rescan(worker bool) error {
	stopping, err := d.DB.StoppingRuns()
	if err != nil {
		return err
	}
	for _, run := range stopping {
		d.stop(run)
	}
	d.watchers.mu.Lock()
	watched := slices.Collect(maps.Keys(d.watchers.byRun))
	d.watchers.mu.Unlock()
	d.otherNodes.mu.Lock()
	watched = slices.AppendSeq(watched, maps.Keys(d.otherNodes.observers))
	d.otherNodes.mu.Unlock()
	ended, err := d.DB.EndedRuns(watched)
	for _, result := range ended {
		d.watchers.end(result)
		d.otherNodes.forget(result.Run)
	}
	if err != nil || !worker {
		return err
	}
	return d.Recover()
}
