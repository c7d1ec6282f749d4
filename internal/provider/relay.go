package provider

import "github.com/chela-agent/chela/internal/llm"

// A relay carries the pieces of all attempts at one reply to the caller.
type relay struct {
	stream func(llm.Delta)
	dirty  bool
}

func (r *relay) send(d llm.Delta) {
	if d != (llm.Delta{}) {
		r.dirty = true
		r.stream(d)
	}
}

// restart voids what earlier attempts sent, if they sent anything.
func (r *relay) restart() {
	if r.dirty {
		r.dirty = false
		r.stream(llm.Delta{Restart: true})
	}
}
