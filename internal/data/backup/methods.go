package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the backup methods.
type (
	// A Listing has the backups of the home folder, the newest first.
	Listing struct {
		Dir       string `json:"dir"`
		Backups   []File `json:"backups"`
		Automatic Status `json:"automatic"`
		// NoRestore says why this gateway cannot restore one itself.
		NoRestore string `json:"noRestore,omitzero"`
		// Restore is how the restore went after which this gateway started.
		Restore *Outcome `json:"restore,omitzero"`
	}
	// A File is a backup. Its kind is "automatic", "manual" or "before a restore".
	File struct {
		Name  string    `json:"name"`
		Kind  string    `json:"kind"`
		Made  time.Time `json:"madeAt"`
		Bytes int64     `json:"bytes"`
	}
	// A Ref names a backup of a [Listing].
	Ref struct {
		Name string `json:"name"`
	}
)

// The backup methods.
var (
	ListMethod    = rpc.Method[rpc.None, Listing]{Name: "backup.list", Summary: "List the backups, and say how the automatic ones went"}
	CreateMethod  = rpc.Method[rpc.None, Result]{Name: "backup.create", Summary: "Make a backup now"}
	RestoreMethod = rpc.Method[Ref, rpc.Done]{Name: "backup.restore", Summary: "Check a backup, and restart the gateway from it, after a backup of the present"}
)

// Name returns the name of a backup that someone asks for now.
func Name() string { return "chela-" + nameStamp() }

func nameStamp() string { return time.Now().Format("20060102-150405.000") + archiveSuffix }

func (k *Keeper) methods(table rpc.Table) {
	ListMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (Listing, error) {
		files, err := k.files()
		return Listing{Dir: k.dir(), Backups: files, Automatic: k.Status(), NoRestore: k.noRestore(), Restore: k.Restored}, err
	})
	CreateMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, _ rpc.None) (Result, error) {
		made, err := Create(ctx, k.Source, filepath.Join(k.dir(), Name()))
		return made, k.explained(err)
	})
	RestoreMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p Ref) (rpc.Done, error) {
		err := k.orderRestore(ctx, caller, p.Name)
		return rpc.Done{OK: err == nil}, k.explained(err)
	})
}

func (k *Keeper) explained(err error) error {
	if err == nil {
		return nil
	}
	return turn.Notice(k.env.Secrets.Redact(err.Error()))
}

func (k *Keeper) files() (files []File, err error) {
	entries, err := os.ReadDir(k.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || !info.Mode().IsRegular() || !strings.HasSuffix(e.Name(), archiveSuffix) {
			continue
		}
		f := File{Name: e.Name(), Kind: "manual", Made: info.ModTime(), Bytes: info.Size()}
		if strings.HasPrefix(f.Name, "auto-") {
			f.Kind = "automatic"
		} else if strings.HasPrefix(f.Name, asidePrefix) {
			f.Kind = "before a restore"
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b File) int { return b.Made.Compare(a.Made) })
	return files, err
}

func (k *Keeper) noRestore() string {
	switch {
	case k.Source.Postgres:
		return "The database is Postgres, which these backups do not hold. Stop the gateway, and use pg_restore and `chela restore`."
	case k.Restart == nil:
		return "This program cannot restart itself. Stop it, and run `chela restore`."
	}
	return ""
}

// orderRestore tries the backup while the gateway still runs, so that a bad one costs no restart.
func (k *Keeper) orderRestore(ctx context.Context, caller rpc.Caller, name string) error {
	if why := k.noRestore(); why != "" {
		return errors.New(why)
	}
	files, err := k.files()
	if err != nil {
		return err
	} else if !slices.ContainsFunc(files, func(f File) bool { return f.Name == name }) {
		return fmt.Errorf("there is no backup %q; backup.list has their names", name)
	}
	scratch, release, err := openScratch(ctx, k.Source.Home)
	if err != nil {
		return err
	}
	defer release()
	file := filepath.Join(k.dir(), name)
	tried, err := (&unpacker{trial: true}).stage(ctx, file, scratch)
	if err == nil && (tried.From.WithoutSecrets || tried.From.WithoutDatabase) {
		err = errors.New("it lacks the config or the database; use `chela restore`")
	}
	if err != nil {
		return fmt.Errorf("%s cannot be restored, and nothing was changed: %w", name, err)
	}
	if !k.Restart(Order{Source: k.Source, File: file, Caller: caller, Port: k.env.Port}) {
		return errors.New("another restore has begun; wait until the gateway is back")
	}
	return nil
}
