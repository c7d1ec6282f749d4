package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
)

// A call is one action in progress.
type call struct {
	*chromium
	Caller
	Args
	tab    *tab
	result *Result
}

func (c *call) note(format string, args ...any) {
	c.result.Notes = append(c.result.Notes, fmt.Sprintf(format, args...))
}

func (c *call) run(ctx context.Context) error {
	before, err := c.listTabs(ctx)
	if c.Action == "tabs" {
		c.result.Tabs = before
	}
	if err != nil || c.Action == "start" || c.Action == "tabs" {
		return err
	}
	if c.Action == "close" {
		return c.closeTab(ctx, before)
	}
	if c.tab, err = c.chooseTab(ctx, before); err != nil {
		return err
	}
	document := c.tab.state().documents
	err = c.perform(ctx)
	if errors.Is(err, errTabClosed) && c.Action == "act" {
		c.note("The tab has closed.")
		err = nil
	}
	err = errors.Join(err, c.collectDownloads(ctx), c.report(ctx, before))
	if err != nil || c.result.TargetID == "" {
		return err
	}
	if c.Action == "snapshot" || c.Action == "open" || c.Action == "navigate" || c.tab.state().documents != document {
		c.result.Snapshot, err = c.snapshot(ctx)
	}
	return err
}

func (c *call) perform(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.tab.ctx, func() { cancel(errTabClosed) })()
	switch c.Action {
	case "open", "navigate":
		err = c.navigate(ctx)
	case "act":
		if err = acts()[c.Request.Kind](c, ctx); err == nil {
			err = c.settle(ctx)
		}
	case "screenshot":
		err = c.screenshot(ctx)
	case "pdf":
		err = c.pdf(ctx)
	case "download":
		err = c.download(ctx)
	case "upload":
		err = c.upload(ctx)
	case "dialog":
		c.tab.change(func(s *tabState) {
			s.answer = page.HandleJavaScriptDialogParams{Accept: c.Accept, PromptText: c.PromptText}
		})
		c.note("The next dialog gets this answer.")
	case "console":
		c.result.Messages = c.tab.state().console
		c.note("The console has %d messages.", len(c.result.Messages))
	}
	if err != nil && c.tab.ctx.Err() != nil && c.ctx.Err() == nil {
		return errTabClosed
	}
	return err
}

// report says where the tab is now, and what happened beside the action.
func (c *call) report(ctx context.Context, before []TabInfo) error {
	c.tab.change(func(s *tabState) { c.result.Notes, s.notes = append(c.result.Notes, s.notes...), nil })
	c.noteRefused()
	after, err := c.listTabs(ctx)
	for _, info := range after {
		if info.TargetID == string(c.tab.id) {
			c.result.TabInfo = info
		} else if !slices.ContainsFunc(before, func(old TabInfo) bool { return old.TargetID == info.TargetID }) {
			c.note("A new tab opened, with targetId %s: %s", info.TargetID, info.URL)
		}
	}
	return err
}

// interrupt frees a tab from a load or a script that does not end.
func (c *call) interrupt() {
	if c.tab == nil {
		return
	}
	ctx, cancel := context.WithTimeout(c.tab.ctx, time.Second)
	defer cancel()
	_, _ = cdp.Call(ctx, c.tab.session, page.StopLoading, cdp.Empty{})
	_, _ = cdp.Call(ctx, c.tab.session, runtime.TerminateExecution, cdp.Empty{})
}

func (c *call) closeTab(ctx context.Context, tabs []TabInfo) error {
	id, err := c.namedTab(tabs)
	if err != nil {
		return err
	}
	if _, err := cdp.Call(ctx, c.session, target.CloseTarget, target.CloseTargetParams{TargetID: id}); err != nil {
		return err
	}
	c.note("The tab is closed.")
	return pollUntil(ctx, func() (bool, error) {
		tabs, err := c.listTabs(ctx)
		return !slices.ContainsFunc(tabs, func(info TabInfo) bool { return info.TargetID == string(id) }), err
	})
}

// pollUntil asks again and again, until the answer is yes or an error.
func pollUntil(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
}
