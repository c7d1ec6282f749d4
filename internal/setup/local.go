package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/localmodel"
)

var errDeclined = errors.New("declined")

// provideLocal installs Ollama and downloads a model, as far as they are missing.
// One question covers both.
func (s *Setup) provideLocal(ctx context.Context, model string) (err error) {
	var plan []string
	var installer localmodel.Installer
	if _, err := s.Local.Program(); errors.Is(err, localmodel.ErrNotInstalled) {
		if installer = s.Local.Installer(); installer == nil {
			return err
		}
		plan = append(plan, "install Ollama with "+installer[0])
	} else if err != nil {
		return err
	}
	missing := !slices.Contains(s.Local.Models(), model)
	if missing {
		plan = append(plan, fmt.Sprintf("download %s (%s) into %s", model, origin(model), s.Local.Dir))
	}
	if len(plan) == 0 {
		return nil
	}
	if err := s.confirm(ctx, plan); err != nil {
		return err
	}
	if installer != nil {
		s.say("Running %s", strings.Join(installer, " "))
		if err := installer.Run(ctx, s.Console); err != nil {
			return err
		}
	}
	if !missing {
		return nil
	}
	defer func() { err = errors.Join(err, s.Local.Close()) }()
	update, done := s.Console.Progress(model)
	defer done()
	return s.Local.Download(ctx, model, update)
}

func origin(model string) string {
	switch {
	case model == config.DefaultLocalModel:
		return "about 2.5 GB, through Ollama"
	case localmodel.OnHub(model):
		return "from Hugging Face"
	default:
		return "through Ollama"
	}
}

func (s *Setup) confirm(ctx context.Context, plan []string) error {
	if s.Consent {
		return nil
	}
	if !s.Interactive {
		return errDeclined
	}
	s.say("Chela can run a model on this machine, with no account or key. It would:\n  - %s", strings.Join(plan, "\n  - "))
	answer, err := s.Console.Ask(ctx, "Go ahead? [Y/n] ", false)
	if errors.Is(err, io.EOF) || err == nil && !slices.Contains([]string{"", "y", "yes"}, strings.ToLower(answer)) {
		return errDeclined
	}
	return err
}
