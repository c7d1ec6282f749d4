package gate

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	outputDir  = ".chela/output"
	outputLife = 7 * 24 * time.Hour
)

// maxProgramBytes is how much of a result a script gets.
const maxProgramBytes = 1 << 20

const handleNote = "\n\n[Keys are hidden from you. Copy the bracket that stands for one into a call, exactly, and the tool gets the key.]"

// present returns a tool's output as it may be stored and shown.
func (p *gatedCall) present(output string) string {
	text := p.shorten(p.Secrets.Conceal(p.turn.User(), strings.ToValidUTF8(output, "\uFFFD")))
	if !p.forProgram() && secret.HasHandle(text) {
		text += handleNote
	}
	return text
}

func (p *gatedCall) shorten(text string) string {
	if !p.forProgram() {
		return p.fit(p.turn, p.key, text)
	}
	if len(text) > maxProgramBytes {
		return textfile.Head(text, maxProgramBytes) + "\n[Cut at 1 MiB.]"
	}
	return text
}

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
	if err := g.keep(t, name, text); err != nil {
		g.Log.Warn("cannot keep a long tool result", "error", err)
		rest = "Ask for less at a time."
	}
	return fmt.Sprintf("%s\n\n[%d of %d bytes left out. %s]\n\n%s", head, len(text)-len(head)-len(tail), len(text), rest, tail)
}

// keep saves one result and clears out old ones.
func (g *Gate) keep(t *turn.Turn, name, text string) error {
	folder, err := g.Files.Open(t)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	old, _ := folder.List(outputDir) // What cannot be cleared stays.
	for _, entry := range old {
		if time.Since(entry.Modified) > outputLife {
			_ = folder.Apply(backend.Change{Name: path.Join(outputDir, entry.Name), Remove: true})
		}
	}
	return folder.Apply(backend.Change{Name: name, Data: []byte(text)})
}
