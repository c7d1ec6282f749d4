package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/config"
)

// ConfirmZone asks a person at a terminal for their time zone, unless the config has one. A
// server's own is seldom its owner's, so only a zone that names a place is offered.
func (s *Setup) ConfirmZone(ctx context.Context) error {
	defaults := &s.Config.Agents.Defaults
	if !s.Interactive || !s.Terminal || s.Consent || defaults.UserTimezone != "" {
		return nil
	}
	question, guess := "Your city, for the time zone (Enter skips): ", zones.Name(time.Local)
	if !strings.Contains(guess, "/") || strings.HasPrefix(guess, "Etc/") {
		guess = ""
	} else {
		question = fmt.Sprintf("Your city, for the time zone (Enter takes %s): ", guess)
	}
	for {
		answer, err := s.Console.Ask(ctx, question, false)
		if answer == "" && err == nil {
			answer = guess
		}
		if answer == "" && err == nil || errors.Is(err, io.EOF) {
			s.say("Times are in %s until you send /timezone with your city.", zones.Name(time.Local))
			return nil
		} else if err != nil {
			return err
		}
		place, err := zones.Find(answer)
		if err != nil {
			s.say("That did not work: %v.", err)
			continue
		}
		defaults.UserTimezone = place.Zone.String()
		if err := config.Edit(s.Config.Home, config.SetString(defaults.UserTimezone, "agents", "defaults", "userTimezone")); err != nil {
			return fmt.Errorf("save the time zone: %w", err)
		}
		s.say("Your time zone is %s, where it is %s.", place.Zone, time.Now().In(place.Zone).Format("15:04"))
		return nil
	}
}
