package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/provider/localmodel"
)

var (
	// ErrInterrupted is what a [Console] returns for Ctrl-C.
	ErrInterrupted = errors.New("interrupted")
	// ErrLeft says that the person left the first-run question without a model.
	ErrLeft = errors.New("no model was set up; run `chela onboard` to choose one")
)

// A modelSource is one answer to the first-run question.
type modelSource struct {
	option
	// take returns a model that is ready, or errDeclined if the person went back.
	take func(context.Context) (finding, error)
}

// chooseModel asks how to get a model, until one of the ways has led to one.
func (s *Setup) chooseModel(ctx context.Context) (finding, error) {
	sources := []modelSource{
		{option{"key", "Paste an API key (Anthropic, OpenAI, Google, OpenRouter and others)"}, s.pasteKey},
		{option{"chatgpt", "Continue with ChatGPT (uses your Plus or Pro plan)"}, s.continueWithChatGPT},
		{option{"local", "Run a model on this machine (no account; a download of a few GB)"}, s.runLocally},
	}
	var options []option
	for _, w := range sources {
		options = append(options, w.option)
	}
	for {
		var f finding
		i, err := s.choose(ctx, "Chela needs a model. How do you want to get one?", "Ctrl-D leaves", options)
		if err == nil {
			f, err = sources[i].take(ctx)
		}
		switch {
		case err == nil:
			return f, nil
		case ctx.Err() != nil, errors.Is(err, ErrInterrupted), errors.Is(err, errEndOfInput):
			return finding{}, ErrLeft
		case errors.Is(err, errConsole):
			return finding{}, err
		case !errors.Is(err, errDeclined):
			s.say("That did not work: %v", err)
		}
		s.say("")
	}
}

func (s *Setup) runLocally(ctx context.Context) (finding, error) {
	f := finding{provider: localmodel.Provider, model: s.Config.LocalModel.Model, source: "on this machine"}
	return f, s.provideLocal(ctx, f.model)
}

var (
	// errEndOfInput is Ctrl-D. It is not [io.EOF], which a broken connection wraps too.
	errEndOfInput = errors.New("the input ended")
	errConsole    = errors.New("cannot read the terminal")
)

// ask is [Console.Ask] with errors that cannot be mistaken for the failure of a way.
func (s *Setup) ask(ctx context.Context, question string, hidden bool) (string, error) {
	answer, err := s.Console.Ask(ctx, question, hidden)
	switch {
	case errors.Is(err, io.EOF):
		return "", errEndOfInput
	case err != nil && !errors.Is(err, ErrInterrupted) && ctx.Err() == nil:
		return "", fmt.Errorf("%w: %w", errConsole, err)
	}
	return answer, err
}

// An option is a line of a menu. It is chosen by its number or by its name.
type option struct{ name, label string }

// choose shows a menu and returns the index of the option that is chosen. No option is a
// default, so that a stray Enter chooses nothing.
func (s *Setup) choose(ctx context.Context, title, hint string, options []option) (int, error) {
	s.say("%s", title)
	for i, o := range options {
		s.say("  %d. %s", i+1, o.label)
	}
	for {
		answer, err := s.ask(ctx, fmt.Sprintf("Choose 1 to %d (%s): ", len(options), hint), false)
		if err != nil {
			return 0, err
		}
		answer = strings.TrimFunc(answer, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		for i, o := range options {
			if answer == strconv.Itoa(i+1) || strings.EqualFold(answer, o.name) {
				return i, nil
			}
		}
		// The answer is not repeated, since it may be a key that was pasted too early.
		if answer != "" {
			s.say("Type one of the numbers, then Enter.")
		}
	}
}
