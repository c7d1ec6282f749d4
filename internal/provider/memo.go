package provider

import "sync"

const memoSize = 256

// A memo remembers what could be found out again. When full, it forgets one entry
// at random. Its zero value is ready, and it is safe for concurrent use.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.entries[key]
	return value, ok
}

// keep stores value unless key has one, and returns the one that stands.
func (m *memo[K, V]) keep(key K, value V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.entries[key]; ok {
		return known
	}
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	for old := range m.entries {
		if len(m.entries) < memoSize {
			break
		}
		delete(m.entries, old)
	}
	m.entries[key] = value
	return value
}
