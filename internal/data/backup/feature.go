package backup

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// StartDelay keeps a backup that is due away from a start or a reload.
	StartDelay = 5 * time.Minute
	// maxUnfinished is how many attempts in a row may die with the process before that is a failure.
	maxUnfinished = 2
)

// Options configure a [Keeper].
type Options struct {
	Config  Config
	Source  Source
	Secrets Secrets
	// Owners returns the owners' direct chats.
	Owners func(store.Reader) ([]chat.Address, error)
	// Restart hands an order to whatever can end this gateway and start the next. It may be nil.
	Restart func(Order) (taken bool)
	// Restored is how the order went that came before this gateway, or nil.
	Restored *Outcome
}

// A Keeper makes the automatic backups of one home folder. Among several nodes, each has its own.
type Keeper struct {
	Options
	env     *feature.Env
	unsaved atomic.Pointer[state]
	// awake says that the gateway is at work anyway.
	awake chan struct{}
}

// New returns a keeper, which does nothing until its feature is served.
func New(env *feature.Env, o Options) *Keeper {
	return &Keeper{Options: o, env: env, awake: make(chan struct{}, 1)}
}

// Feature returns the backup methods and the automatic backups.
func (k *Keeper) Feature() feature.Feature {
	if !k.Config.Enabled {
		return feature.Feature{Methods: k.methods}
	}
	return feature.Feature{
		Methods:  k.methods,
		Serve:    k.serve,
		Problems: func() []string { return troubleTexts(k.load()) },
		// A timer stands still while a laptop sleeps, so each turn has the date looked at.
		Listeners: []store.Listener{store.RunEnded.On(func(turn.Result) {
			select {
			case k.awake <- struct{}{}:
			default:
			}
		})},
	}
}

func (k *Keeper) dir() string { return filepath.Join(k.Source.Home, Folder) }

func (k *Keeper) serve(ctx context.Context) {
	st := k.load()
	if st.Unfinished > 0 {
		k.clearUpAfterKill(ctx, &st)
	}
	// A start or a reload may have brought the fix for a failure, or a new folder for copies.
	retry := st.Error != "" && st.Unfinished < maxUnfinished || st.Error == "" && k.lacksCopy(st)
	if !sleep(ctx, StartDelay, nil) {
		return
	}
	for ctx.Err() == nil {
		wait := time.Until(k.due(st))
		if wait > 0 && !retry {
			sleep(ctx, wait, k.awake)
			continue
		}
		retry = false
		// A new backup at each try of a copy would push out the older days.
		k.attempt(ctx, &st, wait > 0 && st.Error == "")
	}
}

func (k *Keeper) lacksCopy(st state) bool {
	return k.Source.Copies != "" && filepath.Dir(st.Copy) != k.Source.Copies
}

// due returns a time on the wall clock. An attempt in the future means that the clock was set back.
func (k *Keeper) due(st state) time.Time {
	attempted := st.Attempted.Round(0)
	if attempted.IsZero() || attempted.After(time.Now()) {
		return time.Now()
	}
	return attempted.Add(time.Duration(k.Config.Every))
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (k *Keeper) attempt(ctx context.Context, st *state, copyOnly bool) {
	began := time.Now()
	st.Unfinished++
	k.save(*st)
	err := k.backUp(ctx, st, copyOnly)
	st.Unfinished = 0
	if ctx.Err() != nil {
		// A stop or a reload is no failure, and the backup stays due.
		st.CopyError = ""
		k.save(*st)
		return
	}
	if !copyOnly {
		st.Attempted = began
	}
	st.Error = ""
	if err != nil {
		st.Error = k.env.Secrets.Redact(err.Error())
	} else {
		k.env.Log.Info("the backup is up to date", "file", st.Last.File, "bytes", st.Last.Bytes, "leftOut", st.Last.LeftOut.Count)
	}
	k.save(*st)
	k.tell(*st)
}

// clearUpAfterKill removes what an attempt has left. If they keep dying, the next one waits a
// whole period, in case it is the backup that ends the process.
func (k *Keeper) clearUpAfterKill(ctx context.Context, st *state) {
	// A folder that cannot be cleared fails the next attempt, which says so.
	if _, release, err := openScratch(ctx, k.Source.Home); err == nil {
		release()
	}
	if k.Source.Copies != "" {
		_ = removePrefixed(k.Source.Copies, st.series().scratchPrefix())
	}
	const killed = "the gateway keeps ending in the middle of it; see whether the machine is short of memory"
	if st.Unfinished >= maxUnfinished && st.Error != killed {
		st.Attempted, st.Error = time.Now(), killed
		k.save(*st)
		k.tell(*st)
	}
}
