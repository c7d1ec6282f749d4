package backend

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Grants know the folders of the host that an owner's turns reach besides the workspace.
type Grants struct {
	DB *store.DB
	// UserHome is what "~" stands for.
	UserHome string
	// Read and Write are those of the config. Hidden ones stay closed beneath any.
	Read, Write, Hidden []string
}

// A Grant is one such folder, or a single file.
type Grant struct {
	Path  string
	Write bool
	// Passing says that it holds only in this conversation.
	Passing bool
}

// The keys of the grants that questions leave begin with one of these, and end with a path without links.
const (
	folderKey             = "folder:"
	readingKey, changeKey = folderKey + "read:", folderKey + "write:"
)

// mayHave reports whether a turn can be granted anything. What it reads in a group, others would too.
func (g *Grants) mayHave(t *turn.Turn) bool {
	return g != nil && t.Role == turn.Owner && !t.InGroup()
}

// Of returns all that a turn is granted.
func (g *Grants) Of(t *turn.Turn) (all []Grant, err error) {
	if !g.mayHave(t) {
		return nil, nil
	}
	if t.Project != "" && paths.Resolve(t.Project) == t.Project {
		all = append(all, Grant{Path: t.Project, Write: true})
	}
	for _, path := range g.Write {
		all = append(all, Grant{Path: path, Write: true})
	}
	for _, path := range g.Read {
		all = append(all, Grant{Path: path})
	}
	kept, err := g.DB.GrantsNamed(t.Agent(), t.Claim.Conversation, folderKey)
	var answered []Grant
	for _, k := range kept {
		path, write := strings.CutPrefix(k.Key, changeKey)
		// One that has since become a link would lead to what nobody has allowed.
		if path = strings.TrimPrefix(path, readingKey); paths.Resolve(path) == path {
			answered = append(answered, Grant{Path: path, Write: write, Passing: k.Conversation != store.Forever})
		}
	}
	// The deepest folder decides for a command, so a yes to reading a part must not take back a yes to changing the whole.
	given := slices.Concat(all, answered)
	for _, grant := range answered {
		if grant.Write || !slices.ContainsFunc(given, func(wider Grant) bool { return wider.Write && paths.Within(paths.Resolve(wider.Path), grant.Path) }) {
			all = append(all, grant)
		}
	}
	return all, err
}

// Expand returns a path with the user's home in the place of "~".
func (g *Grants) Expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && g != nil && g.UserHome != "" && (rest == "" || rest[0] == '/') {
		return filepath.Join(g.UserHome, rest)
	}
	return path
}

// Shorten undoes [Grants.Expand].
func (g *Grants) Shorten(path string) string {
	if name, err := filepath.Rel(g.UserHome, path); err == nil && filepath.IsLocal(name) {
		return filepath.ToSlash(filepath.Join("~", name))
	}
	return path
}

// chelasOwn are the names in a workspace under which Chela itself hands files to the model.
var chelasOwn = []string{".chela", "media", "downloads", "memory", "canvas", "skills", "MEMORY.md", "USER.md"}

// Whole returns the absolute path that a turn means. A relative one starts in its project, if it has one.
func (g *Grants) Whole(t *turn.Turn, path string) string {
	if g.mayHave(t) {
		path = g.Expand(path)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	own := filepath.Join(t.Dir, path)
	if !g.mayHave(t) || t.Project == "" {
		return own
	}
	top, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(path)), "/")
	if inProject := filepath.Join(t.Project, path); !slices.Contains(chelasOwn, top) || exists(inProject) || !exists(own) {
		return inProject
	}
	return own
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// hides ignores letter case, as some file systems do.
func (g *Grants) hides(resolved string) bool {
	return slices.ContainsFunc(g.Hidden, func(hidden string) bool {
		return paths.Within(strings.ToLower(paths.Resolve(hidden)), strings.ToLower(resolved))
	})
}

// A Location is a name in a granted folder.
type Location struct {
	Dir, Name string
	// only says that nothing else in Dir is granted.
	only bool
}

// An Ungranted error says that a turn may ask for a path, but does not have it.
type Ungranted struct {
	Path string
	Need tool.Need
}

func (e *Ungranted) Error() string {
	return e.Path + " is in no folder that you are granted; a file tool asks the user for it"
}

// ErrNotGrantable says that a turn has no way to a path outside its own folder.
var ErrNotGrantable = errors.New("it cannot be granted")

// Locate finds an absolute path outside a turn's own folder. Its error may be an [*Ungranted] or [ErrNotGrantable].
func (g *Grants) Locate(t *turn.Turn, path string, write bool) (Location, error) {
	resolved := paths.Resolve(path)
	if !g.mayHave(t) || g.hides(resolved) {
		return Location{}, ErrNotGrantable
	}
	all, err := g.Of(t)
	if err != nil {
		return Location{}, err
	}
	// As for commands, the deepest folder of the config decides, so that a part can be read-only.
	closed := 0
	for _, grant := range all {
		if dir := paths.Resolve(grant.Path); write && slices.Contains(g.Read, grant.Path) && paths.Within(dir, resolved) {
			closed = max(closed, len(dir))
		}
	}
	for _, grant := range all {
		dir := paths.Resolve(grant.Path)
		if write && (!grant.Write || len(dir) < closed) || !paths.Within(dir, resolved) {
			continue
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return Location{Dir: filepath.Dir(dir), Name: filepath.Base(dir), only: true}, nil
		}
		// A link at the end keeps its name, since it is not changed under that.
		name, _ := filepath.Rel(dir, filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path)))
		if !filepath.IsLocal(name) {
			name, _ = filepath.Rel(dir, resolved) // It lies there.
		}
		return Location{Dir: dir, Name: filepath.ToSlash(name)}, nil
	}
	return Location{}, g.ask(path, resolved, write, closed)
}

// ask returns the question for a path: about its repository, or else its folder, or else the file alone.
// closed is the length of a read-only folder of the config that holds it, which no yes to a folder above would open.
func (g *Grants) ask(given, resolved string, write bool, closed int) error {
	nearest := resolved
	for write && !exists(nearest) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	info, err := os.Stat(nearest)
	if err != nil {
		return fmt.Errorf("%s does not exist; ask the user for its exact path", given)
	}
	wanted := nearest
	if !info.IsDir() {
		wanted = filepath.Dir(nearest)
	}
	for dir := wanted; len(dir) >= closed && g.Check(dir) == nil; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			wanted = dir
			break
		}
	}
	what := "all that is in " + wanted
	if len(wanted) < closed || g.Check(wanted) != nil && info.Mode().IsRegular() || !exists(resolved) && g.Check(wanted) != nil && filepath.Dir(resolved) == nearest {
		wanted, what = resolved, "the file "+resolved
	}
	if err := g.Check(wanted); err != nil {
		return err
	}
	need := tool.Need{Action: "read " + what + ", with my tools and commands", Grant: readingKey + wanted, Lasting: true}
	if write {
		need.Action, need.Grant = "read and change "+what+", with my tools and commands", changeKey+wanted
	}
	return &Ungranted{Path: given, Need: need}
}

// Check refuses a path without links that no question and no project may open. The config still can.
func (g *Grants) Check(path string) error {
	parts := strings.Split(filepath.ToSlash(strings.TrimPrefix(path, filepath.VolumeName(path))), "/")
	switch {
	case g.hides(path):
		return fmt.Errorf("%s is Chela's own, or another agent's, and stays closed", path)
	case len(parts) > 1 && slices.Contains([]string{"proc", "sys", "dev", "run"}, parts[1]) && !strings.HasPrefix(path, "/run/media/"):
		return fmt.Errorf("%s belongs to the system, and stays closed", path)
	case len(parts) <= 2 || g.UserHome != "" && paths.Within(path, paths.Resolve(g.UserHome)):
		return fmt.Errorf("%s holds too much to ask for at once; ask the user which folder in it is meant", path)
	}
	return nil
}

// OpenGranted opens the folder of a location, as [Backend.Open] does a turn's own.
func (b Backend) OpenGranted(t *turn.Turn, at Location) (Folder, error) {
	root, err := os.OpenRoot(at.Dir)
	if err != nil {
		return nil, err
	}
	d := &disk{root: root, place: Place{Dir: at.Dir, WriteNoLinks: t.Outside.Seen()}, credentials: b.Credentials}
	for _, hidden := range b.Grants.Hidden {
		if hidden = paths.Resolve(hidden); paths.Within(at.Dir, hidden) {
			d.hidden = append(d.hidden, hidden)
		}
	}
	if at.only {
		d.only = at.Name
	}
	if len(d.hidden) > 0 || at.only {
		// A command must not turn a name into a link between its check and its use.
		d.place.ReadNoLinks, d.place.WriteNoLinks = true, true
	}
	return b.record(d, t, at.Dir), nil
}

// admit refuses a name that a grant leaves out.
func (d *disk) admit(name string) error {
	if d.only != "" && name != d.only {
		return fmt.Errorf("only %s is granted in %s", d.only, d.place.Dir)
	}
	if len(d.hidden) == 0 {
		return nil
	}
	// Some file systems ignore letter case.
	resolved := strings.ToLower(paths.Resolve(filepath.Join(d.place.Dir, name)))
	if slices.ContainsFunc(d.hidden, func(hidden string) bool { return paths.Within(strings.ToLower(hidden), resolved) }) {
		return fmt.Errorf("%s is Chela's own, or another agent's, and stays closed", name)
	}
	return nil
}

// OpenPath opens the folder that holds a path for reading, be that a turn's own or a granted one. It
// returns the name there. It asks for nothing, and its error may be [ErrNotGrantable].
func (b Backend) OpenPath(t *turn.Turn, path string) (Folder, string, error) {
	whole := b.Grants.Whole(t, path)
	if name, err := filepath.Rel(t.Dir, whole); err == nil && filepath.IsLocal(name) {
		folder, err := b.Open(t)
		return folder, workspace.Unescape(t.Dir, filepath.ToSlash(name)), err
	}
	at, err := b.Grants.Locate(t, whole, false)
	if err != nil {
		return nil, "", err
	}
	folder, err := b.OpenGranted(t, at)
	return folder, workspace.Unescape(at.Dir, at.Name), err
}
