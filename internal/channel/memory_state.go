package channel

import "sync"

// MemoryState is a [chat.State] for a channel that is only being tried. Its zero value is ready.
type MemoryState struct{ values sync.Map }

// Get implements [chat.State].
func (s *MemoryState) Get(key string) (string, error) {
	value, _ := s.values.Load(key)
	text, _ := value.(string)
	return text, nil
}

// Set implements [chat.State].
func (s *MemoryState) Set(key, value string) error {
	s.values.Store(key, value)
	return nil
}
