package webhook

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// A caller is whoever has sent a request, as far as they have proved it.
type caller struct {
	// hasToken opens all hooks that are not signed.
	hasToken bool
	// signed has the id of the delivery, by each mapping whose signature it bears.
	signed map[*Mapping]string
}

func (c caller) mayUse(m *Mapping) bool {
	_, signed := c.signed[m]
	return signed || c.hasToken && m.Verify == nil
}

// authenticate reads a request's body, unless its headers already rule it out. The refusal
// is nil for a request that is let in.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request, name string) (c caller, body []byte, refusal *answer) {
	if r.URL.Query().Has("token") {
		return c, nil, new(refuse(http.StatusBadRequest, "A token in the address ends up in logs. Send it as `Authorization: Bearer <token>`."))
	}
	token := cmp.Or(r.Header.Get("X-Openclaw-Token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	c = caller{hasToken: s.Token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) == 1, signed: map[*Mapping]string{}}
	var signed []*Mapping
	for i := range s.Mappings {
		if m := &s.Mappings[i]; m.Verify != nil && m.serves(name) {
			signed = append(signed, m)
		}
	}
	if !c.hasToken && signed == nil {
		return c, nil, s.turnAway("Send hooks.token as `Authorization: Bearer <token>`.")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return c, nil, new(refuse(http.StatusRequestEntityTooLarge, "The body is larger than %d bytes. Send less, or raise hooks.maxBodyBytes.", s.MaxBodyBytes))
	} else if err != nil {
		return c, nil, new(refuse(http.StatusBadRequest, "The body broke off. Send it again."))
	}
	var flaw error
	for _, m := range signed {
		id, err := m.Verify(r.Header, body)
		if err == nil {
			c.signed[m] = id
		}
		flaw = cmp.Or(flaw, err)
	}
	switch {
	case signed != nil && len(c.signed) == 0:
		return c, nil, s.turnAway("This hook is signed, and " + flaw.Error() + ".")
	case !s.accepted.Allow():
		return c, nil, new(tooMany())
	}
	return c, body, nil
}

func (s *Server) turnAway(why string) *answer {
	if !s.refused.Allow() {
		return new(tooMany())
	}
	return new(refuse(http.StatusUnauthorized, "%s", why))
}

func tooMany() answer {
	return refuse(http.StatusTooManyRequests, "Too many requests. Send it again in a few seconds.")
}

// payloadOf returns the JSON of a body. Unless it is told otherwise, GitHub sends that as
// the field of a form.
func payloadOf(body []byte) codec.Raw {
	if form, err := url.ParseQuery(string(body)); bytes.HasPrefix(body, []byte("payload=")) && err == nil {
		body = []byte(form.Get("payload"))
	}
	return codec.Raw(cmp.Or(strings.TrimSpace(textfile.Decode(body)), "{}"))
}
