// Package canvas serves pages that the agent writes, behind unguessable links.
package canvas

import (
	"bytes"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
)

const (
	// pagesDir is the only part of a folder that is ever served.
	pagesDir = "canvas"
	index    = "index.html"
	// policy gives each page an origin of its own, and lets it load nothing from
	// elsewhere, since an address can carry data out.
	policy = "sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups; " +
		"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'none'; base-uri 'self'"
)

// A Canvas listens while there is a link. Its exported fields must not change once it is in use.
type Canvas struct {
	Files backend.Backend
	// Dir returns the folder on disk that belongs to a space.
	Dir func(store.Space) (string, error)
	// Listen serves until stop is called. It is nil in a process that is no gateway.
	Listen func(http.Handler) (stop func(), err error)
	// URL returns what links start with.
	URL func() string

	mu   sync.Mutex
	stop func()
}

// Sync listens if there is a link, and stops if there is none.
func (c *Canvas) Sync() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted, err := c.Files.DB.AnyCanvasLink()
	switch {
	case err != nil:
	case !wanted:
		c.stopServing()
	case c.stop == nil && c.Listen != nil:
		mux := http.NewServeMux()
		mux.HandleFunc("GET /{token}/{name...}", c.serve)
		c.stop, err = c.Listen(mux)
	}
	return err
}

// Close stops listening.
func (c *Canvas) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopServing()
}

func (c *Canvas) stopServing() {
	if c.stop != nil {
		c.stop()
		c.stop = nil
	}
}

func (c *Canvas) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Robots-Tag", "noindex")
	header.Set("Cache-Control", "no-store")
	name := r.PathValue("name")
	if name == "" || strings.HasSuffix(name, "/") {
		name += index
	}
	link, err := c.Files.DB.CanvasLink(r.PathValue("token"))
	var data []byte
	if err == nil {
		data, err = c.read(link, name)
	}
	if err != nil {
		http.Error(w, "There is no such page. Ask the assistant for a new link.", http.StatusNotFound)
		return
	}
	if strings.HasPrefix(mime.TypeByExtension(path.Ext(name)), "text/") {
		data = []byte(textfile.Decode(data))
	}
	// A page has an opaque origin, so even its own modules and data are cross-origin.
	header.Set("Access-Control-Allow-Origin", "*")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}

// read returns a file by its name in an address. A link to a folder reaches what is
// beneath it; one to a file, that file alone. Neither follows a symbolic link.
func (c *Canvas) read(link store.CanvasLink, name string) ([]byte, error) {
	file := link.Page
	if strings.HasSuffix(file, "/") {
		file += name
	} else if name != path.Base(file) {
		return nil, fs.ErrNotExist
	}
	if !fs.ValidPath(file) || strings.Contains(file, "/.") {
		return nil, errors.New("a name that starts with a dot is never served; choose another")
	}
	dir, err := c.Dir(link.Space)
	if err != nil {
		return nil, err
	}
	folder, err := c.Files.OpenAt(backend.Place{Space: link.Space, Dir: dir, ReadNoLinks: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	return folder.Read(file)
}
