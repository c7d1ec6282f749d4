package backup

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// stateName is a file and not a row, because it describes one machine's disk, and must not go
// back in time with a restore.
const stateName = "backup.json"

// state is what the automatic backups remember. Its JSON form is a stored format.
type state struct {
	Series string `json:"series"`
	// Last is the newest good backup, and Fingerprint that of its source.
	Last        Result    `json:"last,omitzero"`
	Made        time.Time `json:"madeAt,omitzero"`
	Fingerprint string    `json:"fingerprint,omitzero"`
	// Checked is when Last was last found to hold all that there is.
	Checked time.Time `json:"checkedAt,omitzero"`
	// Attempted is when the last attempt that came to an end began.
	Attempted time.Time `json:"attemptedAt,omitzero"`
	// Unfinished counts the attempts in a row that have begun and not ended.
	Unfinished int    `json:"unfinished,omitzero"`
	Error      string `json:"error,omitzero"`
	Copy       string `json:"copy,omitzero"`
	CopyError  string `json:"copyError,omitzero"`
}

func (st *state) series() series { return series(st.Series) }

// load takes a file that is missing or damaged for a new start, after which older backups stay.
func (k *Keeper) load() state {
	if unsaved := k.unsaved.Load(); unsaved != nil {
		return *unsaved
	}
	var st state
	data, err := os.ReadFile(filepath.Join(k.Source.Home, stateName))
	if err != nil || codec.Unmarshal(data, &st) != nil || st.Series == "" {
		return state{Series: strings.ToLower(rand.Text()[:6])}
	}
	if st.Last.File != "" {
		// The home folder may have moved.
		st.Last.File = filepath.Join(k.dir(), filepath.Base(st.Last.File))
	}
	return st
}

// save keeps in memory what a full disk does not take.
func (k *Keeper) save(st state) {
	k.unsaved.Store(&st)
	data, err := codec.MarshalIndent(st)
	if err == nil {
		err = textfile.Write(filepath.Join(k.Source.Home, stateName), data)
	}
	if err != nil {
		k.env.Log.Warn("cannot save the state of the backups", "error", err)
		return
	}
	k.unsaved.Store(nil)
}
