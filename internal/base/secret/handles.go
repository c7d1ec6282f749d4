package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret/detect"
)

// A handle stands for a key that a tool has met, such as one in a project's file. The model
// and the database get the handle, and a tool to which the model passes it gets the key. A
// file that is read and written back therefore keeps its key.
var handleSyntax = lazy.Regexp(`\[redacted secret [0-9a-f]{12}\]`)

// HasHandle reports whether text has the handle of a key.
func HasHandle(text string) bool {
	return strings.Contains(text, maskStart) && handleSyntax().MatchString(text)
}

// maskStart begins both [Mask] and a handle.
const maskStart = "[redacted secret"

// The oldest handles are forgotten past maxHandles. A longer value than maxHeldBytes gets none.
const maxHandles, maxHeldBytes = 1024, 16 << 10

// errForgotten is worded for the model.
var errForgotten = errors.New("stands for a key that is no longer in memory, as after a restart; get it again from where it came, and repeat the call with what you get")

// handles holds the keys behind handles, in memory alone.
type handles struct {
	mu   sync.Mutex
	salt string
	// held has the oldest first.
	held []heldKey
}

type heldKey struct {
	handle, user, value string
	// unmarked says that only its label gave the key away, so that it must be searched for.
	unmarked bool
}

// hold returns the handle of a user's key, which is the same each time until a restart.
func (h *handles) hold(user, value string) string {
	if len(value) > maxHeldBytes {
		return Mask
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.salt == "" {
		h.salt = rand.Text()
	}
	sum := hmac.New(sha256.New, []byte(h.salt))
	sum.Write([]byte(user + "\x00" + value))
	handle := fmt.Sprintf("%s %x]", maskStart, sum.Sum(nil)[:6])
	if !slices.ContainsFunc(h.held, func(k heldKey) bool { return k.handle == handle }) {
		h.held = append(h.held[max(0, len(h.held)+1-maxHandles):], heldKey{handle, user, strings.Clone(value), len(detect.Find(value)) == 0})
	}
	return handle
}

// all returns the keys that are held. Its elements never change.
func (h *handles) all() []heldKey {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held
}

// Conceal is [Redactor.Redact] for what a tool returns. A key that was only recognised gets
// a handle, which the same user's calls can use.
func (r *Redactor) Conceal(user, text string) string {
	return r.replaceKeys(r.RedactKnown(text), func(key string) string {
		if strings.Contains(key, "\n") { // A tool may have numbered its lines, or changed their ends.
			return Mask
		}
		return r.handles.hold(user, key)
	})
}

// ConcealArgs gives a handle to each secret in the JSON of a call's arguments, so that the call
// can be stored and still run as it was written.
func (r *Redactor) ConcealArgs(user, args string) string {
	hold := func(escaped string) string {
		var value string
		if codec.Unmarshal([]byte(`"`+escaped+`"`), &value) != nil {
			return Mask
		}
		return r.handles.hold(user, value)
	}
	return replaceAll(r.replaceKeys(args, hold), r.known(), hold)
}

// Reveal returns the JSON of a call's arguments with the user's keys in the place of their
// handles. It fails if a handle would remain, which a tool would take for the value.
func (r *Redactor) Reveal(user, args string) (_ string, err error) {
	if !strings.Contains(args, maskStart) {
		return args, nil
	}
	held := r.handles.all()
	args = handleSyntax().ReplaceAllStringFunc(args, func(handle string) string {
		i := slices.IndexFunc(held, func(k heldKey) bool { return k.handle == handle && k.user == user })
		if i < 0 {
			err = fmt.Errorf("%s %w", handle, errForgotten)
			return handle
		}
		quoted, _ := codec.Marshal(held[i].value) // Any string has a JSON form.
		return string(quoted[1 : len(quoted)-1])
	})
	return args, err
}
