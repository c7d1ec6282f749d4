package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/channel/telegram"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	tokenVar = "TELEGRAM_BOT_TOKEN"
	pairing  = "To become its owner, start Chela, write to the bot, and approve the code that it sends you:\n" +
		"  chela pairing approve telegram CODE --role owner"
)

var userID = regexp.MustCompile(`^[1-9]\d*$`)

// ConnectTelegram adds a bot and its owner, in at most two questions. It asks only
// for what the config lacks.
func (s *Setup) ConnectTelegram(ctx context.Context) error {
	bot := cmp.Or(s.Config.Channels.Telegram, telegram.NewConfig())
	if !bot.Enabled {
		s.say("Telegram is switched off by channels.telegram.enabled.")
		return nil
	}
	token := cmp.Or(string(bot.BotToken), s.Config.Vars.Get(tokenVar))
	var err error
	if token == "" {
		token, err = s.optional(ctx, "To chat on Telegram, make a bot with @BotFather.", "Bot token (hidden; Enter skips): ", true)
		if token == "" || err != nil {
			return err
		}
	}
	name, err := s.botName(ctx, token, bot.APIRoot)
	if err != nil {
		return err
	}
	if bot.BotToken == "" {
		// The variable comes first, so that the config never names one that is unset.
		if err := config.SetVar(s.Config.Home, tokenVar, token); err != nil {
			return err
		}
		if err := config.Edit(s.Config.Home, config.SetString("${"+tokenVar+"}", "channels", "telegram", "botToken")); err != nil {
			return err
		}
		s.say("Saved the token in %s.", s.file(config.EnvName))
	}
	s.say("Your bot is @%s.", name)
	if slices.Contains(slices.Collect(maps.Values(bot.UserRoles)), turn.Owner) {
		return nil
	}
	return s.nameOwner(ctx)
}

func (s *Setup) botName(ctx context.Context, token, apiRoot string) (string, error) {
	bot, err := telegram.New(telegram.Options{Token: token, APIRoot: apiRoot, Transport: s.HTTP.Transport})
	if err != nil {
		return "", err
	}
	name, err := bot.Username(ctx)
	if err != nil {
		return "", fmt.Errorf("check the bot token: %s; then run `chela onboard` again", strings.ReplaceAll(err.Error(), token, "TOKEN"))
	}
	return name, nil
}

func (s *Setup) nameOwner(ctx context.Context) error {
	id, err := s.optional(ctx, "The bot answers only people whom you let in.", "Your numeric Telegram id (Enter pairs by code instead): ", false)
	if err != nil {
		return err
	}
	if !userID.MatchString(id) {
		if id != "" {
			s.say("An id is a number; a name will not do, as it can change hands.")
		}
		s.say(pairing)
		return nil
	}
	if err := config.Edit(s.Config.Home, config.SetString(string(turn.Owner), "channels", "telegram", "userRoles", id)); err != nil {
		return err
	}
	s.say("Telegram user %s is the owner.", id)
	return nil
}

// optional asks a question that may go unasked or unanswered.
func (s *Setup) optional(ctx context.Context, intro, question string, hidden bool) (string, error) {
	if !s.Interactive {
		return "", nil
	}
	s.say("%s", intro)
	answer, err := s.Console.Ask(ctx, question, hidden)
	if errors.Is(err, io.EOF) {
		return "", nil
	}
	return answer, err
}
