package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"
)

// askSecret reads the secret that a turn waits for, unseen and outside the chat's history, and
// hands it to the one-time page at a path. It may as well be typed there. Ctrl-C calls cancel.
func (a *asker) askSecret(ctx context.Context, page string, cancel func()) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		fmt.Fprintln(a.stderr, "This is no terminal, so use the page.")
		return
	}
	keys, err := cancelreader.NewReader(os.Stdin)
	if err != nil {
		_ = term.Restore(fd, before) // Nothing more can be done for it.
		fmt.Fprintln(a.stderr, "This terminal cannot be read, so use the page.")
		return
	}
	done := make(chan struct{})
	a.end, a.done = func() { keys.Cancel() }, done
	go func() {
		defer close(done)
		secret, err := readHidden(keys, a.stderr)
		_, _ = keys.Close(), term.Restore(fd, before) // This closes the reader's own pipe, not standard input.
		switch {
		case errors.Is(err, cancelreader.ErrCanceled):
			fmt.Fprintln(a.stderr)
		case err != nil || strings.EqualFold(secret, "cancel"):
			cancel()
		default:
			if err := a.post(ctx, page, secret); err != nil {
				fmt.Fprintln(a.stderr, "chela: cannot hand the secret over:", err)
			}
		}
	}()
}

// readHidden returns the first line that is not empty.
func readHidden(keys io.Reader, screen io.Writer) (line string, err error) {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, screen}, "")
	for line == "" && err == nil {
		if line, err = editor.ReadPassword("Secret (hidden): "); errors.Is(err, term.ErrPasteIndicator) {
			err = nil
		}
		line = strings.TrimSpace(line)
	}
	return line, err
}

func (a *asker) post(ctx context.Context, page, secret string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.client.URL+page, strings.NewReader(url.Values{"secret": {secret}}.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := a.client.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("its page answered %s", response.Status)
	}
	return nil
}
