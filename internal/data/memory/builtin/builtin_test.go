package builtin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/download"
	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/memory/encoder"
	"github.com/chela-agent/chela/internal/llm"
)

func init() { reexec.Dispatch() }

const idleLimit = 15 * time.Minute

// A fakeChild takes a second to load. A vector begins with its text's length.
type fakeChild struct{ started, running atomic.Int64 }

func (c *fakeChild) run(ctx context.Context, in io.Reader, out io.Writer) error {
	c.started.Add(1)
	c.running.Add(1)
	defer c.running.Add(-1)
	time.Sleep(time.Second)
	return serve(func(text string) ([]float32, error) {
		switch text {
		case "crash":
			return nil, errors.New("out of memory")
		case "hang":
			<-ctx.Done()
			return nil, ctx.Err()
		}
		vector := make([]float32, encoder.Dimensions)
		vector[0] = float32(len(text))
		return vector, nil
	}, in, out)
}

func TestTheChildStartsUnwaitedForAndEndsWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &fakeChild{}
		m := &Model{idleLimit: idleLimit, run: c.run}
		began := time.Now()
		require.False(t, m.Ready())
		require.Zero(t, time.Since(began))
		for range 2 {
			result, err := m.Embed(t.Context(), llm.ForPassage, []string{"abc", "", string(make([]byte, 1<<20))})
			require.NoError(t, err)
			require.Equal(t, []float32{3, 0, maxTextBytes}, []float32{result.Vectors[0][0], result.Vectors[1][0], result.Vectors[2][0]})
			time.Sleep(idleLimit - time.Second)
			require.True(t, m.Ready())
			time.Sleep(2 * time.Second)
			require.Zero(t, c.running.Load())
		}
		require.False(t, m.Ready())
		require.NoError(t, m.Close())
		require.EqualValues(t, 3, c.started.Load())
		require.Zero(t, c.running.Load())
	})
}

func TestAChildThatFailsIsReportedAndStartedAgainLater(t *testing.T) {
	for text, cause := range map[string]string{"crash": "out of memory", "hang": "takes too long"} {
		synctest.Test(t, func(t *testing.T) {
			m := &Model{idleLimit: idleLimit, run: (&fakeChild{}).run}
			for _, text := range []string{text, "fine"} {
				_, err := m.Embed(t.Context(), llm.ForQuery, []string{text})
				require.ErrorContains(t, err, cause)
			}
			time.Sleep(restartPause)
			_, err := m.Embed(t.Context(), llm.ForQuery, []string{"fine"})
			require.NoError(t, errors.Join(err, m.Close()))
		})
	}
}

func TestARealChildSaysWhatIsWrongWithItsFiles(t *testing.T) {
	m := New(Files{Dir: t.TempDir()}, idleLimit)
	require.NoError(t, os.WriteFile(filepath.Join(m.Dir, tokenizerFile), []byte("<html>"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(m.Dir, weightsFile), nil, 0o600))
	_, err := m.Embed(t.Context(), llm.ForQuery, []string{"text"})
	require.ErrorContains(t, err, "read the tokenizer")
	require.ErrorContains(t, err, "chela memory install")
	require.NoError(t, m.Close())
}

func TestOnlyThePinnedFilesAreInstalled(t *testing.T) {
	var lies atomic.Bool
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := []byte(path.Base(r.URL.Path))
		if lies.Load() {
			content[0] = '!'
		}
		_, _ = w.Write(content)
	}))
	defer mirror.Close()
	f := FilesOf(setting.Host{Home: t.TempDir()}, mirror.URL+"/")
	for i, file := range f.pinned {
		content := []byte(path.Base(file.URL))
		f.pinned[i].Size, f.pinned[i].Sum = int64(len(content)), fmt.Sprintf("%x", sha256.Sum256(content))
	}
	install := func() error { return f.Install(t.Context(), func(int64, int64) {}) }

	lies.Store(true)
	require.ErrorIs(t, install(), download.ErrWrongFile)
	require.False(t, f.Installed())
	lies.Store(false)
	require.NoError(t, install())
	require.True(t, f.Installed())

	weights := filepath.Join(f.Dir, weightsFile)
	require.NoError(t, os.WriteFile(weights, make([]byte, len(weightsFile)), 0o600))
	require.NoError(t, install())
	repaired, err := os.ReadFile(weights)
	require.NoError(t, err)
	require.Equal(t, weightsFile, string(repaired))
}
