package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

// A project's pages expect to be at the root of their origin, so a preview has a port of its own, and
// a cookie says which server is meant.
const previewPath, previewCookie = "/.chela-preview/", "chela_preview"

// A PreviewHost is where previews are served.
type PreviewHost struct {
	// Listen opens the port. It is nil in a process that is no gateway.
	Listen func(http.Handler) (stop func(), err error)
	// URL is what links start with, and Local says that it opens only on this machine.
	URL   string
	Local bool
}

// previews pass the owner's browser on to the servers of jobs. The port is open while there is one.
type previews struct {
	mu      sync.Mutex
	byToken map[string]*preview
	stop    func()
}

type preview struct {
	job   *process
	port  uint16
	serve http.Handler
}

// preview returns a link to a job's server, which works until the job ends.
func (s *shell) preview(t *turn.Turn, p *process, port uint16) (string, error) {
	switch {
	case t.Role != turn.Owner || t.InGroup():
		return "", errors.New("only an owner gets a preview, and only in private")
	case s.Previews.Listen == nil:
		return "", errors.New("a preview needs the gateway, which is not running")
	case port == 0:
		return "", errors.New("give the port that the job listens on")
	case p.outside != "":
		return "", errors.New("that job runs outside the sandbox, so its own address works")
	}
	dial := func(context.Context, string, string) (net.Conn, error) {
		return s.Jobs.Pool.Dial(p.command.Session, port)
	}
	conn, err := s.Jobs.Pool.Dial(p.command.Session, port)
	if err != nil {
		return "", fmt.Errorf("%w; poll the job to see its port", err)
	}
	_ = conn.Close()
	token, err := s.Jobs.previews.add(&preview{p, port, forwardTo(fmt.Sprint("localhost:", port), dial)}, s.Previews.Listen)
	if err != nil {
		return "", err
	}
	text := "Give the user this link, which works until the job ends: " + s.Previews.URL + previewPath + token
	if s.Previews.Local && t.HasChat() {
		text += "\nIt opens only on the gateway's machine, until tools.exec.preview.publicUrl is set. For a phone, send a screenshot from the browser."
	}
	return text, nil
}

func forwardTo(host string, dial func(context.Context, string, string) (net.Conn, error)) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			// Development servers answer only to their own name.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "http", host, host
			if _, from, _ := strings.Cut(r.In.Header.Get("Origin"), "://"); from == r.In.Host {
				r.Out.Header.Set("Origin", "http://"+host)
			}
			r.Out.Header.Del("Cookie")
			for _, cookie := range r.In.Cookies() {
				// A browser sends the cookies of all servers on a host, whatever their port.
				if name, own := strings.CutPrefix(cookie.Name, previewCookie+"."); own {
					r.Out.Header.Set("Cookie", strings.TrimPrefix(r.Out.Header.Get("Cookie")+"; "+name+"="+cookie.Value, "; "))
				}
			}
		},
		ModifyResponse: func(r *http.Response) error {
			for i, cookie := range r.Header["Set-Cookie"] {
				r.Header["Set-Cookie"][i] = previewCookie + "." + cookie
			}
			if path, own := strings.CutPrefix(r.Header.Get("Location"), "http://"+host+"/"); own {
				r.Header.Set("Location", "/"+strings.TrimLeft(path, "/"))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, sandbox.ErrNoServer) {
				err = errors.New("it is not listening")
			}
			http.Error(w, "The project's server does not answer: "+err.Error(), http.StatusBadGateway)
		},
	}
}

func (ps *previews) add(p *preview, listen func(http.Handler) (func(), error)) (token string, err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.job.over() {
		return "", errors.New("that job has ended")
	}
	for token, other := range ps.byToken {
		if other.job == p.job && other.port == p.port {
			return token, nil
		}
	}
	if ps.stop == nil {
		if ps.stop, err = listen(ps); err != nil {
			return "", fmt.Errorf("previews cannot be served: %w; stop the program on that port, or set tools.exec.preview.port", err)
		}
		ps.byToken = map[string]*preview{}
	}
	token = rand.Text()
	ps.byToken[token] = p
	return token, nil
}

// end drops the previews of a job that is over.
func (ps *previews) end(job *process) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	maps.DeleteFunc(ps.byToken, func(_ string, p *preview) bool { return p.job == job })
	if len(ps.byToken) == 0 && ps.stop != nil {
		ps.stop()
		ps.stop = nil
	}
}

func (ps *previews) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, opening := strings.CutPrefix(r.URL.Path, previewPath)
	if cookie, err := r.Cookie(previewCookie); !opening && err == nil {
		token = cookie.Value
	}
	ps.mu.Lock()
	p := ps.byToken[token]
	ps.mu.Unlock()
	switch {
	case p == nil:
		http.Error(w, "This preview has ended. Ask for a new link.", http.StatusNotFound)
	case opening:
		secure := r.Header.Get("X-Forwarded-Proto") == "https"
		http.SetCookie(w, &http.Cookie{Name: previewCookie, Value: token, Path: "/", HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, "/", http.StatusSeeOther)
	default:
		p.serve.ServeHTTP(w, r)
	}
}
