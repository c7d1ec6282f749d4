package canvas

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const description = "Give the user a link to a web page that you wrote. First write one file such as canvas/report.html, " +
	"or a folder such as canvas/game with an index.html. Later edits show on reload. Pages can load nothing from other sites."

type args struct {
	Action string `json:"action" jsonschema:"hide ends a link"`
	Target string `json:"target,omitzero" jsonschema:"the file or folder"`
}

// Tool returns the tool that makes, lists and ends a person's own links.
func (c *Canvas) Tool() *tool.Tool {
	t := tool.New("canvas", description, c.run)
	t.Schema.Properties["action"].Enum = []any{"present", "hide", "list"}
	t.Class = tool.Undoable
	t.Synonyms, t.OnDemand = map[string]string{"path": "target", "url": "target"}, true
	return t
}

func (c *Canvas) run(_ context.Context, t *turn.Turn, a args) (string, error) {
	space := c.Files.Space(t)
	links, err := c.Files.DB.CanvasLinks(space)
	if err != nil {
		return "", err
	}
	if a.Action == "list" {
		text := fmt.Sprintf("Links: %d", len(links))
		for _, link := range links {
			text += "\n" + link.Page + " " + c.address(link)
		}
		return text, nil
	}
	page, err := pageName(t.Dir, a.Target)
	if err != nil {
		return "", err
	}
	if a.Action == "hide" {
		return c.hide(links, page)
	}
	text, err := c.present(links, store.CanvasLink{Token: strings.ToLower(rand.Text()), Space: space, Page: page})
	if err == nil && t.HasChat() && strings.HasPrefix(c.URL(), loopback) {
		text += "\nA phone cannot open that link: it works only on the machine that Chela runs on. Unless the user is there, send the file instead, and say that an owner can set up an address for phones."
	}
	return text, err
}

// pageName cleans a target. An index.html stands for its folder, unless that is the
// folder of all pages.
func pageName(dir, target string) (string, error) {
	if filepath.IsAbs(target) {
		// A failure leaves "", which is refused below.
		target, _ = filepath.Rel(dir, target)
	}
	name := path.Clean(filepath.ToSlash(target))
	if !strings.HasPrefix(name, pagesDir+"/") {
		return "", fmt.Errorf("the target must be a file or folder inside %s/, such as %[1]s/report.html; write the page there", pagesDir)
	}
	if path.Base(name) == index && path.Dir(name) != pagesDir {
		return path.Dir(name), nil
	}
	return name, nil
}

func (c *Canvas) present(links []store.CanvasLink, link store.CanvasLink) (string, error) {
	if _, err := c.read(link, path.Base(link.Page)); err != nil {
		link.Page += "/"
		if _, noIndex := c.read(link, index); noIndex != nil {
			return "", fmt.Errorf("write the page first, as a file or as a folder with an %s: %w", index, err)
		}
	}
	if i := slices.IndexFunc(links, func(old store.CanvasLink) bool { return old.Page == link.Page }); i >= 0 {
		link = links[i]
	} else if err := c.Files.DB.Update(func(tx *store.Tx) error { return tx.AddCanvasLink(link) }); err != nil {
		return "", err
	}
	if err := c.Sync(); err != nil {
		return "", err
	}
	text := "Anyone who has this link can see the page: " + c.address(link)
	if c.Listen == nil {
		text += "\nIt works while `chela gateway` runs, which it does not now."
	}
	return text, nil
}

func (c *Canvas) hide(links []store.CanvasLink, page string) (string, error) {
	links = slices.DeleteFunc(links, func(link store.CanvasLink) bool { return path.Clean(link.Page) != page })
	if len(links) == 0 {
		return "", errors.New("that page has no link; see the action list")
	}
	if err := c.Files.DB.Update(func(tx *store.Tx) (err error) {
		for _, link := range links {
			err = errors.Join(err, tx.DeleteCanvasLink(link.Token))
		}
		return err
	}); err != nil {
		return "", err
	}
	return "The link no longer works. The files are kept.", c.Sync()
}

func (c *Canvas) address(link store.CanvasLink) string {
	_, file := path.Split(link.Page)
	return strings.TrimSuffix(c.URL(), "/") + "/" + link.Token + "/" + url.PathEscape(file)
}
