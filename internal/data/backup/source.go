package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/store"
)

// A Source is what goes into a backup.
type Source struct {
	Home string
	// Workspaces has every agent's folder.
	Workspaces map[string]string
	// Copies is the folder that gets copies of backups, if there is one. It is never packed.
	Copies string
	// Postgres says that the database is not in the home folder.
	Postgres bool

	// skipCaches leaves out the folders that tools make again.
	skipCaches bool
	// maxFileBytes, unless zero, leaves out larger files.
	maxFileBytes int64
	// secrets, if set, leaves out whatever holds one.
	secrets *Secrets
}

// Secrets tells a backup that must hold none what they are.
type Secrets struct {
	// MaskedConfig returns the whole config as JSON, without its secrets.
	MaskedConfig func() ([]byte, error)
	Redact       func(string) string
}

// staysOnHost reports whether a name in the home folder belongs to the machine, and
// so is neither backed up nor replaced.
func staysOnHost(name string) bool {
	return slices.Contains(hostNames, name) || strings.HasPrefix(name, scratchPrefix) || strings.HasPrefix(name, asidePrefix)
}

var hostNames = []string{
	// A linked device's keys move on with each message, so a copy is soon useless to all but a thief.
	"whatsapp",
	"chela.lock", "config.lock", "running.json", "chat.log", "chatgpt.host", "chatgpt.lock",
	"logs", "local", "browser", "matrix", "signal", "node", "sandbox", "undo", Folder, lockName, stateName,
}

// derived reports whether a path in the home folder is made again from the database and the
// notes, or is one of the database's own files, for which a snapshot stands.
func derived(name string) bool {
	mirror, _ := path.Match("agents/*/sessions", name)
	suffix, database := strings.CutPrefix(name, store.FileName)
	return mirror || name == "memory/index" || database && slices.Contains([]string{"", "-wal", "-shm", "-journal", ".before-upgrade"}, suffix)
}

var (
	cacheNames = []string{"node_modules", "__pycache__", ".venv", ".cache"}
	// publicFolders are those of the home folder, besides workspaces, in which Chela keeps no secret.
	publicFolders = []string{"people", "skills", "workflows", "archive", "conflicts"}
	keyNames      = []string{".env", ".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials"}
)

// outside returns the workspaces that a walk of the home folder does not reach, by agent.
func (s Source) outside() map[string]string {
	home, found := paths.Resolve(s.Home), map[string]string{}
	for agent, dir := range s.Workspaces {
		if top, inside := topName(home, paths.Resolve(dir)); !inside || staysOnHost(top) {
			found[agent] = dir
		}
	}
	return found
}

// topName returns the entry of dir that is or holds file.
func topName(dir, file string) (string, bool) {
	relative, err := filepath.Rel(dir, file)
	top, _, _ := strings.Cut(filepath.ToSlash(relative), "/")
	return top, err == nil && filepath.IsLocal(relative)
}

// An entry is a file, a folder or a link that belongs in the backup.
type entry struct {
	dir *os.Root
	fs.FileInfo
	// as is its name in the archive.
	as string
}

// A walker goes through a source. It does not use [fs.WalkDir], which refuses names that are not UTF-8.
type walker struct {
	Source
	visit func(entry) error
	omit  func(omission)
	// elsewhere are the folders that are packed under another name, or hold backups.
	elsewhere []fs.FileInfo
}

func (s Source) walk(ctx context.Context, visit func(entry) error, omit func(omission)) error {
	w := &walker{Source: s, visit: visit, omit: omit}
	for _, dir := range []string{s.Home, filepath.Join(s.Home, Folder), s.Copies} {
		if info, err := os.Stat(dir); err == nil {
			w.elsewhere = append(w.elsewhere, info)
		}
	}
	home, err := os.OpenRoot(s.Home)
	if err != nil {
		return err
	}
	if err := w.folder(ctx, home, "home"); err != nil {
		return err
	}
	outside := s.outside()
	for _, agent := range slices.Sorted(maps.Keys(outside)) {
		as := "workspaces/" + agent
		dir, err := os.OpenRoot(outside[agent])
		if err != nil {
			omit(omission{as, fmt.Sprintf("it cannot be read (%v)", err), !errors.Is(err, fs.ErrNotExist)})
		} else if err := w.folder(ctx, dir, as); err != nil {
			return err
		}
	}
	return nil
}

// folder visits what dir holds, and closes it.
func (w *walker) folder(ctx context.Context, dir *os.Root, as string) error {
	defer dir.Close()
	names, err := list(dir)
	if err != nil {
		w.omit(unreadable(as, err))
	}
	for _, name := range names {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := w.child(ctx, dir, name, as+"/"+name); err != nil {
			return err
		}
	}
	return nil
}

func list(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

func (w *walker) child(ctx context.Context, dir *os.Root, name, as string) error {
	inHome, ok := strings.CutPrefix(as, "home/")
	if ok && (staysOnHost(inHome) || derived(inHome)) || strings.HasPrefix(name, scratchPrefix) {
		return nil
	}
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		// A file may be deleted while the backup runs.
		return nil
	} else if err != nil {
		w.omit(unreadable(as, err))
		return nil
	}
	if slices.ContainsFunc(w.elsewhere, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	e := entry{dir, info, as}
	if why, lost := w.refusal(e); why != "" {
		w.omit(omission{as, why, lost})
		return nil
	}
	if err := w.visit(e); err != nil || !info.IsDir() {
		return err
	}
	inner, err := dir.OpenRoot(name)
	if err == nil {
		return w.folder(ctx, inner, as)
	} else if !errors.Is(err, fs.ErrNotExist) {
		w.omit(unreadable(as, err))
	}
	return nil
}

// refusal says why an entry is left out, if it is, and whether data is lost by that.
func (w *walker) refusal(e entry) (why string, lost bool) {
	atTop := path.Dir(e.as) == "home"
	switch kind := e.Mode().Type(); {
	case kind&fs.ModeNamedPipe != 0:
		return "it is a pipe", false
	case kind&fs.ModeSocket != 0:
		return "it is a socket", false
	case kind&fs.ModeDevice != 0:
		return "it is a device", false
	case w.secrets != nil && (slices.Contains(keyNames, e.Name()) || atTop && !w.public(e.Name())):
		return "it may hold secrets", false
	case w.skipCaches && e.IsDir() && isCache(e):
		return "it is a cache", false
	case w.maxFileBytes > 0 && kind == 0 && e.Size() > w.maxFileBytes && !isSettings(e.as):
		return fmt.Sprintf("it is larger than %s", humanize.Bytes(uint64(w.maxFileBytes))), true
	}
	return "", false
}

func (w *walker) public(name string) bool {
	for _, dir := range w.Workspaces {
		if top, inside := topName(paths.Resolve(w.Home), paths.Resolve(dir)); inside && top == name {
			return true
		}
	}
	return slices.Contains(publicFolders, name)
}

// isCache spares the packages of plugins, which do not load without them.
func isCache(e entry) bool {
	if strings.HasPrefix(e.as, "home/plugins/") {
		return false
	}
	_, err := e.dir.Lstat(filepath.Join(e.Name(), "CACHEDIR.TAG"))
	return err == nil || slices.Contains(cacheNames, e.Name())
}

// isSettings reports whether a name in the archive is the config or the keys. They are often
// links into a folder of dotfiles, and are needed whole.
func isSettings(as string) bool { return as == "home/chela.json" || as == "home/.env" }
