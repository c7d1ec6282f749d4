package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	startTimeout = time.Minute
	quitTimeout  = 5 * time.Second
	// unresolvableHost is given to those services of Chromium's maker that no switch turns off.
	unresolvableHost = "off.invalid"
)

// switches turn off all that Chromium would do on the network by itself, or around
// the proxy: loopback and link-local addresses, name lookups, QUIC and WebRTC's UDP.
var switches = []string{
	"proxy-bypass-list=<-loopback>", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "disable-quic",
	"webrtc-ip-handling-policy=disable_non_proxied_udp", "force-webrtc-ip-handling-policy=disable_non_proxied_udp",

	"disable-background-networking", "disable-component-update", "disable-sync", "disable-breakpad", "no-pings",
	"disable-domain-reliability", "disable-client-side-phishing-detection", "metrics-recording-only",
	"disable-extensions", "disable-default-apps", "disable-component-extensions-with-background-pages",
	"disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying," +
		"WebRtcHideLocalIpsWithMdns,PreconnectToSearch,AimEnabled,BackForwardCache,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
	"gaia-url=https://" + unresolvableHost, "google-base-url=https://" + unresolvableHost, "component-updater=url-source=https://" + unresolvableHost,
	"gcm-checkin-url=https://" + unresolvableHost, "gcm-registration-url=https://" + unresolvableHost, "gcm-mcs-endpoint=https://" + unresolvableHost,

	"no-first-run", "no-default-browser-check", "disable-search-engine-choice-screen", "hide-crash-restore-bubble",
	"password-store=basic", "use-mock-keychain", "deny-permission-prompts", "window-size=1280,860",
	"disable-background-timer-throttling", "disable-backgrounding-occluded-windows", "disable-renderer-backgrounding",
}

// preferences are those of a new profile, for what has no switch.
const preferences = `{
  "credentials_enable_service": false,
  "profile": {"password_manager_leak_detection": false, "default_content_setting_values": {"automatic_downloads": 1}},
  "autofill": {"profile_enabled": false, "credit_card_enabled": false},
  "safebrowsing": {"enabled": false},
  "search": {"suggest_enabled": false},
  "signin": {"allowed": false},
  "net": {"network_prediction_options": 2},
  "alternate_error_pages": {"enabled": false},
  "browser": {"enable_spellchecking": false},
  "spellcheck": {"dictionaries": [], "dictionary": ""},
  "plugins": {"always_open_pdf_externally": true}
}`

// chromium is one run of the program.
type chromium struct {
	// ctx ends when the program does.
	ctx     context.Context
	session *chromedp.Browser
	kill    func()
	guard   *netguard.Guard
	// scratch holds downloads and uploads on their way.
	scratch   string
	downloads downloads
	tabs      map[target.ID]*tab
	current   map[turn.ConversationID]target.ID
	// projects are by [Servers.Name], and profiles has that of each tab.
	projects map[string]*project
	profiles map[target.ID]cdp.BrowserContextID
}

// launch starts Chromium on a pipe. No port lets another program in, and Chromium
// quits when the pipe closes, as it does when the gateway is killed.
func (b *Browser) launch(ctx context.Context) (*chromium, error) {
	program, err := Find(b.Executable, b.Getenv("PATH"))
	if err != nil {
		return nil, err
	}
	c := &chromium{guard: b.Guard, scratch: filepath.Join(b.Dir, "scratch"), tabs: map[target.ID]*tab{}, current: map[turn.ConversationID]target.ID{}}
	c.projects = map[string]*project{}
	profile := filepath.Join(b.Dir, "profile")
	if err := errors.Join(prepare(profile), os.RemoveAll(c.scratch), os.MkdirAll(c.scratch, 0o700)); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go (&proxy.Proxy{Guard: b.Guard, Allow: func(host string) bool { return host != unresolvableHost }}).Serve(listener)

	allocator, wait := chromedp.NewExecAllocator(context.Background(), b.commandLine(program, profile, listener.Addr())...)
	c.ctx, _ = chromedp.NewContext(allocator, chromedp.WithLogf(func(format string, args ...any) { b.Log.Debug("browser: " + fmt.Sprintf(format, args...)) }))
	c.kill = func() {
		wait()
		_, _ = listener.Close(), os.RemoveAll(c.scratch)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, c.kill)()
	if err := c.connect(ctx, b.sessionCookies); err != nil {
		c.kill()
		return nil, fmt.Errorf("%s did not start; see the settings in docs/browser.md: %s", program, textfile.Excerpt(err.Error(), 800))
	}
	return c, nil
}

func (c *chromium) connect(ctx context.Context, cookies []*network.CookieParam) error {
	if err := chromedp.Do(c.ctx); err != nil {
		return err
	}
	c.session = chromedp.FromContext(c.ctx).Browser
	c.downloads.watch(c.ctx, c.session)
	_, err := cdp.Call(ctx, c.session, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: c.scratch, EventsEnabled: new(true),
	})
	if len(cookies) > 0 {
		// A cookie that is refused costs a login, but must not keep the browser from starting.
		_, _ = cdp.Call(ctx, c.session, storage.SetCookies, storage.SetCookiesParams{Cookies: cookies})
	}
	return err
}

func (b *Browser) commandLine(program, profile string, proxy net.Addr) []chromedp.ExecAllocatorOption {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.UserDataDir(profile), chromedp.ProxyServer("http://" + proxy.String()),
		chromedp.Flag("headless", b.Headless), chromedp.NoInheritEnv, chromedp.Env("CHROME_CONFIG_HOME=" + b.Dir),
	}
	// For root, chromedp sets this by itself, because Chromium demands it.
	if b.NoSandbox {
		options = append(options, chromedp.NoSandbox)
	}
	for _, text := range switches {
		if name, value, ok := strings.Cut(text, "="); ok {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "LANG", "TZ", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"} {
		if value := b.Getenv(name); value != "" {
			options = append(options, chromedp.Env(name+"="+value))
		}
	}
	return options
}

func prepare(profile string) error {
	file := filepath.Join(profile, "Default", "Preferences")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return textfile.Write(file, []byte(preferences))
	}
	// Chromium trusts a lock that was left under another host name, as a container's is.
	return os.RemoveAll(filepath.Join(profile, "SingletonLock"))
}

func (c *chromium) sessionCookies() (cookies []*network.CookieParam, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, quitTimeout)
	defer cancel()
	all, err := cdp.Call(ctx, c.session, storage.GetCookies, storage.GetCookiesParams{})
	for _, k := range all.Cookies {
		if k.Session {
			cookies = append(cookies, &network.CookieParam{
				Name: k.Name, Value: k.Value, Domain: k.Domain, Path: k.Path, Secure: k.Secure, HTTPOnly: k.HTTPOnly,
				SameSite: k.SameSite, PartitionKey: k.PartitionKey,
			})
		}
	}
	return cookies, err
}

// quit gives Chromium time to save its profile.
func (c *chromium) quit() {
	ctx, cancel := context.WithTimeout(c.ctx, quitTimeout)
	defer cancel()
	// A browser that does not quit is killed.
	_ = chromedp.Cancel(ctx)
	c.kill()
}
