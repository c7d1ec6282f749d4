package whatsapp

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/extend/plugin"
)

// files holds the plugin as `make typescript` compiles it, and the list of what it needs from npm,
// with the hash of each package.
//
//go:embed built fetch
var files embed.FS

const (
	pluginID = "whatsapp"
	// baileysVersion is the one in fetch/package.json.
	baileysVersion = "7.0.0-rc14"
	// lockWait is how long another user of the keys gets to finish, as at a reload.
	lockWait = 10 * time.Second
	// pingPause is generous, since the first connection makes some hundreds of keys without a break.
	pingPause = 30 * time.Second
)

// ProgramDir returns the folder of a home that has Baileys and the plugin.
func ProgramDir(home string) string { return filepath.Join(home, Folder, "baileys-"+baileysVersion) }

func (d *Device) installed() bool {
	_, err := os.Stat(filepath.Join(ProgramDir(d.link.Home), "node_modules", "baileys"))
	return err == nil
}

// install fetches Baileys, unless it is there. None of its code runs, and a package that does not
// match its hash is refused.
func (d *Device) install(ctx context.Context) (err error) {
	if d.installed() {
		return nil
	} else if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("WhatsApp needs Node.js 20.17 or later, with npm; install it, and try again")
	}
	root, place := filepath.Join(d.link.Home, Folder), ProgramDir(d.link.Home)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(root, "fetch.lock"))
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if d.installed() {
		return nil
	}
	staged := filepath.Join(root, "fetching")
	if err := cmp.Or(os.RemoveAll(staged), unpack("fetch", staged)); err != nil {
		return err
	}
	// Baileys' peers make thumbnails and previews of links, and are left out.
	if _, err := plugin.NPM(ctx, staged, "ci", "--legacy-peer-deps", "--no-audit", "--no-fund"); err != nil {
		return errors.Join(fmt.Errorf("fetch Baileys: %w", err), os.RemoveAll(staged))
	}
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		if earlier, _ := path.Match("baileys-*", entry.Name()); earlier {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, entry.Name())))
		}
	}
	return errors.Join(err, os.Rename(staged, place))
}

// unpack writes those files of an embedded folder that dir does not have as they are.
func unpack(folder, dir string) error {
	err := os.MkdirAll(dir, 0o700)
	entries, _ := fs.ReadDir(files, folder) // The folder is embedded, so this cannot fail.
	for _, entry := range entries {
		data, _ := files.ReadFile(path.Join(folder, entry.Name()))
		file := filepath.Join(dir, entry.Name())
		if there, _ := os.ReadFile(file); !slices.Equal(there, data) {
			err = errors.Join(err, textfile.Write(file, data))
		}
	}
	return err
}

// locked gives the account's folder to one user at a time. Keys that belong to no link are deleted
// before and after.
func (d *Device) locked(ctx context.Context, use func() error) (err error) {
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(d.dir, "lock"))
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 50*time.Millisecond); err != nil {
		return fmt.Errorf("another process is using or linking this WhatsApp account; let it finish: %w", err)
	}
	defer func() { err = errors.Join(err, d.tidy(), lock.Unlock()) }()
	if err := d.tidy(); err != nil {
		return err
	}
	return use()
}

func (d *Device) tidy() error {
	err := cmp.Or(os.RemoveAll(d.scratch()), os.Mkdir(d.scratch(), 0o700))
	// Only a record that is certainly gone costs the keys, and not one that cannot be read.
	if _, missing := os.Stat(d.recordFile()); errors.Is(missing, fs.ErrNotExist) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(d.dir, "keys")))
	}
	return err
}

func (d *Device) scratch() string { return filepath.Join(d.dir, "tmp") }

// run runs the plugin, with the account's folder locked, until use returns.
func (d *Device) run(ctx context.Context, use func(context.Context, *session) error) error {
	return d.locked(ctx, func() error { return d.runPlugin(ctx, use) })
}

func (d *Device) runPlugin(ctx context.Context, use func(context.Context, *session) error) error {
	node, err := exec.LookPath(d.link.Program(cmp.Or(d.config.Node, "node")))
	if err != nil {
		return fmt.Errorf("WhatsApp needs Node.js 20.17 or later; install it, or set channels.whatsapp.node: %w", err)
	}
	// These are the Settings of sidecar/whatsapp/settings.ts.
	settings, err := codec.Marshal(struct {
		Dir          string   `json:"dir"`
		SelfChat     bool     `json:"selfChat"`
		Groups       []string `json:"groups"`
		ReadReceipts bool     `json:"readReceipts"`
		WebSocketURL string   `json:"webSocketUrl"`
	}{d.dir, d.config.selfChat(), slices.AppendSeq([]string{}, maps.Keys(d.config.Groups)), d.config.SendReadReceipts, d.config.WebSocketURL})
	program := ProgramDir(d.link.Home)
	if err := errors.Join(err, unpack("fetch", program), unpack("built", program)); err != nil {
		return err
	}
	environ := []string{"TMPDIR=" + d.scratch(), "TEMP=" + d.scratch()}
	for _, name := range []string{"PATH", "LANG", "TZ", "SYSTEMROOT", "NODE_EXTRA_CA_CERTS"} {
		if value := d.link.Vars.Get(name); value != "" {
			environ = append(environ, name+"="+value)
		}
	}
	return plugin.Run(ctx, plugin.Options{
		Log: d.link.Log, Home: filepath.Join(d.link.Home, Folder), Node: node, Env: environ, Config: codec.Raw("{}"), HookTimeout: pingPause,
		Specs: []plugin.Spec{{ID: pluginID, Dir: program, Entry: filepath.Join(program, "index.js"), Config: settings}},
	}, func(ctx context.Context, host *plugin.Host) error {
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		return use(ctx, &session{Channel: host.Channel(pluginID, host.Catalog()[0].Channels[0]), host: host, end: end})
	})
}
