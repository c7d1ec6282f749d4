package memory

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/store"
)

// A conversation is read like a file in this folder, whose lines are its entries.
const conversationDir = "sessions/"

const entriesPerRead = 500

func (m *Memory) pastsOf(s Scope) (map[string]store.Past, error) {
	var among store.Among
	if s.Among != nil {
		var err error
		if among, err = s.Among(); err != nil {
			return nil, err
		}
	}
	all, err := m.DB.Pasts(s.Agent, among)
	pasts := map[string]store.Past{}
	for _, p := range all {
		if s.Recalls(p) {
			pasts[conversationDir+p.UUID] = p
		}
	}
	return pasts, err
}

func (m *Memory) spoken(e store.Entry) string {
	return string(e.Message.Role) + ": " + m.Secrets.Redact(e.Message.Text)
}

func (u *update) conversations(ctx context.Context, s Scope) (err error) {
	if u.pasts, err = u.pastsOf(s); err != nil {
		return err
	}
	for path, past := range u.pasts {
		if err := u.conversation(ctx, path, past); err != nil {
			return err
		}
		delete(u.unseen, path)
	}
	return nil
}

// conversation reads only what is new, since history is append-only.
func (u *update) conversation(ctx context.Context, path string, past store.Past) error {
	// What has been forgotten comes last in the stamp, so that a change of it has all read anew.
	stampAt := func(entry int64) string {
		if past.Forgotten == 0 {
			return u.stamp(entry)
		}
		return fmt.Sprint(u.stamp(entry), " ", past.Forgotten)
	}
	stamp := u.unseen[path]
	if stamp == stampAt(int64(past.Last)) {
		return nil
	}
	_, state, _ := strings.Cut(stamp, " ")
	state, _, _ = strings.Cut(state, " ")
	// A new conversation has no state, which gives zero.
	after, _ := strconv.ParseInt(state, 10, 64)
	if stamp != stampAt(after) || after > int64(past.Last) {
		after = 0
	}
	for more := true; more; {
		entries, err := u.DB.Spoken(past, store.EntryID(after), entriesPerRead)
		if err != nil {
			return err
		}
		change := index.Change{Path: path, Append: after > 0}
		for _, e := range entries {
			for _, c := range u.cut(u.spoken(e), e.Time.In(u.Zone).Format(time.DateOnly)) {
				c.First, c.Last = int(e.ID), int(e.ID)
				change.Chunks = append(change.Chunks, c)
			}
			after = int64(e.ID)
		}
		more = len(entries) == entriesPerRead
		if !more {
			after = int64(past.Last)
		}
		change.Stamp = stampAt(after)
		if err := u.add(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

func (m *Memory) getConversation(s Scope, path string, from, lines int) (text, outside string, err error) {
	pasts, err := m.pastsOf(s)
	if err != nil {
		return "", "", err
	}
	past, ok := pasts[path]
	if !ok || !m.Conversations {
		return "", "", fmt.Errorf("there is no conversation %s; use a path that memory_search gave", path)
	}
	entries, err := m.DB.Spoken(past, store.EntryID(from-1), lines)
	var out strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&out, "#%d %s\n", e.ID, m.spoken(e))
	}
	if past.Untrusted {
		outside = pastWithOutside
	}
	return out.String(), outside, err
}
