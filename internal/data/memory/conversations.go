package memory

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// A conversation is read like a file in this folder, whose lines are its entries.
const conversationDir = "sessions/"

const entriesPerRead = 500

// shortPath shortens a conversation's path to the start of its UUID, which is enough to tell it
// from a person's others.
func shortPath(path string) string {
	if id, ok := strings.CutPrefix(path, conversationDir); !ok || uuid.Validate(id) != nil {
		return path
	}
	return textfile.Head(path, len(conversationDir)+len("3f9a1c2e-7b41"))
}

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

// A user's message begins with its time and, among other things, its sender.
var (
	messageStamp = lazy.Regexp(`^\[\w{3} \d{4}-\d\d-\d\d (?:"(?:[^"\\]|\\.)*"|[^\]\n])*\] `)
	senderName   = lazy.Regexp(`, from "(?:[^"\\]|\\.)*"`)
)

// personLabel begins each chunk of what a person has said.
const personLabel = string(llm.User)

// cutMessage leaves out a message's stamp, whose words would match any question about a date. In a
// group it keeps the sender's name.
func (m *Memory) cutMessage(e store.Entry, past store.Past) []index.Chunk {
	label, text := string(e.Message.Role), m.Secrets.Redact(e.Message.Text)
	var quoted string
	if e.Message.Role == llm.User {
		stamp := messageStamp().FindString(text)
		if text = text[len(stamp):]; past.Session.IsGroup() {
			label += senderName().FindString(stamp)
		}
		// A quoted message of Chela's may have passed on another person's words, or a page's.
		text, quoted = chat.CutQuote(text)
	}
	chunks := m.cut(label+": ", text, index.At(e.Time))
	own := len(chunks)
	if quoted != "" {
		chunks = append(chunks, m.cut(label+": ", strings.TrimSpace(quoted), index.At(e.Time))...)
	}
	for i := range chunks {
		chunks[i].First, chunks[i].Last, chunks[i].Untrusted = int(e.ID), int(e.ID), !e.Message.Own || i >= own
	}
	return chunks
}

// isAside reports whether a message is only a remark of Chela's to the model.
func isAside(m llm.Message) bool {
	return m.Relayed && strings.HasPrefix(m.Text, "(") && strings.HasSuffix(m.Text, ")")
}

func isMessage(c index.Chunk) bool { return strings.HasPrefix(c.Path, conversationDir) }

// isReply reports whether a chunk is of what the assistant has said.
func isReply(c index.Chunk) bool { return isMessage(c) && !strings.HasPrefix(c.Text, personLabel) }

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
			if !isAside(e.Message) {
				change.Chunks = append(change.Chunks, u.cutMessage(e, past)...)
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
	var named []store.Past
	for whole, past := range pasts {
		if path == whole || path == shortPath(whole) {
			named = append(named, past)
		}
	}
	if len(named) != 1 || !m.Conversations {
		return "", "", fmt.Errorf("there is no conversation %s; use a path that memory_search gave", path)
	}
	past := named[0]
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
