package secrets

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/store"
)

const pagePath = "/secret/"

// Links say where the gateway's pages are reached. Public is empty if only this machine can.
type Links struct{ Local, Public string }

func hash(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }

const (
	style = `body{font:18px/1.5 system-ui,sans-serif;max-width:28em;margin:3em auto;padding:0 1em;overflow-wrap:anywhere}` +
		`input,button{font:inherit;width:100%;box-sizing:border-box;padding:.6em;margin:.4em 0}:root{color-scheme:light dark}`
	form = `<form method="post"><label for="secret">Type %s.</label><input id="secret" name="secret" type="password" autocomplete="off" required autofocus>` +
		`<button>Send it to Chela</button></form><p>The model never sees it. This page works once.</p>`
	spent = "<p>This link has been used, or has expired. Ask for a new one in your chat.</p>"
)

func writePage(w http.ResponseWriter, status int, body string) {
	digest := sha256.Sum256([]byte(style))
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Robots-Tag", "noindex")
	w.WriteHeader(status)
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1"><title>Chela</title><style>%s</style><main>%s</main></html>`, style, body)
}

func (p *prompt) opens(r *http.Request) bool {
	return p.State == waiting && time.Now().Before(p.Until) && p.Page == hash(r.PathValue("code"))
}

// servePage uses nothing up for a GET or a HEAD, which is all that a link's preview sends.
func (k *Keeper) servePage(w http.ResponseWriter, r *http.Request) {
	// A wrong code costs only a read, so a stranger cannot hold up the database's writer.
	all, _ := stored.GetOrReset(k.env.DB.Reader)
	i := slices.IndexFunc(all, func(p prompt) bool { return p.opens(r) })
	if i < 0 {
		writePage(w, http.StatusGone, spent)
		return
	}
	asking := fmt.Sprintf(form, html.EscapeString(all[i].What))
	if r.Method != http.MethodPost {
		writePage(w, http.StatusOK, asking)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, 4*maxSecretBytes)
	secret := strings.TrimSpace(r.PostFormValue("secret"))
	if secret == "" || len(secret) > maxSecretBytes {
		writePage(w, http.StatusBadRequest, fmt.Sprintf("<p>That was empty, or longer than %d KiB.</p>", maxSecretBytes>>10)+asking)
		return
	}
	var taken bool
	err := k.env.DB.Update(func(tx *store.Tx) error {
		return k.prompts.each(tx, func(p *prompt) error {
			if !p.opens(r) {
				return nil
			}
			taken = true
			return k.take(tx, p, secret)
		})
	})
	switch {
	case err != nil:
		writePage(w, http.StatusServiceUnavailable, "<p>The database could not be used. Try again.</p>"+asking)
	case !taken:
		writePage(w, http.StatusGone, spent)
	default:
		writePage(w, http.StatusOK, "<p>Chela has it. Go back to your chat to see whether it works.</p>")
	}
}
