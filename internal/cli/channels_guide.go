package cli

import (
	"context"
	"fmt"
	"strings"

	"rsc.io/qr"

	"github.com/chela-agent/chela/internal/channel"
)

// followGuide takes the further steps that an account's service has. What is wrong with the
// account's keys is left for its check to say.
func (a *accountSetup) followGuide(ctx context.Context) error {
	c, err := a.config()
	if err != nil {
		return err
	}
	account, _ := c.Account(a.Service, a.id)
	adapter, err := account.Try(c.Host)
	guide, ok := adapter.(channel.Guide)
	if err != nil || !ok {
		return nil
	}
	setup := &channel.Setup{
		Values: a.values, Owner: a.owner, Owned: a.known && len(ownersOf(account)) > 0,
		Say: func(line string) { fmt.Fprintln(a.console, printable(line)) },
		Ask: func(question string) (string, error) { return a.console.Ask(ctx, question, false) },
		ShowQR: func(text string) error {
			code, err := qr.Encode(text, qr.L)
			if err == nil {
				fmt.Fprint(a.console, drawScanCode(code))
			}
			return err
		},
	}
	err = guide.Guide(ctx, setup)
	a.owner, a.Fields = setup.Owner, append(a.Fields, setup.Secrets...)
	return err
}

// drawScanCode draws two rows of a code on each line. It is black on white whatever the terminal's
// colours are, since not every camera reads the reverse.
func drawScanCode(code *qr.Code) string {
	const margin = 4
	blocks := map[[2]bool]rune{{false, false}: ' ', {true, false}: '▀', {false, true}: '▄', {true, true}: '█'}
	var drawn strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		drawn.WriteString("\x1b[30;107m")
		for x := -margin; x < code.Size+margin; x++ {
			drawn.WriteRune(blocks[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		drawn.WriteString("\x1b[0m\n")
	}
	return drawn.String()
}
