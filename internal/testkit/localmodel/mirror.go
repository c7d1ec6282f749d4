package localmodel

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// Mirror serves the real Ollama in the layout of its release for Linux, and returns
// values for localModel.mirror and localModel.sha256. It cuts every download that does
// not resume an earlier one. A test calls this in place of [Program].
func Mirror(t testing.TB) (url, sum string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Missing(t, "the mirror holds only an archive for Linux")
	}
	archive := pack(t, filepath.Dir(filepath.Dir(Program(t))))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v"+localmodel.Version+"/ollama-linux-"+runtime.GOARCH+".tar.zst", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.Header.Get("Range") == "" {
			w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
			_, _ = w.Write(archive[:len(archive)/2])
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
	})
	return serve(t, mux), fmt.Sprintf("%x", sha256.Sum256(archive))
}

// pack makes an archive of the program in a conda prefix, with the libraries beside it.
func pack(t testing.TB, prefix string) []byte {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)
	archive, files := tar.NewWriter(compressor), os.DirFS(prefix)
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name != "bin/ollama" && !strings.HasPrefix(name, "lib/") {
			return err
		}
		header := &tar.Header{Name: name, Mode: 0o755}
		var content []byte
		if entry.Type() == fs.ModeSymlink {
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = fs.ReadLink(files, name)
		} else {
			content, err = fs.ReadFile(files, name)
			header.Size = int64(len(content))
		}
		require.NoError(t, err)
		require.NoError(t, archive.WriteHeader(header))
		_, err = archive.Write(content)
		return err
	}))
	require.NoError(t, archive.Close())
	require.NoError(t, compressor.Close())
	return packed.Bytes()
}
