package browser

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
)

// A page is at rest after a moment of quiet. Some never are, so each wait has an end.
const (
	quiet        = 150 * time.Millisecond
	fetchesGrace = 2 * time.Second
	loadingGrace = 10 * time.Second
)

func (c *call) navigate(ctx context.Context) error {
	begun := c.downloads.begun()
	outcome, err := cdp.Call(ctx, c.tab.session, page.Navigate, page.NavigateParams{URL: c.TargetURL})
	if err != nil {
		return err
	}
	if outcome.IsDownload {
		return pollUntil(ctx, func() (bool, error) { return c.downloads.begun() > begun, nil })
	}
	if err := c.settle(ctx); err != nil || outcome.ErrorText == "" {
		return err
	}
	return fmt.Errorf("the page did not load: %s", cmp.Or(c.whyUnreachable(ctx), outcome.ErrorText))
}

// whyUnreachable asks the guard, since Chromium does not pass on what a proxy says
// about an https address.
func (c *call) whyUnreachable(ctx context.Context) string {
	address, err := url.Parse(c.tab.state().unreachable)
	if err != nil || address.Scheme != "https" {
		return ""
	}
	conn, err := c.guard.DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "443")))
	if err != nil {
		return err.Error()
	}
	_ = conn.Close()
	return ""
}

// settle waits for what an action has set going.
func (c *call) settle(ctx context.Context) error {
	began := time.Now()
	return pollUntil(ctx, func() (done bool, _ error) {
		c.tab.change(func(s *tabState) {
			switch waited := time.Since(began); {
			case s.loading:
				done = waited > loadingGrace
				if done {
					c.note("The page is still loading.")
				}
			case waited > fetchesGrace:
				done = true
			default:
				done = len(s.fetches) == 0 && min(waited, time.Since(s.active)) > quiet
			}
		})
		return done, nil
	})
}
