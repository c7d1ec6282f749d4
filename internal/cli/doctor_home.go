package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// A finding is something wrong with an installation.
type finding struct {
	Problem string `json:"problem"`
	// Fixable says that `doctor --fix` can mend it, and Fixed that it has.
	Fixable bool `json:"fixable"`
	Fixed   bool `json:"fixed"`
	// Damage says that stored data cannot be read.
	Damage bool `json:"damage"`
	fix    func() error
}

func (f finding) String() string {
	switch {
	case f.Fixed:
		return "Fixed: " + f.Problem
	case f.Fixable:
		return "Problem: " + f.Problem + " (`chela doctor --fix` mends this)"
	}
	return "Problem: " + f.Problem
}

// examineHome looks at the files, the service and the running gateway, and mends what it can if asked.
func examineHome(ctx context.Context, c *config.Config, fix bool) []finding {
	// The gateway comes first, because opening the database removes what a dead one has left.
	ofGateway := examineGateway(ctx, c.Home)
	found := slices.Concat(openFiles(c.Home), examineDatabase(ctx, c), ofGateway)
	for i, f := range found {
		found[i].Fixable = f.fix != nil
		if fix && f.fix != nil {
			if err := f.fix(); err != nil {
				found[i] = finding{Problem: fmt.Sprintf("%s, and mending that failed: %v", f.Problem, err)}
			} else {
				found[i].Fixed = true
			}
		}
	}
	return found
}

func openFiles(dir string) (found []finding) {
	for _, name := range []string{".", config.FileName, config.EnvName, "gateway.token", chatgpt.FileName, store.FileName} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			found = append(found, finding{Problem: path + " is open to other users", fix: func() error { return os.Chmod(path, info.Mode().Perm()&^0o077) }})
		}
	}
	return found
}

func examineDatabase(ctx context.Context, c *config.Config) (found []finding) {
	if path := filepath.Join(c.Home, store.FileName); !c.Checkpointer.OnPostgres() {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err := store.Verify(path); err != nil {
			return []finding{{Problem: fmt.Sprintf("%s: %v; bring back a backup with `chela restore --force FILE`", path, err), Damage: true}}
		}
	}
	rows, err := damagedRows(ctx, c)
	if err != nil {
		rows = append(rows, "the database's rows cannot be read: "+err.Error())
	}
	for _, row := range rows {
		found = append(found, finding{Problem: row, Damage: true})
	}
	return found
}

// damagedRows asks whoever holds the home folder, or else opens the database and nothing more.
func damagedRows(ctx context.Context, c *config.Config) (rows []string, err error) {
	lock, holder, err := claimHome(ctx, c.Home, func(home.Holder) bool { return true })
	if err != nil {
		return nil, err
	}
	if lock == nil {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		return monitor.DamageMethod.Call(ctx, &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}, rpc.None{})
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	db, err := c.Checkpointer.Open(c.Home)
	if err != nil {
		return nil, err
	}
	rows, err = db.DamagedRows()
	return rows, errors.Join(err, db.Close())
}

func examineGateway(ctx context.Context, dir string) (found []finding) {
	_, status, down := askGateway(ctx, dir)
	for _, problem := range append(faults(status), status.Problems...) {
		found = append(found, finding{Problem: problem})
	}
	if down != nil && !errors.Is(down, errNoGateway) {
		if lock, err := home.Acquire(dir); err != nil {
			return append(found, finding{Problem: down.Error()})
		} else if lock.Release() == nil {
			found = append(found, finding{Problem: "the last gateway ended without a clean stop; `chela logs` has its last lines, and its work resumes at the next start"})
		}
	}
	s, err := findService(0)
	if err != nil {
		return found
	}
	state := s.Status(ctx)
	if state.Advice != "" {
		found = append(found, finding{Problem: state.Advice})
	}
	if state.OtherProgram {
		found = append(found, finding{Problem: otherBinaryWarning})
	} else if state.Installed && down != nil {
		found = append(found, finding{Problem: "the service is installed, but no gateway runs", fix: func() error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return startService(ctx, s)
		}})
	}
	return found
}
