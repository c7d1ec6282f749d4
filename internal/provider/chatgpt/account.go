// Package chatgpt is Sign in with ChatGPT, by which a Plus or Pro plan pays for model
// calls. It signs in and out, stores the tokens and refreshes them.
package chatgpt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// Provider is the name under which the plan's models are known.
	Provider = "chatgpt"
	// UsageURL is where people see and limit what apps take from their plan.
	UsageURL = "https://chatgpt.com/settings/usage"
	// LoginCommand is what the owner runs to sign in.
	LoginCommand = "chela models login chatgpt"
)

// The files that an account keeps in the home folder.
const (
	// FileName holds the registration and the tokens.
	FileName = "chatgpt.json"
	// HostFileName holds the id of this host, which no other host may use.
	HostFileName = "chatgpt.host"
	// LockFileName lets one process at a time change the other two.
	LockFileName = "chatgpt.lock"
)

// The reasons why there is no token until the owner signs in.
const (
	ErrSignedOut = turn.Notice("Chela is not signed in to ChatGPT. Run `" + LoginCommand + "`.")
	ErrExpired   = turn.Notice("The sign-in to ChatGPT has expired or was revoked. Run `" + LoginCommand + "`.")
)

const lockPollInterval = 20 * time.Millisecond

// An Account is the sign-in of one home folder. It reads its file at each use, because
// other processes sign in, refresh and sign out too. It is safe for concurrent use.
type Account struct {
	Home string
	// AuthURL is the authorization server, and APIURL the base of the model API. Neither
	// ends in a slash.
	AuthURL, APIURL string
	HTTP            *http.Client
	// Secrets is told every token that the account reads or receives.
	Secrets *secret.Redactor

	unsaved atomic.Pointer[rotation]
}

// A record is the content of the account's file. Its JSON form is a stored format.
type record struct {
	// AuthURL and APIURL are the only servers that get these tokens.
	AuthURL string `json:"authUrl"`
	APIURL  string `json:"apiUrl"`
	// ClientID was issued for one user and workspace, and outlasts a sign-out.
	ClientID string `json:"clientId"`
	Subject  string `json:"subject,omitzero"`
	// NeedsConsent says that the user withheld the use of the plan, and must be asked again.
	NeedsConsent bool      `json:"needsConsent,omitzero"`
	SignedInAt   time.Time `json:"signedInAt,omitzero"`
	// Expired says that the server refused the refresh token, which is therefore gone.
	Expired bool   `json:"expired,omitzero"`
	Tokens  tokens `json:"tokens,omitzero"`
}

type tokens struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh"`
	Expiry  time.Time `json:"expiry"`
}

// check returns the reason why r has no tokens, if it has none.
func (r record) check() error {
	switch {
	case r.Expired:
		return ErrExpired
	case r.Tokens.Refresh == "":
		return ErrSignedOut
	}
	return nil
}

// SignedInAt returns the time of the sign-in that is in force, or else an error that
// tells the owner what to do. It contacts no one.
func (a *Account) SignedInAt() (time.Time, error) {
	r, err := a.load()
	if err != nil {
		return time.Time{}, err
	}
	return r.SignedInAt, r.check()
}

// errDamaged is the error for a file that a new sign-in may replace.
const errDamaged = turn.Notice("The file " + FileName + " in the home folder is damaged. Run `" + LoginCommand + "`.")

// load returns an empty record if there is none for the account's servers.
func (a *Account) load() (record, error) {
	empty := record{AuthURL: a.AuthURL, APIURL: a.APIURL}
	text, err := textfile.Read(filepath.Join(a.Home, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	} else if err != nil {
		return empty, fmt.Errorf("read the sign-in to ChatGPT: %w", err)
	}
	var r record
	if codec.Unmarshal([]byte(text), &r) != nil {
		return empty, errDamaged // The parser's message could quote a token.
	}
	a.mask(r.Tokens)
	if r.AuthURL != a.AuthURL || r.APIURL != a.APIURL {
		return empty, nil
	}
	return r, nil
}

func (a *Account) mask(t tokens) { a.Secrets.AddRotating(Provider, t.Access, t.Refresh) }

// save writes the file durably, for its owner alone. The caller holds the lock.
func (a *Account) save(r record) error {
	data, err := codec.MarshalIndent(r)
	if err == nil {
		err = textfile.Write(filepath.Join(a.Home, FileName), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("save the sign-in to ChatGPT: %w", err)
	}
	return nil
}

// withLock runs f while no other goroutine or process changes the account's files.
func (a *Account) withLock(ctx context.Context, f func() error) error {
	if err := os.MkdirAll(a.Home, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(a.Home, LockFileName))
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("lock the sign-in to ChatGPT: %w", err)
	}
	defer func() { _ = lock.Unlock() }() // The kernel unlocks it at the latest when the process ends.
	return f()
}

// hostID returns the lasting id of this host, and makes it the first time. The caller
// holds the lock.
func (a *Account) hostID() (string, error) {
	file := filepath.Join(a.Home, HostFileName)
	text, err := textfile.Read(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if id, err := uuid.Parse(strings.TrimSpace(text)); err == nil {
		return id.URN(), nil
	}
	id := uuid.New().URN()
	return id, textfile.Write(file, []byte(id+"\n"))
}
