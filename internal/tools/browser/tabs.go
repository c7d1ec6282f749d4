package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

const maxTabs = 20

var (
	errNoTab     = errors.New("no page is open here, and an idle browser closes its tabs; open one with targetUrl, or give a targetId from tabs")
	errTabClosed = errors.New("the tab has closed or crashed; open the page again")
)

// listTabs also forgets the tabs that are gone. It leaves out the blank one that
// Chromium starts with, which keeps it running when the others are closed.
func (c *chromium) listTabs(ctx context.Context) (tabs []TabInfo, err error) {
	all, err := cdp.Call(ctx, c.session, target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return nil, err
	}
	alive := map[target.ID]bool{}
	c.profiles = map[target.ID]cdp.BrowserContextID{}
	for _, info := range all.TargetInfos {
		alive[info.TargetID], c.profiles[info.TargetID] = true, info.BrowserContextID
		if info.Type == "page" && info.TargetID != chromedp.FromContext(c.ctx).Target.TargetID {
			tabs = append(tabs, TabInfo{string(info.TargetID), textfile.Excerpt(info.URL, 2000), textfile.Excerpt(info.Title, 200)})
		}
	}
	for id, t := range c.tabs {
		if !alive[id] || t.ctx.Err() != nil {
			t.detach()
			delete(c.tabs, id)
		}
	}
	maps.DeleteFunc(c.current, func(_ turn.ConversationID, id target.ID) bool { return !alive[id] })
	return tabs, nil
}

// namedTab returns the tab that the call means. The start of an id will do.
func (c *call) namedTab(tabs []TabInfo) (target.ID, error) {
	name := cmp.Or(strings.ToUpper(c.TargetID), string(c.current[c.Conversation]))
	if name == "" {
		return "", errNoTab
	}
	matches := slices.DeleteFunc(slices.Clone(tabs), func(info TabInfo) bool { return !strings.HasPrefix(info.TargetID, name) })
	if len(matches) != 1 {
		return "", errors.New("that targetId does not name one tab; list them with the action tabs")
	}
	return target.ID(matches[0].TargetID), nil
}

// chooseTab finds or opens the call's tab, and makes it the conversation's current one.
func (c *call) chooseTab(ctx context.Context, tabs []TabInfo) (*tab, error) {
	id, err := c.namedTab(tabs)
	profile, profileErr := c.profileFor(ctx)
	if profileErr != nil {
		return nil, profileErr
	}
	// A tab keeps its profile, so an address of another takes a new one.
	if c.Action == "open" || c.TargetURL != "" && (errors.Is(err, errNoTab) || err == nil && c.profileOf(id) != profile) {
		if len(tabs) >= maxTabs {
			return nil, fmt.Errorf("%d tabs are open; list them with the action tabs, and close some", len(tabs))
		}
		var created target.CreateTargetResult
		created, err = cdp.Call(ctx, c.session, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: profile})
		id = created.TargetID
	}
	if err != nil {
		return nil, err
	}
	c.current[c.Conversation] = id
	t, err := c.attach(ctx, id)
	if err == nil {
		// A tab in the background draws nothing, and takes no clicks.
		_, err = cdp.Call(ctx, t.session, page.BringToFront, cdp.Empty{})
	}
	return t, err
}

// attach connects to a tab, or to a frame that has a process of its own.
func (c *chromium) attach(ctx context.Context, id target.ID) (*tab, error) {
	if t := c.tabs[id]; t != nil {
		return t, nil
	}
	t := &tab{id: id}
	t.ctx, t.detach = chromedp.NewContext(c.ctx, chromedp.WithTargetID(id), chromedp.WithDetachOnCancel(), chromedp.WithListener(t.notice))
	defer context.AfterFunc(ctx, t.detach)()
	if err := chromedp.Do(t.ctx); err != nil {
		t.detach()
		return nil, fmt.Errorf("the tab does not answer; close it: %s", err.Error())
	}
	t.session = chromedp.FromContext(t.ctx).Target
	c.tabs[id] = t
	return t, nil
}
