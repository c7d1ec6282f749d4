// Package dashboard serves the web dashboard, which is built from web/, and signs
// browsers in.
package dashboard

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed built
var built embed.FS

// contentPolicy lets the page load only its own files and reach only its own gateway, and
// makes the browser refuse every way of turning text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// ServeFile answers with the built file that the path's {file} names, or else the page.
// Browsers keep the files, so nothing is held here between requests.
func ServeFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	data, err := built.ReadFile("built/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Type", map[string]string{
		".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
	}[path.Ext(name)])
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-cache")
	h.Set("Vary", "Accept-Encoding")
	h.Set("ETag", fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(data)))
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") && r.Header.Get("If-None-Match") != h.Get("ETag") {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		// Writing to a buffer cannot fail.
		_, _ = packer.Write(data)
		_ = packer.Close()
		data = packed.Bytes()
		h.Set("Content-Encoding", "gzip")
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
