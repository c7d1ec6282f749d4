package openclaw

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A mark says how far a conversation was imported. Its JSON form is a stored format.
type mark struct {
	Conversation turn.ConversationID `json:"conversation"`
	// Step is the last one imported, and Entry the conversation's end at the time.
	Step  string        `json:"step"`
	Entry store.EntryID `json:"entry"`
}

func (im *importer) importSessions(ctx context.Context) error {
	var records []record
	for _, agent := range im.agentFolders() {
		found := im.records(agent)
		if len(found) > 0 && !slices.ContainsFunc(im.ours.AgentList(), func(a config.Agent) bool { return strings.EqualFold(a.ID, agent) }) {
			im.warn("The config has no agent %s. Its sessions can be read, and go on once you add it.", agent)
		}
		records = append(records, found...)
	}
	for i, r := range records {
		if err := cmp.Or(context.Cause(ctx), im.importRecord(r)); err != nil {
			return err
		}
		im.Progress("sessions", i+1, len(records))
	}
	return nil
}

func (im *importer) importRecord(r record) error {
	what := "session " + cmp.Or(r.key, r.SessionID)
	lines, err := r.read()
	if err != nil {
		im.skip(what, "its transcript cannot be read: %v", err)
		return nil
	}
	t, to := parseTranscript(lines), im.homeOf(r)
	if t.torn > 0 {
		im.skip("damaged lines of "+what, "%d cannot be read; the rest is imported", t.torn)
	}
	if t.foreign > 0 {
		im.skip("attachments of "+what, "%d are neither text nor a picture", t.foreign)
	}
	// Newest first, since each past conversation goes before those that the session has.
	slices.Reverse(t.conversations)
	return im.db.Update(func(tx *store.Tx) error {
		for i, c := range append(t.conversations, t.abandoned) {
			if err := im.importConversation(tx, r, to, c, r.current && i == 0); err != nil {
				return err
			}
		}
		return nil
	})
}

func (im *importer) importConversation(tx *store.Tx, r record, to home, c conversation, current bool) error {
	note := store.State[mark]("openclaw conversation " + r.agent + " " + r.SessionID + " " + c.name)
	m, err := note.Get(tx.Reader)
	if err != nil {
		return err
	}
	steps := c.steps
	switch {
	case m.Conversation != 0:
		// OpenClaw may have gone on since. That is added only if Chela has not.
		done := slices.IndexFunc(steps, func(s step) bool { return s.id == m.Step })
		last, err := tx.LastEntry(m.Conversation)
		steps = steps[done+1:]
		if len(steps) == 0 || errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if last != m.Entry || done < 0 && m.Step != "" {
			im.skip("new messages of session "+string(to.key), "it has taken another course in Chela since the last import")
			return nil
		}
	case len(steps) == 0 && !current:
		return nil
	default:
		began := time.UnixMilli(int64(r.UpdatedAt))
		if len(steps) > 0 {
			began = steps[0].time
		}
		if err := tx.AsOf(began, func() (err error) {
			m.Conversation, err = tx.AddConversation(to.key, to.user, current)
			if err != nil || !current {
				return err
			}
			return im.describe(tx, r, to)
		}); err != nil {
			return err
		}
		im.Conversations++
	}
	for _, s := range steps {
		if err := tx.AsOf(s.time, func() error { return errors.Join(im.addStep(tx, &m, s), tx.Touch(to.key)) }); err != nil {
			return err
		}
	}
	if c.untrusted || to.mixed {
		err = tx.NoteOutside(m.Conversation, "outside text in the history from OpenClaw")
	}
	return errors.Join(err, note.Set(tx, m))
}

func (im *importer) describe(tx *store.Tx, r record, to home) error {
	session, err := tx.Session(to.key)
	if err != nil {
		return err
	}
	session.Label = cmp.Or(session.Label, r.Label, r.Subject)
	var choice store.ModelChoice
	if r.ModelOverride != "" && r.ProviderOverride != "" {
		choice.Model = r.ProviderOverride + "/" + r.ModelOverride
	}
	if level, err := llm.ParseLevel(r.ThinkingLevel); err == nil {
		choice.Think = level
	}
	if choice != (store.ModelChoice{}) {
		err = tx.ChooseModel(to.key, to.user, choice)
	}
	return errors.Join(err, tx.Describe(session))
}

func (im *importer) addStep(tx *store.Tx, m *mark, s step) error {
	m.Step = s.id
	if s.summary != "" {
		kept, err := tx.LastEntries(m.Conversation, m.Entry+1, s.kept)
		point := store.Checkpoint{Through: m.Entry, First: m.Entry + 1, Summary: im.secrets.Redact(s.summary), Compacted: s.tokens}
		if len(kept) > 0 {
			point.First = kept[0].ID
		}
		return errors.Join(err, tx.AddCheckpoint(m.Conversation, point))
	}
	// OpenClaw's model could read its keys, and Chela's must not.
	message := s.message
	message.Text = im.secrets.Redact(message.Text)
	for i := range message.Calls {
		message.Calls[i].Args = im.secrets.Redact(message.Calls[i].Args)
	}
	for i := range message.Thoughts {
		message.Thoughts[i].Text = im.secrets.Redact(message.Thoughts[i].Text)
	}
	entries, err := tx.Append(m.Conversation, "", message)
	if err == nil {
		m.Entry = entries[0].ID
		im.Messages++
	}
	return err
}
