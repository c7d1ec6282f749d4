package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/chela-agent/chela/internal/provider/localmodel"
)

var errDeclined = errors.New("declined")

// provideLocal downloads Ollama and a model, as far as they are missing. One question
// covers both.
func (s *Setup) provideLocal(ctx context.Context, model string) error {
	if ready, err := s.Local.Ready(model); ready || err != nil {
		return err
	}
	if !s.Consent && !s.Interactive {
		return errDeclined
	}
	plan, err := s.Local.Plan(ctx, model)
	if err != nil {
		return err
	}
	if err := s.confirm(ctx, plan); err != nil {
		return err
	}
	// A conversion that is interrupted has gigabytes to remove before the process ends.
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	err = s.Local.Apply(ctx, plan, s.Console.Progress)
	if err != nil && ctx.Err() != nil {
		s.say("What has arrived and was not being converted stays in %s, and the next run goes on from it.", s.Local.Dir)
		return fmt.Errorf("the download was %w", ErrInterrupted)
	}
	return err
}

func (s *Setup) confirm(ctx context.Context, plan *localmodel.Plan) error {
	s.say("Chela can run a model on this machine, with no account or key. It would:\n  - %s", strings.Join(plan.Steps, "\n  - "))
	for _, note := range plan.Notes {
		s.say("%s", note)
	}
	if s.Consent {
		return nil
	}
	answer, err := s.ask(ctx, "Go ahead? [Y/n] ", false)
	if err == nil && !slices.Contains([]string{"", "y", "yes"}, strings.ToLower(answer)) {
		return errDeclined
	}
	return err
}
