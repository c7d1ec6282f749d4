package browser

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/turn"
)

// What a sandboxed command serves is that command's code. So it gets a profile of its own, which has
// none of the owner's logins and reaches no more than the command does.

// Servers reach what a turn's commands serve.
type Servers interface {
	// Name is the same for all turns whose commands share a loopback.
	Name(t *turn.Turn) string
	// Dial reports false unless a command listens at the address.
	Dial(ctx context.Context, t *turn.Turn, address string) (net.Conn, bool)
	// Allows reports whether the commands may reach a host unasked.
	Allows(t *turn.Turn, host string) bool
}

// A project is the profile for the servers of one loopback.
type project struct {
	id cdp.BrowserContextID
	// turn is the last that has used it.
	turn atomic.Pointer[turn.Turn]
	way  *proxy.Proxy
	// told counts the refused hosts that a result has named.
	told int
}

// serves reports whether one of the caller's commands serves an address.
func (c Caller) serves(ctx context.Context, text string) bool {
	address, err := url.Parse(text)
	if err != nil || c.Servers == nil {
		return false
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	conn, ok := c.Servers.Dial(ctx, c.Turn, net.JoinHostPort(address.Hostname(), port))
	if ok {
		_ = conn.Close()
	}
	return ok
}

// ownProject returns the caller's profile, or nil if it has none yet.
func (c *call) ownProject() *project {
	if c.Servers == nil {
		return nil
	}
	p := c.projects[c.Servers.Name(c.Turn)]
	if p != nil {
		p.turn.Store(c.Turn)
	}
	return p
}

// profileFor returns the profile in which the call's address opens. That is "" for the owner's.
func (c *call) profileFor(ctx context.Context) (cdp.BrowserContextID, error) {
	if !c.serves(ctx, c.TargetURL) {
		return "", nil
	} else if p := c.ownProject(); p != nil {
		return p.id, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	p, servers := &project{}, c.Servers
	p.turn.Store(c.Turn)
	p.way = &proxy.Proxy{
		Guard: c.guard,
		Allow: func(host string) bool { return servers.Allows(p.turn.Load(), host) },
		Own: func(ctx context.Context, address string) (net.Conn, bool) {
			return servers.Dial(ctx, p.turn.Load(), address)
		},
	}
	go p.way.Serve(listener)
	context.AfterFunc(c.ctx, func() { _ = listener.Close() })
	made, err := cdp.Call(ctx, c.session, target.CreateBrowserContext, target.CreateBrowserContextParams{
		ProxyServer: "http://" + listener.Addr().String(), ProxyBypassList: "<-loopback>",
	})
	if p.id = made.BrowserContextID; err == nil {
		_, err = cdp.Call(ctx, c.session, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
			Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName, BrowserContextID: p.id, DownloadPath: c.scratch, EventsEnabled: new(true),
		})
	}
	if err != nil {
		_ = listener.Close()
		return "", err
	}
	c.projects[servers.Name(c.Turn)] = p
	return p.id, nil
}

// profileOf returns the profile of a tab as [call.profileFor] names it.
func (c *chromium) profileOf(id target.ID) cdp.BrowserContextID {
	for _, p := range c.projects {
		if p.id == c.profiles[id] {
			return p.id
		}
	}
	return ""
}

// inOwnProject reports whether a tab shows what the caller's commands serve.
func (c *call) inOwnProject(id target.ID) bool {
	p := c.ownProject()
	return p != nil && c.profiles[id] == p.id
}

// noteRefused names the hosts that the caller's pages were kept from, each once.
func (c *call) noteRefused() {
	p := c.ownProject()
	if p == nil {
		return
	}
	refused := p.way.Refused()
	hosts := slices.DeleteFunc(slices.Clone(refused[p.told:]), func(host string) bool { return host == unresolvableHost })
	if p.told = len(refused); len(hosts) > 0 {
		c.note("The page could not load from %s. It reaches only the hosts that commands may, so a curl of one asks the user.", strings.Join(hosts, ", "))
	}
}

// actsInOwnProject reports whether a call that names no address is for such a tab.
func (b *Browser) actsInOwnProject(ctx context.Context, caller Caller, args Args) bool {
	ctx, cancel := context.WithTimeout(ctx, maxTimeout)
	defer cancel()
	select {
	case b.busy <- struct{}{}:
		defer func() { <-b.busy }()
	case <-ctx.Done():
		return false
	}
	if b.running == nil || len(b.running.projects) == 0 {
		return false
	}
	c := &call{chromium: b.running, Caller: caller, Args: args}
	tabs, err := c.listTabs(ctx)
	id, namingErr := c.namedTab(tabs)
	return err == nil && namingErr == nil && c.inOwnProject(id)
}
