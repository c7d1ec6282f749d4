package signal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
)

// Guide implements [channel.Guide]. It links signal-cli to the number, as Signal Desktop is linked.
func (b *Bot) Guide(ctx context.Context, s *channel.Setup) error {
	if p, ours := b.client.(*program); ours {
		if err := p.link(ctx, s); err != nil {
			return err
		}
	}
	number := b.options.Number
	own := b.options.SelfChat || normal(s.Owner) == number
	if !own && !s.Owned && s.Owner == "" {
		// On the owner's own number, the bot would otherwise send their contacts pairing codes.
		answer, err := s.Ask(fmt.Sprintf("Is %s for the assistant alone, and not your own number? [y/N] ", number))
		if errors.Is(err, io.EOF) {
			return errors.New("say who the owner is with --owner NUMBER; that may be the linked number itself")
		} else if err != nil {
			return err
		}
		own = !strings.HasPrefix(strings.ToLower(answer), "y")
	}
	if own {
		s.Values["selfChatMode"], s.Owner = "true", number
		s.Say("Write to the assistant in Note to Self. It neither hears nor writes in your other chats.")
	}
	return nil
}

func (p *program) link(ctx context.Context, s *channel.Setup) error {
	if linked, err := p.linked(); linked || err != nil {
		return err
	}
	cmd, logged, err := p.command(ctx, "link", "--name", "Chela")
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	var number string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "sgnl://") {
			s.Say(fmt.Sprintf("On the phone of %s, open Signal, Settings, Linked devices, and scan this:", p.number))
			err = s.ShowQR(lines.Text())
		} else if named, ok := strings.CutPrefix(lines.Text(), "Associated with: "); ok {
			number = named
		}
		if err != nil {
			cmd.Kill()
		}
	}
	if exit := cmd.Wait(); exit != nil {
		return errors.Join(err, logged.explain(exit))
	}
	if number != p.number {
		return fmt.Errorf("the phone that was linked has the number %s, and not %s; run this again with that number, or unlink Chela on that phone", number, p.number)
	}
	return nil
}

// FindUser implements [channel.UserFinder].
func (b *Bot) FindUser(_ context.Context, written string) (string, error) {
	switch id := normal(written); {
	case id == b.options.Number && !b.options.SelfChat:
		return "", fmt.Errorf("%s is the bot's number; give the one that you write from, or start again with --owner %[1]s if it is your own", id)
	case isNumber(id), uuidPattern().MatchString(strings.TrimPrefix(id, uuidPrefix)):
		return id, nil
	}
	return "", fmt.Errorf("%q is nobody on Signal; write the number with its country code, such as +15557654321", written)
}
