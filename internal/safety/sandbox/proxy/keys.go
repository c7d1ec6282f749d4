package proxy

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

// A Key is a secret that a program can use but not read.
type Key struct {
	// Name is the variable in which the program finds the placeholder.
	Name, Value string
	// Hosts are patterns for [netguard.Matches]. The key travels in the clear only to
	// one that is written with "http://" before it.
	Hosts []string
}

// Placeholder is what the program sends where the key belongs.
func (k Key) Placeholder() string { return "chela-key-" + k.Name + "-placeholder" }

// Reaches reports whether the key is for a host.
func (k Key) Reaches(host string, secure bool) bool {
	return slices.ContainsFunc(k.Hosts, func(pattern string) bool {
		pattern, plain := strings.CutPrefix(pattern, "http://")
		return (secure || plain) && netguard.Matches(pattern, host)
	})
}

func keysFor(keys []Key, host string, secure bool) []Key {
	return slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return !k.Reaches(host, secure) })
}

// A swap puts keys into one request and takes them out of its response. Without keys
// it changes nothing.
type swap struct {
	transform.NopResetter
	keys []Key
	// forms are the spellings in which a key may come back.
	forms []form
}

type form struct{ secret, placeholder []byte }

func newSwap(keys []Key) *swap {
	s := &swap{keys: keys}
	for _, k := range keys {
		for _, secret := range []string{k.Value, url.QueryEscape(k.Value), url.PathEscape(k.Value), strings.ReplaceAll(k.Value, "/", `\/`)} {
			s.forms = append(s.forms, form{[]byte(secret), []byte(k.Placeholder())})
		}
	}
	return s
}

func (s *swap) fill(text string, escape func(string) string) string {
	for _, k := range s.keys {
		text = strings.ReplaceAll(text, k.Placeholder(), escape(k.Value))
	}
	return text
}

func verbatim(text string) string { return text }

// request leaves the body alone: a service stores that, and may show it in any form.
func (s *swap) request(r *http.Request) {
	if len(s.keys) == 0 {
		return
	}
	// Each of these would bring the response in a form that cannot be searched.
	for _, name := range []string{"Accept-Encoding", "Range", "Upgrade", "Connection", "Te"} {
		r.Header.Del(name)
	}
	if user, password, ok := r.BasicAuth(); ok {
		given := user + ":" + password
		if filled := s.fill(given, verbatim); filled != given {
			secret := base64.StdEncoding.EncodeToString([]byte(filled))
			r.Header.Set("Authorization", "Basic "+secret)
			s.forms = append(s.forms, form{[]byte(secret), base64.StdEncoding.AppendEncode(nil, []byte(given))})
		}
	}
	for _, values := range r.Header {
		for i := range values {
			values[i] = s.fill(values[i], verbatim)
		}
	}
	r.URL.RawPath, r.URL.Path = s.fill(r.URL.EscapedPath(), url.PathEscape), s.fill(r.URL.Path, verbatim)
	r.URL.RawQuery = s.fill(r.URL.RawQuery, url.QueryEscape)
}

func (s *swap) response(r *http.Response) error {
	if len(s.keys) == 0 {
		return nil
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return errors.New("the response is in an encoding that cannot be checked for the key")
	}
	if r.Request.Method != http.MethodHead {
		r.Header.Del("Content-Length")
	}
	r.Trailer = nil
	r.Body = &scrubbedBody{transform.NewReader(r.Body, s), r.Body, r}
	return nil
}

type scrubbedBody struct {
	io.Reader
	body     io.Closer
	response *http.Response
}

func (b *scrubbedBody) Close() error {
	err := b.body.Close()
	b.response.Trailer = nil // The trailer arrives with the body's end, and has not been scrubbed.
	return err
}

// Transform replaces keys in a stream. It holds back only what could begin one.
func (s *swap) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		out, used := rest[:1], 1
		for _, f := range s.forms {
			switch {
			case f.secret[0] != rest[0]:
			case len(f.secret) >= used && bytes.HasPrefix(rest, f.secret):
				out, used = f.placeholder, len(f.secret)
			case !atEOF && bytes.HasPrefix(f.secret, rest):
				return written, read, transform.ErrShortSrc
			}
		}
		if len(out) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written, read = written+copy(dst[written:], out), read+used
	}
	return written, read, nil
}

func (s *swap) scrub(text string) string {
	text, _, _ = transform.String(s, text) // Transform has no errors of its own.
	return text
}

func (s *swap) error(err error) error {
	if text := s.scrub(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// writer scrubs headers as they are sent, so that interim responses are covered too.
func (s *swap) writer(w http.ResponseWriter) http.ResponseWriter { return headerScrubber{w, s} }

type headerScrubber struct {
	http.ResponseWriter
	swap *swap
}

func (h headerScrubber) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h headerScrubber) WriteHeader(status int) {
	for _, values := range h.Header() {
		for i := range values {
			values[i] = h.swap.scrub(values[i])
		}
	}
	h.ResponseWriter.WriteHeader(status)
}
