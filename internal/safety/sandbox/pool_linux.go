package sandbox

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// keepWarm is how long a supervisor waits for its session's next command, and maxWarm how many do.
	keepWarm = 3 * time.Minute
	maxWarm  = 4
)

// A Pool keeps the supervisors of sessions, so that a session's commands share a loopback and
// start quickly. Its zero value is ready, and it outlasts any one [Sandbox]. It holds no goroutine.
type Pool struct {
	mu       sync.Mutex
	sessions map[sessionKey]*session
	closed   bool
}

type sessionKey struct {
	name  string
	level Level
}

// A session lasts for as long as it has a supervisor.
type session struct {
	key     sessionKey
	helpers []*helper
	// holders counts its helpers, and those that are about to start.
	holders  int
	loopback netip.Addr
	// starting is held while a supervisor starts, since the first makes the namespaces of all.
	starting   sync.Mutex
	namespaces []*os.File
}

// take returns a supervisor of a session that can run a plan, and starts one if none waits.
func (pool *Pool) take(name string, p *plan) (*helper, error) {
	given, fits := p.setup()
	s, h := pool.find(sessionKey{name, p.Level}, fits)
	if h != nil {
		return h, nil
	}
	if p.Level == Landlock {
		given.Loopback = s.loopback
	}
	s.starting.Lock()
	h, made, err := startHelper(given, p.Cgroup, s.namespaces)
	s.namespaces = append(s.namespaces, made...)
	s.starting.Unlock()

	pool.mu.Lock()
	defer pool.mu.Unlock()
	if err != nil {
		pool.letGo(s)
		return nil, err
	}
	h.session, h.fits, s.helpers = s, fits, append(s.helpers, h)
	return h, nil
}

// find returns a session with a supervisor that fits, or else holds the session for a new one.
func (pool *Pool) find(key sessionKey, fits string) (*session, *helper) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	s := pool.sessions[key]
	if s == nil {
		if s = (&session{key: key, loopback: newLoopback()}); pool.sessions == nil {
			pool.sessions = map[sessionKey]*session{}
		}
		pool.sessions[key] = s
	}
	for _, h := range s.helpers {
		if h.idle != nil && h.fits == fits && h.alive() {
			h.idle.Stop()
			h.idle = nil
			return s, h
		}
	}
	s.holders++
	return s, nil
}

func (pool *Pool) letGo(s *session) {
	if s.holders--; s.holders == 0 {
		closeFiles(s.namespaces)
		delete(pool.sessions, s.key)
	}
}

// release takes a supervisor back after its command. Its error is that of [helper.close].
func (pool *Pool) release(h *helper, spent bool) error {
	pool.mu.Lock()
	if spent || pool.closed {
		pool.remove(h)
		pool.mu.Unlock()
		return h.close()
	}
	since := time.Now()
	h.idleSince, h.idle = since, time.AfterFunc(keepWarm, func() {
		pool.retire(func(idle []*helper) []*helper {
			return slices.DeleteFunc(idle, func(other *helper) bool { return other != h || other.idleSince != since })
		})
	})
	pool.mu.Unlock()
	pool.retire(func(idle []*helper) []*helper { return idle[:max(0, len(idle)-maxWarm)] })
	return nil
}

func (pool *Pool) remove(h *helper) {
	s := h.session
	s.helpers = slices.DeleteFunc(s.helpers, func(other *helper) bool { return other == h })
	pool.letGo(s)
}

// retire ends those that choose picks among the idle supervisors, which it gets longest idle first.
func (pool *Pool) retire(choose func(idle []*helper) []*helper) {
	pool.mu.Lock()
	var idle []*helper
	for _, s := range pool.sessions {
		idle = append(idle, slices.DeleteFunc(slices.Clone(s.helpers), func(h *helper) bool { return h.idle == nil })...)
	}
	slices.SortFunc(idle, func(a, b *helper) int { return a.idleSince.Compare(b.idleSince) })
	chosen := choose(idle)
	for _, h := range chosen {
		h.idle.Stop()
		pool.remove(h)
	}
	pool.mu.Unlock()
	for _, h := range chosen {
		_ = h.close() // No command is there to have used too much.
	}
}

// Close ends the idle supervisors, and each other one after its command.
func (pool *Pool) Close() {
	pool.mu.Lock()
	pool.closed = true
	pool.mu.Unlock()
	pool.retire(func(idle []*helper) []*helper { return idle })
}

// Dial connects to a port on the loopback of a session's commands, or returns [ErrNoServer].
func (pool *Pool) Dial(name string, port uint16) (net.Conn, error) {
	pool.mu.Lock()
	var helpers []*helper
	for _, level := range levels {
		if s := pool.sessions[sessionKey{name, level}]; s != nil {
			helpers = append(helpers, s.helpers...)
		}
	}
	// Only a command that runs can listen, and no proxy is anybody's server.
	isProxy := slices.ContainsFunc(helpers, func(h *helper) bool { return h.proxyPort == port })
	helpers = slices.DeleteFunc(helpers, func(h *helper) bool { return h.idle != nil || isProxy })
	pool.mu.Unlock()
	for _, h := range helpers {
		passed, err := h.call(request{Dial: int(port)})
		if len(passed) == 1 {
			defer passed[0].Close()
			return net.FileConn(passed[0])
		} else if !errors.Is(err, errSupervisorGone) {
			break
		}
	}
	return nil, ErrNoServer
}
