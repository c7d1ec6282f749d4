package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReaderMissesNothingThroughRotationsAndRestarts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	var written, read []string
	cursor := int64(0)
	for round := range 40 {
		f := &File{Dir: dir, MaxBytes: 100, Keep: 3}
		for i := range round % 17 {
			written = append(written, fmt.Sprintf("line %d of %d", i, round))
			_, err := fmt.Fprintln(f, written[len(written)-1])
			require.NoError(t, err)
		}
		require.NoError(t, f.Close())
		for more := true; more; {
			page, err := Tail(dir, Query{Cursor: &cursor, Limit: 3, MaxBytes: int64(20 + round)})
			require.NoError(t, err)
			require.False(t, page.Reset)
			read, cursor, more = append(read, page.Lines...), page.Cursor, page.Truncated
		}
	}
	require.Equal(t, written, read)

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 4)
	page, err := Tail(dir, Query{Cursor: new(int64(0)), Limit: 9})
	require.NoError(t, err)
	require.True(t, page.Reset)
	require.Equal(t, written[len(written)-9:], page.Lines)
}

func TestAnUnfinishedLineWaits(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, Name), []byte("one\ntw"), 0o600))
	page, err := Tail(dir, Query{})
	require.NoError(t, err)
	require.Equal(t, []string{"one"}, page.Lines)
	require.EqualValues(t, 4, page.Cursor)
}

func TestADeletedLogComesBack(t *testing.T) {
	f := &File{Dir: filepath.Join(t.TempDir(), "logs"), MaxBytes: 6, Keep: 1}
	defer func() { _ = f.Close() }()
	for _, line := range []string{"one", "two"} {
		require.NoError(t, os.RemoveAll(f.Dir))
		_, err := fmt.Fprintln(f, line)
		require.NoError(t, err)
	}
	page, err := Tail(f.Dir, Query{})
	require.NoError(t, err)
	require.Equal(t, []string{"two"}, page.Lines)
}
