package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/memory/builtin"
)

func (s *Setup) recallFiles() builtin.Files {
	return builtin.FilesOf(s.Config.Host, s.Config.Agents.Defaults.MemorySearch.Builtin.Mirror)
}

// OfferRecall asks a person at a terminal whether to fetch the model for search by meaning. A no
// is saved. A download that fails does not fail the set-up, since keywords work without it.
func (s *Setup) OfferRecall(ctx context.Context) error {
	c := &s.Config.Agents.Defaults.MemorySearch
	if !s.Interactive || !s.Terminal || s.Consent || !c.WantsBuiltin() || !c.Builtin.Offer || s.recallFiles().Installed() {
		return nil
	}
	s.say("%s", memory.Pitch(s.recallFiles().Size()))
	answer, err := s.ask(ctx, "Fetch it? [Y/n] ", false)
	switch {
	case errors.Is(err, errEndOfInput):
		return nil
	case err != nil:
		return err
	case !slices.Contains([]string{"", "y", "yes"}, strings.ToLower(answer)):
		s.say("`chela memory install` fetches it if you change your mind.")
		c.Builtin.Offer = false
		return config.Edit(s.Config.Home, config.Change{Path: []string{"agents", "defaults", "memorySearch", "builtin", "offer"}, Literal: "false"})
	}
	if err := s.InstallRecall(ctx); ctx.Err() != nil {
		return err
	} else if err != nil {
		s.say("%v", err)
	}
	return nil
}

// InstallRecall fetches the model for search by meaning, or repairs its files.
func (s *Setup) InstallRecall(ctx context.Context) error {
	if !s.Config.Agents.Defaults.MemorySearch.WantsBuiltin() {
		return errors.New("the model would not be used, since agents.defaults.memorySearch is off, names a provider or gives vectors no weight; change that first")
	}
	update, done := s.Console.Progress("Downloading " + builtin.Name)
	err := s.recallFiles().Install(ctx, update)
	done()
	if err != nil {
		return fmt.Errorf("the model for search by meaning was not fetched: %w; `chela memory install` goes on from where that stopped", err)
	}
	s.say("Memory is searched by meaning now.")
	return nil
}
