package rpc

import (
	"cmp"
	"time"
)

// AgentRef names an agent, if not the default one.
type AgentRef struct {
	Agent string `json:"agentId,omitzero"`
}

// Done is the result of a method that has no other.
type Done struct {
	OK bool `json:"ok"`
}

// Paging picks a page of a list.
type Paging struct {
	Limit  int `json:"limit,omitzero"`
	Offset int `json:"offset,omitzero"`
}

// Page says where a page stands in its list.
type Page struct {
	Total      int  `json:"total"`
	Offset     int  `json:"offset"`
	Limit      int  `json:"limit"`
	HasMore    bool `json:"hasMore"`
	NextOffset *int `json:"nextOffset"`
}

// Paginate returns one page of a list.
func Paginate[T any](all []T, p Paging) ([]T, Page) {
	at := Page{Total: len(all), Offset: min(max(p.Offset, 0), len(all)), Limit: PageSize(p.Limit, 200)}
	end := min(at.Offset+at.Limit, len(all))
	at.HasMore = end < len(all)
	if at.HasMore {
		at.NextOffset = &end
	}
	return all[at.Offset:end], at
}

// PageSize returns the length of a page: that asked for, or else the usual one, up to 1,000.
func PageSize(asked, usual int) int { return min(cmp.Or(max(asked, 0), usual), 1000) }

// Millis returns a time as OpenClaw's clients read it. The zero time is 0.
func Millis(t time.Time) int64 { return max(t.UnixMilli(), 0) }
