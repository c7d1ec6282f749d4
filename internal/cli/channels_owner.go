package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

const pairingWait = 5 * time.Minute

// findUser returns the id of whom someone has named, and refuses what no sender could have.
func (a *accountSetup) findUser(ctx context.Context, adapter chat.Channel, written string) (string, error) {
	id := channel.WithoutService(a.Name, written)
	if finder, ok := chat.As[channel.UserFinder](adapter); ok {
		return finder.FindUser(ctx, id)
	}
	if !regexp.MustCompile(a.UserPattern).MatchString(id) {
		return "", fmt.Errorf("%q would match nobody; give your %s", written, a.OwnerID)
	}
	return id, nil
}

// askForOwner asks until it has an id that can match, or the person chooses a code. It does not
// listen for that on an account that a gateway may be serving.
func (a *accountSetup) askForOwner(ctx context.Context, adapter chat.Channel) (problem error) {
	for ; ; fmt.Fprintln(a.console, problem) {
		answer, err := a.console.Ask(ctx, "Your "+a.OwnerID+" (Enter pairs by a code instead): ", false)
		switch {
		case errors.Is(err, io.EOF):
			return problem
		case err != nil:
			return err
		case answer == "":
			if !a.known {
				a.awaitOwner(ctx, adapter)
			}
			return nil
		}
		if a.owner, problem = a.findUser(ctx, adapter, answer); problem == nil {
			return nil
		}
	}
}

// awaitOwner waits for a message with a code, and may get none.
func (a *accountSetup) awaitOwner(ctx context.Context, adapter chat.Channel) {
	code := shortcode.New()
	fmt.Fprintf(a.console, "Send the bot %s in a direct message. Ctrl-C skips this.\n", code)
	ctx, stop := interruptible(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, pairingWait)
	defer cancel()
	var once sync.Once
	// If listening fails, the owner can still pair through the gateway.
	_ = adapter.Listen(ctx, func(_ context.Context, m chat.Message) error {
		if !m.Group && !m.Bot && !m.Forwarded && slices.Contains(strings.Fields(strings.ToUpper(m.Text)), code) {
			once.Do(func() {
				a.owner = m.Sender.ID
				fmt.Fprintf(a.console, "%s (%s) is the owner.\n", printable(m.Sender.Name), printable(a.owner))
				// The delay lets the adapter confirm the message to the service.
				time.AfterFunc(time.Second, cancel)
			})
		}
		return nil
	})
}
