package device

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	codeLife   = time.Hour
	maxPending = 3
	// ErrFull refuses a request while too many others wait.
	ErrFull = turn.Notice("three devices are waiting already; reject one with `chela devices reject`")
)

// Pending lists the requests that can still be approved.
func Pending(db store.Reader) ([]store.DeviceRequest, error) {
	return db.DeviceRequests(time.Now().Add(-codeLife))
}

// Ask returns the code under which a device waits. Asking again changes nothing, so
// the owner approves what they have seen.
func Ask(tx *store.Tx, p store.DeviceProfile) (code string, err error) {
	now := time.Now()
	pending, err := tx.DeviceRequests(now.Add(-codeLife))
	switch i := slices.IndexFunc(pending, func(q store.DeviceRequest) bool { return q.ID == p.ID }); {
	case err != nil:
		return "", err
	case i >= 0:
		return pending[i].Code, nil
	case len(pending) >= maxPending:
		return "", ErrFull
	}
	q := store.DeviceRequest{DeviceProfile: p, Code: shortcode.New(), Created: now}
	return q.Code, errors.Join(tx.AddDeviceRequest(q, now.Add(-codeLife)), Audit(tx, "requested", p.RemoteIP, p))
}

// Request returns the pending request with a code.
func Request(db store.Reader, code string) (store.DeviceRequest, error) {
	pending, err := Pending(db)
	if i := slices.IndexFunc(pending, func(q store.DeviceRequest) bool { return strings.EqualFold(q.Code, strings.TrimSpace(code)) }); i >= 0 {
		return pending[i], nil
	} else if err == nil {
		err = turn.Notice(fmt.Sprintf("No device waits with the code %q. A code lasts one hour: see `chela devices list`, or connect again.", code))
	}
	return store.DeviceRequest{}, err
}

// Find returns the one paired device whose id starts with prefix.
func Find(db store.Reader, prefix string) (store.Device, error) {
	all, err := db.Devices()
	all = slices.DeleteFunc(all, func(d store.Device) bool { return prefix == "" || !strings.HasPrefix(d.ID, prefix) })
	if len(all) == 1 {
		return all[0], nil
	} else if err == nil {
		err = turn.Notice(fmt.Sprintf("%d paired devices have an id that starts with %q. See `chela devices list`.", len(all), prefix))
	}
	return store.Device{}, err
}

// Issue pairs a device and returns its token, which replaces any that it had.
func Issue(tx *store.Tx, p store.DeviceProfile, who string) (token string, err error) {
	token = home.NewToken()
	return token, errors.Join(tx.PairDevice(p, token), Audit(tx, "token_issued", who, p))
}

// Audit records what was done to a device.
func Audit(tx *store.Tx, what, who string, p store.DeviceProfile) error {
	return tx.Audit(store.AuditRecord{Kind: "device." + what, Who: who, What: fmt.Sprintf("%s %q with %s", p.ID, p.Name, strings.Join(p.Scopes, ", "))})
}
