package toolbox

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/textfile"
	"github.com/chela-agent/chela/internal/turn"
	"github.com/chela-agent/chela/internal/workspace"
)

const (
	outputDir  = ".chela/output"
	outputLife = 7 * 24 * time.Hour
)

// fit shortens a long result to its head and tail, and leaves the whole in the
// turn's folder, where the read tool pages through it.
func (g *Gate) fit(t *turn.Turn, key store.CallKey, text string) string {
	limit := t.ResultBytes(g.MaxResultBytes)
	if len(text) <= limit {
		return text
	}
	head, tail := textfile.Head(text, limit*6/10), textfile.Tail(text, limit*2/10)
	name := path.Join(outputDir, fmt.Sprintf("%d-%d.txt", key.Entry, key.Position))
	rest := fmt.Sprintf("All of it is in %s: grep it, or read it from offset %d.", name, strings.Count(head, "\n")+1)
	if err := keep(t.Dir, name, text); err != nil {
		g.Log.Warn("cannot keep a long tool result", "error", err)
		rest = "Ask for less at a time."
	}
	return fmt.Sprintf("%s\n\n[%d of %d bytes left out. %s]\n\n%s", head, len(text)-len(head)-len(tail), len(text), rest, tail)
}

// keep saves one result and clears out old ones.
func keep(dir, name, text string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Stat(outputDir); err == nil && info.IsDir() {
		old, _ := fs.ReadDir(root.FS(), outputDir) // what cannot be cleared stays
		for _, entry := range old {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > outputLife {
				_ = root.Remove(path.Join(outputDir, entry.Name()))
			}
		}
	}
	return workspace.WriteFile(root, name, []byte(text))
}
