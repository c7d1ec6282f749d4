package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	downloadDir = "downloads"
	// screenshotDir is where the gate keeps long results, and clears out old files.
	screenshotDir = ".chela/output"
	// maxImageSide is the most pixels that the strictest model service takes.
	maxImageSide = 8000
)

// saving is held from choosing a free name to taking it.
var saving sync.Mutex

// save writes a file under the name that a page suggests, or beside a file of that name.
func (c *call) save(ctx context.Context, dir, suggested string, content io.Reader) error {
	folder, err := c.Files()
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	base := cmp.Or(textfile.Tail(strings.TrimLeft(path.Base(filepath.ToSlash(suggested)), "./"), 200), "download")
	saving.Lock()
	defer saving.Unlock()
	name := path.Join(dir, base)
	for n := 2; ; n++ {
		if _, err := folder.Stat(name); err != nil {
			break
		}
		name = path.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(base, path.Ext(base)), n, path.Ext(base)))
	}
	if err := backend.WriteFrom(ctx, folder, name, content); err != nil {
		return err
	}
	c.result.Paths = append(c.result.Paths, name)
	return nil
}

func (c *call) screenshot(ctx context.Context) error {
	format := cmp.Or(c.Type, "png")
	if format != "png" && format != "jpeg" {
		return errors.New("the type is png or jpeg")
	}
	clip, err := c.clip(ctx)
	if err != nil {
		return err
	}
	if clip != nil && max(clip.Width, clip.Height) > maxImageSide {
		clip.Width, clip.Height = min(clip.Width, maxImageSide), min(clip.Height, maxImageSide)
		c.note("The picture is cut at %d pixels.", maxImageSide)
	}
	shot, err := cdp.Call(ctx, c.tab.session, page.CaptureScreenshot, page.CaptureScreenshotParams{
		Format: page.CaptureScreenshotFormat(format), Clip: clip, CaptureBeyondViewport: new(clip != nil),
	})
	if err != nil {
		return err
	}
	c.result.Image = &llm.Image{MIME: "image/" + format, Data: shot.Data}
	return c.save(ctx, screenshotDir, "screenshot."+format, bytes.NewReader(shot.Data))
}

// clip returns the part of the page to show, or nil for what is in view.
func (c *call) clip(ctx context.Context) (*page.Viewport, error) {
	layout, err := cdp.Call(ctx, c.tab.session, page.GetLayoutMetrics, cdp.Empty{})
	if err != nil || !c.FullPage && c.Ref+c.Selector == "" {
		return nil, err
	}
	if c.FullPage {
		return &page.Viewport{Width: layout.CSSContentSize.Width, Height: layout.CSSContentSize.Height, Scale: 1}, nil
	}
	e, err := c.element(ctx, c.Ref, c.Selector)
	if err != nil {
		return nil, err
	}
	box, err := cdp.Call(ctx, e.in.session, dom.GetBoxModel, dom.GetBoxModelParams{ObjectID: e.object})
	if err != nil || e.in != c.tab || box.Model.Width*box.Model.Height == 0 {
		return nil, errors.New("the element is hidden or in another site's frame; take the whole page")
	}
	view, corner := layout.CSSVisualViewport, box.Model.Border
	return &page.Viewport{X: view.PageX + corner[0], Y: view.PageY + corner[1], Width: float64(box.Model.Width), Height: float64(box.Model.Height), Scale: 1}, nil
}

func (c *call) pdf(ctx context.Context) error {
	printed, err := cdp.Call(ctx, c.tab.session, page.PrintToPDF, page.PrintToPDFParams{PrintBackground: new(true)})
	if err != nil {
		return err
	}
	return c.save(ctx, downloadDir, "page.pdf", bytes.NewReader(printed.Data))
}

// upload gives a file input copies of the caller's files, so Chromium is never told a
// path that the caller chose.
func (c *call) upload(ctx context.Context) error {
	if len(c.Paths) == 0 {
		return errors.New("give the files to upload as paths")
	}
	e, err := c.element(ctx, c.Ref, cmp.Or(c.Selector, "input[type=file]"))
	if err != nil {
		return err
	}
	folder, err := c.Files()
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	var copies []string
	for _, name := range c.Paths {
		if !filepath.IsLocal(name) {
			return errors.New("only files in the working folder can be uploaded; give paths relative to it")
		}
		dir, err := os.MkdirTemp(c.scratch, "upload-")
		if err != nil {
			return err
		}
		copies = append(copies, filepath.Join(dir, path.Base(name)))
		if err := copyOut(ctx, folder, path.Clean(name), copies[len(copies)-1]); err != nil {
			return err
		}
	}
	if _, err := cdp.Call(ctx, e.in.session, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: copies, ObjectID: e.object}); err != nil {
		return fmt.Errorf("%w; name the file input by ref or selector", err)
	}
	return c.settle(ctx)
}

func copyOut(ctx context.Context, folder backend.Folder, name, to string) error {
	file, err := backend.OpenFile(ctx, folder, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return textfile.WriteWith(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
