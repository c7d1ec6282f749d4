package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"

	"github.com/chela-agent/chela/internal/data/workspace"
)

// What pages can make Chromium fetch between two actions.
const (
	maxDownloadBytes = workspace.MaxFileBytes
	maxDownloads     = 10
)

type download struct {
	// guid is the file's name in the scratch folder.
	guid, name string
}

// downloads follows the files that Chromium fetches, until they are collected.
type downloads struct {
	mu      sync.Mutex
	count   int
	waiting []download
	// ended holds whether each arrived whole.
	ended map[string]bool
}

func (d *downloads) watch(ctx context.Context, session cdp.Session) {
	d.ended = map[string]bool{}
	cancel := func(guid string) {
		_, _ = cdp.Call(ctx, session, cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: guid})
	}
	beginnings, progress := cdp.Events(ctx, session, cdpbrowser.DownloadWillBegin), cdp.Events(ctx, session, cdpbrowser.DownloadProgress)
	go func() {
		for e, err := range beginnings {
			if err == nil && !d.begin(download{e.GUID, e.SuggestedFilename}) {
				cancel(e.GUID)
			}
		}
	}()
	go func() {
		for e, err := range progress {
			tooLarge := max(e.TotalBytes, e.ReceivedBytes) > maxDownloadBytes
			if err == nil && e.State != cdpbrowser.DownloadProgressStateInProgress {
				d.mu.Lock()
				d.ended[e.GUID] = e.State == cdpbrowser.DownloadProgressStateCompleted && !tooLarge
				d.mu.Unlock()
			} else if tooLarge {
				cancel(e.GUID)
			}
		}
	}()
}

func (d *downloads) begin(file download) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.waiting) == maxDownloads {
		return false
	}
	d.count, d.waiting = d.count+1, append(d.waiting, file)
	return true
}

func (d *downloads) begun() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count
}

// take removes the downloads that have ended, and says how many go on.
func (d *downloads) take() (whole, broken []download, going int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting = slices.DeleteFunc(d.waiting, func(file download) bool {
		ok, ended := d.ended[file.guid]
		delete(d.ended, file.guid)
		if ok {
			whole = append(whole, file)
		} else if ended {
			broken = append(broken, file)
		}
		return ended
	})
	return whole, broken, len(d.waiting)
}

// download follows an address or clicks an element, and waits for the file. With
// neither, it only waits for those under way.
func (c *call) download(ctx context.Context) (err error) {
	begun := c.downloads.begun()
	if c.TargetURL != "" {
		err = c.navigate(ctx)
		if err == nil && c.downloads.begun() == begun {
			err = errors.New("the address is a page, not a file; it is open now, so take a snapshot, or save it with pdf")
		}
	} else if c.Ref+c.Selector != "" {
		if err = c.click(ctx); err == nil {
			err = pollUntil(ctx, func() (bool, error) { return c.downloads.begun() > begun, nil })
		}
	}
	if err != nil {
		return err
	}
	return pollUntil(ctx, func() (bool, error) {
		going, err := c.saveDownloads(ctx)
		return going == 0, err
	})
}

// collectDownloads saves what has arrived by the end of any action.
func (c *call) collectDownloads(ctx context.Context) error {
	going, err := c.saveDownloads(ctx)
	if going > 0 {
		c.note("A download is under way; the action download, with no arguments, waits for it.")
	}
	return err
}

func (c *call) saveDownloads(ctx context.Context) (going int, err error) {
	whole, broken, going := c.downloads.take()
	for _, file := range broken {
		_ = os.Remove(filepath.Join(c.scratch, file.guid))
		err = errors.Join(err, fmt.Errorf("the download of %q broke off, or is larger than %d MiB", file.name, maxDownloadBytes>>20))
	}
	for _, file := range whole {
		source := filepath.Join(c.scratch, file.guid)
		content, failure := os.Open(source)
		if failure == nil {
			failure = errors.Join(c.save(context.WithoutCancel(ctx), downloadDir, file.name, content), content.Close())
		}
		err = errors.Join(err, failure, os.Remove(source))
	}
	return going, err
}
