package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/download"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// notesWorthAnOffer is how many notes make the offer due in a home whose first run made none.
const notesWorthAnOffer = 10

// offerState is where the offer to fetch the built-in model stands. An upgrade makes it due.
const offerState = store.State[standing]("offer of search by meaning")

type standing struct {
	Due bool `json:"due,omitzero"`
	// Settled says that the owner has been asked, or has answered unasked.
	Settled bool `json:"settled,omitzero"`
	// Fetching is who has agreed to a download that has not ended.
	Fetching *turn.Authority `json:"fetching,omitzero"`
}

// modelFiles are those of the built-in model.
type modelFiles interface {
	Installed() bool
	Size() int64
	Install(context.Context, download.Progress) error
}

// An offer asks the owner whether to fetch the built-in model, and does so.
type offer struct {
	env   *feature.Env
	files modelFiles
	// asks is false if the owner wants no question.
	asks   bool
	agreed chan struct{}
}

func newOffer(env *feature.Env, files modelFiles, asks bool) *offer {
	// A command that began before a reload wakes the work that has begun since.
	agreed := feature.Reuse(env, "fetching the embedding model", nil, func() (chan struct{}, func() error) { return make(chan struct{}, 1), nil })
	return &offer{env, files, asks, agreed}
}

// Pitch says what the built-in model is for, and what it takes.
func Pitch(bytes int64) string {
	return fmt.Sprintf(`Memory is searched by keywords now, so "the heating" does not find a note on the boiler. A small model can search by meaning, also across languages. It is a download of %s. It is free, and notes stay on this machine.`, download.InBytes(bytes))
}

// makeIfDue asks, once, in the direct chat of an owner who has just written there. The offer may be nil.
func (o *offer) makeIfDue(by turn.Authority, seen *watch) error {
	if o == nil || !o.asks || by.Role != turn.Owner || !by.HasChat() || by.InGroup() {
		return nil
	}
	isDue := func(s standing) bool {
		return !s.Settled && (s.Due || seen != nil && seen.noteCount >= notesWorthAnOffer)
	}
	if s, err := offerState.GetOrReset(o.env.DB.Reader); err != nil || !isDue(s) {
		return err
	}
	return o.env.DB.Update(func(tx *store.Tx) error {
		if s, err := offerState.GetOrReset(tx.Reader); err != nil || !isDue(s) {
			return err
		}
		question := chat.Reply{
			Text:    Pitch(o.files.Size()) + "\n\nShall I fetch it? Send `/recall install` or `/recall decline`.",
			Buttons: []chat.Button{{Label: "Fetch it", Command: "/recall install"}, {Label: "No", Command: "/recall decline"}},
		}
		return errors.Join(tx.QueueDelivery("", by.Address, question), offerState.Set(tx, standing{Settled: true}))
	})
}

// fetchWhenAgreed also goes on with a download that a restart has cut. It calls fetched with who agreed.
func (o *offer) fetchWhenAgreed(ctx context.Context, fetched func(turn.Authority)) {
	for ctx.Err() == nil {
		if err := o.fetch(ctx, fetched); err != nil && ctx.Err() == nil {
			o.env.Log.Error("cannot record the download of the embedding model; /recall install tries again", "error", err)
		}
		select {
		case <-o.agreed:
		case <-ctx.Done():
		}
	}
	wake(o.agreed) // The word may have been meant for the next config's work.
}

func (o *offer) fetch(ctx context.Context, fetched func(turn.Authority)) error {
	s, err := offerState.GetOrReset(o.env.DB.Reader)
	if err != nil || s.Fetching == nil {
		return err
	}
	text := "I search memory by meaning now."
	if err := o.files.Install(ctx, func(int64, int64) {}); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		o.env.Log.Warn("cannot fetch the embedding model", "error", err)
		text = fmt.Sprintf("The download has failed: %s.\n\n`/recall install` goes on from where that stopped.", markdown.Literal(o.env.Secrets.Redact(err.Error())))
	} else {
		fetched(*s.Fetching)
	}
	return o.env.DB.Update(func(tx *store.Tx) error {
		// Another node may have ended first.
		s, err := offerState.GetOrReset(tx.Reader)
		if err == nil && s.Fetching != nil && s.Fetching.HasChat() {
			err = tx.QueueDelivery("", s.Fetching.Address, chat.Reply{Text: text})
		}
		return errors.Join(err, offerState.Set(tx, standing{Settled: true}))
	})
}

func (m *Memory) recallCommand(c Config) feature.Command {
	run := func(tx *store.Tx, call feature.Call) (string, error) {
		if m.offer == nil && c.Provider != "" {
			return "I search memory by keywords, and by meaning with the provider that agents.defaults.memorySearch names.", nil
		} else if m.offer == nil {
			return "I search memory by keywords alone, since agents.defaults.memorySearch gives vectors no weight.", nil
		}
		return m.offer.command(tx, call)
	}
	return feature.Command{Name: "recall", Description: "show how I search memory, or fetch the model for search by meaning", OwnerOnly: true, Run: run}
}

func (o *offer) command(tx *store.Tx, call feature.Call) (string, error) {
	s, err := offerState.GetOrReset(tx.Reader)
	size := download.InBytes(o.files.Size())
	switch word := strings.ToLower(strings.TrimSpace(call.Args)); {
	case err != nil:
		return "", err
	case word != "" && word != "install" && word != "decline":
		return "", turn.Notice("Send /recall to see how I search memory, `/recall install` or `/recall decline`.")
	case word == "install":
		tx.AfterCommit(func() { wake(o.agreed) })
		then := "/recall shows when that is done."
		if call.HasChat() {
			then = "I will say when that is done."
		}
		return fmt.Sprintf("I am fetching the model (%s). %s", size, then), errors.Join(
			offerState.Set(tx, standing{Settled: true, Fetching: &call.Authority}),
			tx.Audit(store.AuditRecord{Kind: "recall.install", Who: call.User(), What: "the embedding model"}))
	case s.Fetching != nil:
		return "I am fetching the model for search by meaning, and search by keywords until then.", nil
	case o.files.Installed():
		return "I search memory by keywords and by meaning, with a model on this machine.", nil
	case word == "decline":
		return "I will not ask again. `/recall install` fetches it if you change your mind.", offerState.Set(tx, standing{Settled: true})
	}
	return Pitch(o.files.Size()) + "\n\n`/recall install` fetches it.", nil
}
