package localmodel

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
)

const (
	// maxAttempts is how many requests in a row may bring no new byte.
	maxAttempts = 5
	// stallLimit is how long a server may send nothing.
	stallLimit = 30 * time.Second
)

var (
	errWrongFile = errors.New("it is not the expected file")
	errStalled   = fmt.Errorf("the server sent nothing for %s", stallLimit)
)

// A remoteFile is something to download.
type remoteFile struct {
	url string
	// token is sent as a bearer token, if it is set.
	token string
	size  int64
	// sha256 is empty if the sum is not known.
	sha256 string
}

// String returns the file's address without any password.
func (f remoteFile) String() string {
	if u, err := url.Parse(f.url); err == nil {
		return u.Redacted()
	}
	return f.url
}

// downloadsDir holds files while they arrive, and until they have been used.
func (s *Server) downloadsDir() string { return filepath.Join(s.Dir, "downloads") }

// pathOf names a download after its content, so that only the same bytes resume it.
func (s *Server) pathOf(f remoteFile) string {
	return filepath.Join(s.downloadsDir(), fmt.Sprintf("%x", sha256.Sum256([]byte(cmp.Or(f.sha256, f.url)))))
}

// received returns how much of a file is on disk.
func (s *Server) received(f remoteFile) int64 {
	info, err := os.Stat(s.pathOf(f))
	if err != nil {
		return 0
	}
	return info.Size()
}

// fetch downloads a file to [Server.pathOf] and checks it. What has arrived stays
// there after a failure, unless it is wrong, and the next call goes on from it.
func (s *Server) fetch(ctx context.Context, f remoteFile, progress Progress) error {
	if err := os.MkdirAll(s.downloadsDir(), 0o700); err != nil {
		return err
	}
	if f.sha256 == "" { // Without a sum, nothing would tell that the file has changed since.
		if err := os.RemoveAll(s.pathOf(f)); err != nil {
			return err
		}
	}
	resumed := s.received(f) > 0
	if err := s.complete(ctx, f, progress); err != nil || f.sha256 == "" {
		return err
	}
	sum, err := sumOf(s.pathOf(f))
	if err != nil || sum == f.sha256 {
		return err
	}
	if err := os.Remove(s.pathOf(f)); err != nil {
		return err
	}
	if resumed { // The fault may lie in what an earlier run left.
		return s.fetch(ctx, f, progress)
	}
	return fmt.Errorf("%w: its SHA-256 is %s, and should be %s", errWrongFile, sum, f.sha256)
}

// complete asks for the rest of a file until all of it is there.
func (s *Server) complete(ctx context.Context, f remoteFile, progress Progress) error {
	file, err := os.OpenFile(s.pathOf(f), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	for failures := 0; ; {
		had := s.received(f)
		if had >= f.size {
			progress(f.size, f.size)
			return file.Close()
		}
		err := s.fetchFrom(ctx, f, had, file, progress)
		if err == nil {
			return file.Close()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !worthRetrying(err) {
			return err
		}
		if s.received(f) > had {
			failures = 0
			continue
		}
		failures++
		if failures == maxAttempts {
			return err
		}
		if err := backoff.Sleep(ctx, backoff.Delay(failures, time.Second, stallLimit)); err != nil {
			return err
		}
	}
}

func worthRetrying(err error) bool {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.code >= http.StatusInternalServerError || refusal.code == http.StatusTooManyRequests || refusal.code == http.StatusRequestTimeout
	}
	_, diskFault := errors.AsType[*fs.PathError](err)
	return !diskFault && !errors.Is(err, errWrongFile)
}

// fetchFrom makes one request for the bytes from offset on, and writes what comes.
func (s *Server) fetchFrom(ctx context.Context, f remoteFile, offset int64, file *os.File, progress Progress) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallLimit, func() { cancel(errStalled) })
	defer watchdog.Stop()
	req, err := newRequest(ctx, http.MethodGet, f.url, f.token)
	if err != nil {
		return err
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	return exchange(s.client(), req, func(resp *http.Response) error {
		start, err := startOf(resp, offset, f.size)
		if err != nil {
			return err
		}
		body := &progressReader{ctx: ctx, reader: resp.Body, done: start, total: f.size, progress: func(done, total int64) {
			watchdog.Reset(stallLimit)
			progress(done, total)
		}}
		_, err = io.CopyN(io.NewOffsetWriter(file, start), body, f.size-start)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("the connection was cut at %s of %s", inBytes(body.done), inBytes(f.size))
		}
		return err
	})
}

// startOf returns where in the file an answer begins. A server that ignores Range
// sends all of it again.
func startOf(resp *http.Response, offset, size int64) (start int64, err error) {
	total := resp.ContentLength
	if resp.StatusCode == http.StatusPartialContent {
		var end int64
		span := resp.Header.Get("Content-Range")
		total = -1 // The header may have "*" in its place.
		if n, _ := fmt.Sscanf(span, "bytes %d-%d/%d", &start, &end, &total); n < 2 || start < 0 || start > offset {
			return 0, fmt.Errorf("the server sent the range %q when asked for the bytes from %d", span, offset)
		}
	}
	if total >= 0 && total != size {
		return 0, fmt.Errorf("%w: it has %d bytes, and should have %d", errWrongFile, total, size)
	}
	return start, nil
}

func sumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
