package nodehost

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/machine/wire"
)

// keepCalls is how long a repeat is known for one.
const keepCalls = 24 * time.Hour

// A journal has a file for each call with effects, written before the call starts.
type journal struct {
	dir string

	mu    sync.Mutex
	swept time.Time
}

type entry struct {
	// Digest tells a repeat from another call with the same key.
	Digest string       `json:"digest"`
	Result *wire.Result `json:"result,omitzero"`
}

// once calls do unless a request with this key has come before, also before a restart.
func (j *journal) once(r wire.Request, do func() wire.Result) wire.Result {
	if r.Key == "" {
		return refusal("INVALID_REQUEST", "a call with effects needs an idempotencyKey")
	}
	file := filepath.Join(j.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(r.Key))))
	e := entry{Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(r.Command+"\x00"+r.ParamsJSON)))}
	switch earlier, err := j.begin(file, e); {
	case err != nil:
		return refusal("UNAVAILABLE", "nothing was done, since the call could not be recorded: "+err.Error())
	case earlier == nil:
	case earlier.Digest != e.Digest:
		return refusal("INVALID_REQUEST", "nothing was done, since another call has had this idempotencyKey")
	case earlier.Result == nil:
		return refusal("OUTCOME_UNKNOWN", "this call has started before and is not repeated; its outcome is unknown")
	default:
		return *earlier.Result
	}
	result := do()
	e.Result = &result
	// Without this, a repeat is told that the outcome is unknown.
	_ = writeJSON(file, e)
	return result
}

func (j *journal) begin(file string, e entry) (earlier *entry, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sweep()
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, writeJSON(file, e)
	} else if err != nil {
		return nil, err
	}
	earlier = &entry{}
	return earlier, codec.Unmarshal(data, earlier)
}

// sweep removes old entries. What it cannot remove it tries again in an hour.
func (j *journal) sweep() {
	if time.Since(j.swept) < time.Hour {
		return
	}
	j.swept = time.Now()
	files, _ := os.ReadDir(j.dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > keepCalls {
			_ = os.Remove(filepath.Join(j.dir, file.Name()))
		}
	}
}
