package proxy

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

// A gitRequest is one of the four requests of git's protocol over HTTP.
type gitRequest struct {
	Repository
	service string
}

// readGitRequest reports false for any other request. Its error is for one that may be git's,
// and whose repository cannot be named.
func readGitRequest(r *http.Request, scheme, host string) (g gitRequest, ok bool, err error) {
	path := r.URL.Path
	for _, service := range []string{uploadPack, receivePack} {
		if r.Method == http.MethodGet && r.URL.RawQuery == "service="+service {
			path, ok = strings.CutSuffix(path, "/info/refs")
		} else if r.Method == http.MethodPost {
			path, ok = strings.CutSuffix(path, "/"+service)
		}
		if ok {
			server := url.URL{Host: host}
			g.service = service
			g.Repository, ok = Repository{Scheme: scheme, Host: server.Hostname(), Port: server.Port(), Path: path}.checked()
			if !ok || r.Method == http.MethodPost && r.URL.RawQuery != "" {
				return g, false, errors.New("the repository's address has characters that cannot be checked; use elevated for it")
			}
			return g, true, nil
		}
	}
	return g, false, nil
}

// forwardGit is [Proxy.forward] for what git sends. Git finds out for itself that a login is
// wanted, and then sends the placeholder, so a public repository never gets one.
func (p *Proxy) forwardGit(w http.ResponseWriter, r *http.Request, scheme, host string, keys []Key) {
	g, isGit, err := readGitRequest(r, scheme, host)
	if isGit && g.service == receivePack && r.Method == http.MethodPost {
		err = p.checkPostedPush(g, r)
	}
	user, password, _ := r.BasicAuth()
	switch {
	case err != nil:
	case password != LoginPlaceholder:
		p.forward(w, r, scheme, host, keys)
	case !isGit:
		err = errors.New("the owner's login serves only to fetch and push; Git LFS and the like need elevated")
	default:
		err = p.forwardLoggedIn(w, r, g, strings.TrimPrefix(user, LoginPlaceholder))
	}
	if err != nil {
		refuse(w, err)
	}
}

// refuse answers in the form that git shows to its user.
func refuse(w http.ResponseWriter, err error) {
	http.Error(w, "chela: "+err.Error(), http.StatusForbidden)
}

func (p *Proxy) checkPostedPush(g gitRequest, r *http.Request) error {
	if r.Header.Get("Content-Encoding") != "" {
		return errors.New("the push is encoded, so what it changes cannot be told")
	}
	push, err := p.Git.checkPush(g.Repository, r.Body)
	r.Body = io.NopCloser(push)
	return err
}

// loginFor returns the login for a request, if it may have one.
func (p *Proxy) loginFor(r *http.Request, g gitRequest, user string) (*url.Userinfo, error) {
	if !p.Git.MayRead(g.Repository, g.service == receivePack) {
		return nil, notReadable(g.Repository)
	}
	if _, known := p.repositories.Load(g); !known && r.Method == http.MethodPost {
		// Any other service of the host could have an address that ends as git's do.
		return nil, fmt.Errorf("%s has not answered as a git repository", g.Repository)
	}
	if login, ok := p.logins.Load(g.String() + "\n" + user); ok {
		return login.(*url.Userinfo), nil
	}
	login, err := p.Git.Login(r.Context(), g.Repository, user)
	if err == nil {
		p.logins.Store(g.String()+"\n"+user, login)
	}
	return login, err
}

// noteRepository remembers that a server has answered git's first request as a git server does.
func (p *Proxy) noteRepository(response *http.Response) {
	r := response.Request
	if g, ok, _ := readGitRequest(r, r.URL.Scheme, r.URL.Host); ok && response.StatusCode == http.StatusOK && mediaType(response) == "application/x-"+g.service+"-advertisement" {
		p.repositories.Store(g, nil)
	}
}

func mediaType(response *http.Response) string {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // A malformed one is nobody's.
	return kind
}

// forwardLoggedIn keeps of the request and the response only what the protocol needs. It follows
// no redirect: git does, with a request that is checked like any other.
func (p *Proxy) forwardLoggedIn(w http.ResponseWriter, r *http.Request, g gitRequest, user string) error {
	login, err := p.loginFor(r, g, user)
	if err != nil {
		return err
	}
	password, _ := login.Password()
	encoded := base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
	mask := newSwap([]Key{{Name: "LOGIN", Value: encoded}, {Name: "LOGIN", Value: cmp.Or(password, login.Username(), encoded)}})
	transport, path := p.transport, g.Path+"/info/refs"
	if g.Scheme == "http" {
		transport = p.listedOnly
	}
	if r.Method == http.MethodPost {
		path = g.Path + "/" + g.service
	}
	(&httputil.ReverseProxy{
		Transport: finalOnly{transport}, ErrorLog: quiet, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host, r.Out.Trailer = &url.URL{Scheme: g.Scheme, Host: g.Authority(), Path: path, RawQuery: r.In.URL.RawQuery}, g.Authority(), nil
			r.Out.Header = only(r.In.Header, "Git-Protocol", "Content-Encoding", "User-Agent")
			r.Out.Header.Set("Authorization", "Basic "+encoded)
			if r.In.Method == http.MethodPost {
				r.Out.Header.Set("Content-Type", "application/x-"+g.service+"-request")
				r.Out.Header.Set("Accept", "application/x-"+g.service+"-result")
			}
		},
		ModifyResponse: func(response *http.Response) error {
			p.noteRepository(response)
			return g.screen(response, mask)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, mask.error(err)) },
	}).ServeHTTP(w, r)
	return nil
}

// screen lets through git's protocol and redirects. Of anything else it gives the reason.
func (g gitRequest) screen(response *http.Response, mask *swap) error {
	kind, status := mediaType(response), response.StatusCode
	response.Trailer = nil
	switch {
	case status == http.StatusOK && strings.HasPrefix(kind, "application/x-"+g.service+"-"):
		response.Header, response.Body = only(response.Header, "Content-Type"), &scrubbedBody{response.Body, response.Body, response}
		return nil
	case status/100 == 3:
		_ = response.Body.Close()
		response.Header, response.Body = http.Header{"Location": {mask.scrub(response.Header.Get("Location"))}}, http.NoBody
		return nil
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s has turned down the owner's stored login; they can renew it with `git ls-remote %s` in their own terminal", g.Host, g.Repository)
	case status >= 400 && kind == "text/plain":
		reason, err := io.ReadAll(io.LimitReader(response.Body, 1<<10+1))
		if err == nil && len(reason) <= 1<<10 {
			return fmt.Errorf("%s answered %d to the owner's login: %s", g.Host, status, reason)
		}
	}
	return fmt.Errorf("%s answered %d to the owner's login, and not as a git repository; check the address", g.Repository, status)
}

func only(header http.Header, names ...string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if value := header.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}

// finalOnly keeps interim responses, whose headers nothing has screened, from being passed on.
type finalOnly struct{ http.RoundTripper }

func (t finalOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.RoundTripper.RoundTrip(r.WithContext(valueless{r.Context()}))
}

type valueless struct{ context.Context }

func (valueless) Value(any) any { return nil }

// dialListed connects only to the owner's own ranges, where a login may travel in the clear.
func (p *Proxy) dialListed(ctx context.Context, network, address string) (net.Conn, error) {
	guard := *p.Guard
	guard.Dialer = listedDialer{p.Guard}
	return p.noticing(guard.DialContext(ctx, network, address))
}

type listedDialer struct{ *netguard.Guard }

func (d listedDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil || !slices.ContainsFunc(d.Allowed, func(p netip.Prefix) bool { return p.Contains(to.Addr()) }) {
		return nil, errors.New("a login travels over plain http only to an address in tools.exec.network.allowRanges; use the repository's https address")
	}
	return d.Guard.DialContext(ctx, network, address)
}
