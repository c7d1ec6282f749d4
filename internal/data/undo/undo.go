// Package undo records what turns change, and takes it back.
//
// What one command or one call of a tool changed is a batch of steps. A step has the state of
// one file before and after, or is a move, a change in the database or on a server, or something that lasts.
// An undo goes through a turn's steps backwards, and restores those whose file is still as the
// step left it. It is recorded like any turn, and so can be undone.
package undo

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Config is the section `undo`.
type Config struct {
	Enabled bool `json:"enabled"`
	// Days is how long a change can be undone, and MaxMB how much is kept for that.
	Days  int   `json:"days" min:"1"`
	MaxMB int64 `json:"maxMb" min:"1"`
	// MaxFileMB is the largest file that is copied before it changes.
	MaxFileMB int64 `json:"maxFileMb" min:"1"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { *c = Config{Enabled: true, Days: 14, MaxMB: 2048, MaxFileMB: 256} }

// Folder is where the home folder keeps journals and the earlier content of files.
const Folder = "undo"

// A Keeper records changes and takes them back.
type Keeper struct {
	// Observer, if set, gets every file event, even while undo is switched off.
	Observer Observer

	config Config
	env    *feature.Env
	// home is the home folder, without links.
	home   string
	files  backend.Backend
	kinds  map[string]Restorer
	remote map[string]RemoteRestorer
	// undoing is held by the one undo that runs in this process.
	undoing *sync.Mutex
	// lastWrites is how long after a journal's last sign of life its command may still have written.
	lastWrites time.Duration
}

// New returns a keeper. files must not have it as its recorder.
func New(env *feature.Env, c Config, files backend.Backend) *Keeper {
	undoing := feature.Reuse(env, "undo", nil, func() (*sync.Mutex, func() error) { return &sync.Mutex{}, nil })
	return &Keeper{config: c, env: env, home: paths.Resolve(env.Home), files: files, kinds: map[string]Restorer{}, remote: map[string]RemoteRestorer{}, undoing: undoing, lastWrites: time.Second}
}

// Enabled reports whether changes can be taken back. With a nil keeper they cannot.
func (k *Keeper) Enabled() bool { return k != nil && k.config.Enabled }

// dir returns the folder of a batch.
func (k *Keeper) dir(id string) string { return filepath.Join(k.home, Folder, id) }

// newID returns the id of a batch, which begins with the time of its making.
func newID() string {
	return fmt.Sprintf("%d-%s", time.Now().Unix(), strings.ToLower(rand.Text()[:12]))
}

// An actor is whoever changes something, and the turn to which that belongs.
type actor struct {
	Turn store.UndoTurn `json:"turn"`
	// Dir is the folder that the actor works in, without links.
	Dir rawText `json:"dir"`

	// running is nil for an undo, and after a restart.
	running *turn.Turn
}

// viewer returns whose changes someone makes and sees. Owners share theirs, as they do the
// workspace. In a group, only what the speaker did there counts.
func viewer(by *turn.Authority) (person, group string) {
	if by.Role != turn.Owner {
		person = by.User()
	}
	if shared := by.InGroup(); shared && (by.Guest || !by.HasChat()) {
		group = by.User() + " in " + string(by.Session)
	} else if shared {
		// A job that was made in a group has that chat, and a session of its own.
		group = fmt.Sprintf("%s in %s/%s", by.User(), by.Address.Account, by.Address.Chat)
	}
	return person, group
}

// turnOf returns the turn to which a request's changes belong: for a subagent, the one that
// started it.
func turnOf(db store.Reader, req *turn.Request, conversation turn.ConversationID) (store.UndoTurn, error) {
	t := store.UndoTurn{Run: req.Run(), Conversation: conversation, Authority: req.Authority, Title: title(req)}
	if root := req.Delegation.Root; root != "" {
		t.Run, t.Authority.Session = root, req.Delegation.Home
		home, asked, err := db.OriginOfRun(root)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return t, err
		}
		t.Conversation = cmp.Or(home, conversation)
		if asked != nil {
			t.Authority, t.Title = asked.Authority, title(asked)
		}
	}
	t.Person, t.Group = viewer(&t.Authority)
	return t, nil
}

func title(req *turn.Request) string {
	switch {
	case req.Delegation.Root != "":
		return "work of a subagent"
	case req.Origin == turn.FromUser && strings.TrimSpace(req.Text) != "":
		return "“" + textfile.Excerpt(req.Text, 60) + "”"
	case req.Origin == turn.FromUser:
		return "a request of yours"
	case req.Job == turn.LearningJob:
		return "what I learned from a conversation"
	case req.Origin == turn.FromCron:
		return "a scheduled job"
	case req.Origin == turn.FromHeartbeat:
		return "the heartbeat"
	case req.Origin == turn.FromHook:
		return "a webhook"
	}
	return "work in the background"
}
