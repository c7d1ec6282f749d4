// Package home is Chela's folder: where it is, who holds it and how to reach them.
package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// Variable names the home folder.
const Variable = "CHELA_HOME"

// SandboxVariable is set for a command in the sandbox, where ~/.chela is not the home folder.
const SandboxVariable = "CHELA_SANDBOX"

var errSandboxed = errors.New("nothing was done: this command runs in Chela's sandbox, which hides the home folder; " +
	"run it again with elevated: true, which asks the owner, or have the owner run it in a terminal")

// Locate returns the home folder: $CHELA_HOME, else ~/.chela. It fails in the sandbox.
func Locate() (string, error) {
	if os.Getenv(SandboxVariable) != "" {
		return "", errSandboxed
	}
	return Resolve(os.Getenv(Variable))
}

// Resolve is [Locate] for a folder that is given, or else empty.
func Resolve(dir string) (string, error) {
	if dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set CHELA_HOME to the folder that Chela should use", err)
	}
	return filepath.Join(user, ".chela"), nil
}

// ErrHeld says that another process holds the home folder.
var ErrHeld = errors.New("another Chela is running on this home folder")

// A Lock makes its process the only one that opens the database. The kernel drops
// it when the process dies, so a dead one never blocks.
type Lock struct {
	dir  string
	file *flock.Flock
}

// Acquire creates the home folder if need be and locks it, or returns [ErrHeld].
func Acquire(dir string) (*Lock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set CHELA_HOME to a folder that you can write to", err)
	}
	l := &Lock{dir, flock.New(filepath.Join(dir, "chela.lock"))}
	if locked, err := l.file.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrHeld
	}
	return l, l.Withdraw()
}

// Release gives the folder up.
func (l *Lock) Release() error { return errors.Join(l.Withdraw(), l.file.Unlock()) }

// A Holder is the process that holds a home folder, as the CLI finds it.
type Holder struct {
	PID int    `json:"pid"`
	URL string `json:"url"`
	// Token is the owner's, and dies with the process. With it the CLI needs neither
	// the config nor the environment that the gateway was started with.
	Token string `json:"token"`
	// Serving is false for a single command that opened the folder by itself.
	Serving bool `json:"serving"`
}

func holderFile(dir string) string { return filepath.Join(dir, "running.json") }

// Announce tells other processes how to reach this one.
func (l *Lock) Announce(h Holder) error {
	data, err := codec.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(holderFile(l.dir), data, 0o600)
}

// Withdraw undoes [Lock.Announce].
func (l *Lock) Withdraw() error {
	if err := os.Remove(holderFile(l.dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// FindHolder returns the holder of a folder. It fails while one starts or stops.
func FindHolder(dir string) (h Holder, err error) {
	data, err := os.ReadFile(holderFile(dir))
	if err == nil {
		err = codec.Unmarshal(data, &h)
	}
	return h, err
}

// NewToken returns a secret of 128 random bits.
func NewToken() string { return "chela_" + strings.ToLower(rand.Text()) }

// Token returns the folder's own gateway token, and makes one the first time.
func Token(dir string) (string, error) {
	path := filepath.Join(dir, "gateway.token")
	text, err := textfile.Read(path)
	if token := strings.TrimSpace(text); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := NewToken()
	return token, errors.Join(os.MkdirAll(dir, 0o700), textfile.Write(path, []byte(token+"\n")))
}
