package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	folder         = "workflows"
	maxSourceBytes = 256 << 10
)

// A catalog is an agent's workflows, as of one state of its folder.
type catalog struct {
	stamp     string
	workflows []*Workflow
	problems  []string
	tools     *tool.Set
}

// Tools is a [tool.Source].
func (r *Runner) Tools(t *turn.Turn) *tool.Set { return r.catalog(t.Agent()).tools }

// Problems lists an agent's saved workflows that cannot be used, and why.
func (r *Runner) Problems(agent string) []string { return r.catalog(agent).problems }

// catalog looks at the folder each time, so an edit counts at once and nothing polls.
func (r *Runner) catalog(agent string) *catalog {
	dir := r.Workspace(agent)
	entries, _ := os.ReadDir(filepath.Join(dir, folder)) // most workspaces have none
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !strings.EqualFold(path.Ext(e.Name()), ".js") || e.Name()[0] == '.' })
	var stamp strings.Builder
	for _, entry := range entries {
		if file, err := textfile.StampOf(filepath.Join(dir, folder, entry.Name())); err == nil {
			// A file that was read while it was fresh is read once more when it no longer is.
			fmt.Fprintln(&stamp, entry.Name(), file, file.Fresh())
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.catalogs[agent]; s != nil && s.stamp == stamp.String() {
		return s
	}
	s := &catalog{stamp: stamp.String()}
	for _, entry := range entries {
		if err := s.load(dir, entry.Name()); err != nil {
			s.problems = append(s.problems, fmt.Sprintf("the workflow %s cannot be used: %v", filepath.Join(dir, folder, entry.Name()), err))
		}
	}
	for _, w := range r.Builtin {
		if s.find(w.Name) == nil {
			s.workflows = append(s.workflows, w)
		}
	}
	var tools []*tool.Tool
	for _, w := range s.workflows {
		tools = append(tools, r.tool(w))
	}
	s.tools, _ = tool.NewSet(tools...) // whose names differ, and whose schemas are Go's
	r.catalogs[agent] = s
	return s
}

func (s *catalog) find(name string) *Workflow {
	if i := slices.IndexFunc(s.workflows, func(w *Workflow) bool { return w.Name == strings.ToLower(name) }); i >= 0 {
		return s.workflows[i]
	}
	return nil
}

func (s *catalog) load(dir, file string) error {
	w := &Workflow{Name: strings.TrimSuffix(strings.ToLower(file), ".js")}
	if len(w.Name) > 50 || strings.Trim(w.Name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || s.find(w.Name) != nil {
		return errors.New("it needs a name of its own, of up to 50 letters, digits, - and _")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	data, err := workspace.ReadFile(root, path.Join(folder, file))
	if err != nil || len(data) > maxSourceBytes {
		return cmp.Or(err, fmt.Errorf("it is larger than %d KiB", maxSourceBytes>>10))
	}
	w.source = textfile.Decode(data)
	for line := range strings.Lines(w.source) {
		header := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "//"))
		if text, ok := strings.CutPrefix(header, "@description"); ok {
			w.Description = textfile.Excerpt(strings.TrimSpace(w.Description+" "+strings.TrimLeft(text, ": \t")), 500)
		} else if text, ok := strings.CutPrefix(header, "@uses"); ok {
			w.Uses = append(append([]string{}, w.Uses...), strings.Fields(strings.ReplaceAll(strings.TrimLeft(text, ":"), ",", " "))...)
		}
	}
	w.Description = cmp.Or(w.Description, "A saved workflow.")
	s.workflows = append(s.workflows, w)
	return nil
}
