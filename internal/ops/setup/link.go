package setup

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"rsc.io/qr"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and the result of linking by a QR code. They are OpenClaw's, with a few more fields.
type (
	// A LoginTarget is an account, and how long to wait for news of it.
	LoginTarget struct {
		Channel   string `json:"channel,omitzero"`
		Account   string `json:"accountId,omitzero"`
		TimeoutMs int    `json:"timeoutMs,omitzero"`
	}
	// LoginStart begins a link.
	LoginStart struct {
		LoginTarget
		// SelfChatMode is that key of the account as the caller will save it.
		SelfChatMode *bool `json:"selfChatMode,omitzero"`
	}
	// LoginWait has the picture that the caller shows now.
	LoginWait struct {
		LoginTarget
		Shown string `json:"currentQrDataUrl,omitzero"`
	}
	// A LoginState has a picture to scan, or the phone's id once it is connected, or neither yet.
	LoginState struct {
		Connected bool   `json:"connected"`
		Message   string `json:"message"`
		Picture   string `json:"qrDataUrl,omitzero"`
		ID        string `json:"id,omitzero"`
	}
)

// The methods that link a phone.
var (
	LoginStartMethod = rpc.Method[LoginStart, LoginState]{Name: "web.login.start", Summary: "Begin to link WhatsApp, and get the QR code"}
	LoginWaitMethod  = rpc.Method[LoginWait, LoginState]{Name: "web.login.wait", Summary: "Wait for the next QR code, or for the link"}
)

const (
	loginTime                      = 15 * time.Minute
	defaultLoginWait, maxLoginWait = 20 * time.Second, 2 * time.Minute
)

func (t LoginTarget) withDefaults() LoginTarget {
	t.Channel, t.Account = cmp.Or(t.Channel, "whatsapp"), cmp.Or(t.Account, chat.DefaultAccount)
	return t
}

func (t LoginTarget) name() string { return t.Channel + ":" + t.Account }

// logins are the links that are under way or have ended, by account. They outlast a reload.
type logins struct {
	mu        sync.Mutex
	byAccount map[string]*login
}

type login struct {
	stop context.CancelFunc
	done chan struct{}

	mu    sync.Mutex
	state LoginState
	err   error
	// changed is closed, and replaced, when the state changes.
	changed chan struct{}
}

func newLogins() (*logins, func() error) {
	all := &logins{byAccount: map[string]*login{}}
	return all, func() error {
		all.mu.Lock()
		defer all.mu.Unlock()
		for _, l := range all.byAccount {
			l.end()
		}
		return nil
	}
}

func (all *logins) serve(table rpc.Table, c *config.Config) {
	LoginStartMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, p LoginStart) (LoginState, error) {
		p.LoginTarget = p.withDefaults()
		linker, service, err := findLinker(c, p)
		if err != nil {
			return LoginState{}, turn.Notice(err.Error())
		}
		return all.start(p, linker, service).await(ctx, "", p.TimeoutMs)
	})
	LoginWaitMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, p LoginWait) (LoginState, error) {
		all.mu.Lock()
		l := all.byAccount[p.withDefaults().name()]
		all.mu.Unlock()
		if l == nil {
			return LoginState{}, turn.Notice("No link is under way. Begin one with web.login.start.")
		}
		return l.await(ctx, p.Shown, p.TimeoutMs)
	})
}

// findLinker makes the adapter of an account that the config need not have yet.
func findLinker(current *config.Config, p LoginStart) (linker channel.Linker, service channel.Service, err error) {
	services := config.Services()
	i := slices.IndexFunc(services, func(s channel.Service) bool { return s.Name == p.Channel && s.Scan != "" })
	if i < 0 {
		return nil, service, fmt.Errorf("the channel %q is not linked by a QR code here; see docs/channels.md", p.Channel)
	} else if err := config.CheckAccountID(p.Account); err != nil {
		return nil, service, err
	}
	prefix := "CHELA__channels__" + p.Channel + "__accounts__" + p.Account + "__"
	environ := append(current.Vars.Environ(), prefix+"enabled=true")
	if p.SelfChatMode != nil {
		environ = append(environ, prefix+"selfChatMode="+strconv.FormatBool(*p.SelfChatMode))
	}
	c, err := config.Load(current.Home, environ)
	if err != nil {
		return nil, service, err
	}
	for _, account := range c.Accounts(services[i]) {
		if account.ID == p.Account {
			adapter, err := account.Try(c.Host)
			linker, _ = chat.As[channel.Linker](adapter)
			return linker, services[i], err
		}
	}
	return nil, service, fmt.Errorf("%s has no account %q; use `chela channels add`", p.Channel, p.Account)
}

// start replaces an earlier link of the account, whose caller may have chosen other settings.
func (all *logins) start(p LoginStart, linker channel.Linker, service channel.Service) *login {
	all.mu.Lock()
	defer all.mu.Unlock()
	if earlier := all.byAccount[p.name()]; earlier != nil {
		earlier.end()
	}
	ctx, stop := context.WithTimeout(context.Background(), loginTime)
	l := &login{stop: stop, done: make(chan struct{}), changed: make(chan struct{}), state: LoginState{Message: service.Intro}}
	all.byAccount[p.name()] = l
	go func() {
		defer close(l.done)
		defer stop()
		id, err := linker.Link(ctx, func(text string) error {
			code, err := qr.Encode(text, qr.L)
			if err == nil {
				l.set(LoginState{Message: service.Scan, Picture: "data:image/png;base64," + base64.StdEncoding.EncodeToString(code.PNG())}, nil)
			}
			return err
		})
		l.set(LoginState{Connected: true, ID: id, Message: "Linked as " + id + ". To link another phone, log out first."}, err)
	}()
	return l
}

func (l *login) end() {
	l.stop()
	<-l.done
}

func (l *login) set(state LoginState, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	l.state, l.err, l.changed = state, err, make(chan struct{})
}

// await returns once there is something other than the picture that is shown, or the time is up.
func (l *login) await(ctx context.Context, shown string, timeoutMs int) (LoginState, error) {
	wait := time.Duration(min(timeoutMs, int(maxLoginWait.Milliseconds()))) * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(wait, defaultLoginWait))
	defer cancel()
	for {
		l.mu.Lock()
		state, err, changed := l.state, l.err, l.changed
		l.mu.Unlock()
		if err != nil {
			return LoginState{}, turn.Notice("Not linked: " + err.Error())
		} else if state.Connected || state.Picture != shown || ctx.Err() != nil {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
