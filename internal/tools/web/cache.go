package web

import (
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// What one cache holds at most.
const (
	cacheBytes   = 12 << 20
	cacheEntries = 64
)

// A cacheKey includes the conversation, so nobody reads what another has fetched.
type cacheKey struct {
	conversation turn.ConversationID
	request      string
}

type cacheEntry struct {
	key    cacheKey
	text   string
	expiry *time.Timer
}

// A cache keeps texts for a while, and drops the oldest when it is full. An idle one
// ends up empty.
type cache struct {
	ttl     time.Duration
	mu      sync.Mutex
	entries []*cacheEntry // oldest first
}

func (c *cache) get(key cacheKey) (text string, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.key == key {
			return e.text, true
		}
	}
	return "", false
}

func (c *cache) put(key cacheKey, text string) {
	if c.ttl == 0 || len(text) > cacheBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(func(e *cacheEntry) bool { return e.key == key })
	added := &cacheEntry{key: key, text: text}
	added.expiry = time.AfterFunc(c.ttl, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(func(e *cacheEntry) bool { return e == added })
	})
	c.entries = append(c.entries, added)
	for len(c.entries) > cacheEntries || c.size() > cacheBytes {
		oldest := c.entries[0]
		c.drop(func(e *cacheEntry) bool { return e == oldest })
	}
}

func (c *cache) size() (bytes int) {
	for _, e := range c.entries {
		bytes += len(e.text)
	}
	return bytes
}

func (c *cache) drop(match func(*cacheEntry) bool) {
	if i := slices.IndexFunc(c.entries, match); i >= 0 {
		c.entries[i].expiry.Stop()
		c.entries = slices.Delete(c.entries, i, i+1)
	}
}
