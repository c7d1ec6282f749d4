package reload

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type fakeFiles struct {
	changed chan struct{}
	wide    atomic.Bool
}

func (f *fakeFiles) Follow(_ []string, wide bool) { f.wide.Store(wide) }
func (f *fakeFiles) Changed() <-chan struct{}     { return f.changed }
func (f *fakeFiles) Close()                       {}

func TestABurstOfSavesReloadsOnceAndAVanishedFileIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "chela.json")
		save := func() { require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600)) }
		files := &fakeFiles{changed: make(chan struct{})}
		var reloads, refusals atomic.Int32
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go (&Watcher{
			Files: files, Paths: func() []string { return []string{path} },
			Reload: func() error { reloads.Add(1); return nil },
			Refuse: func(err error) error { refusals.Add(1); return err },
		}).Run(ctx)
		after := func(d time.Duration) []int32 {
			time.Sleep(d * time.Millisecond)
			synctest.Wait()
			return []int32{reloads.Load(), refusals.Load()}
		}

		save()
		for range 3 {
			files.changed <- struct{}{}
			require.Equal(t, []int32{0, 0}, after(299))
		}
		require.Equal(t, []int32{1, 0}, after(1))

		require.NoError(t, os.Remove(path))
		files.changed <- struct{}{}
		require.Equal(t, []int32{1, 0}, after(599))
		save()
		require.Equal(t, []int32{2, 0}, after(1))
		require.False(t, files.wide.Load())

		require.NoError(t, os.Remove(path))
		files.changed <- struct{}{}
		require.Equal(t, []int32{2, 1}, after(600))
		require.True(t, files.wide.Load())
	})
}
